"""The search on one sample: varied starts, then moves from the best fit while they gain."""

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.em.search.moves import Moves
from zipbayes.em.search.runs import Runs
from zipbayes.em.search.scan import missed_groups
from zipbayes.em.search.separation import separating_starts
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.search.starts import default_count, starts_from, varied_starts
from zipbayes.em.search.strays import without_strays
from zipbayes.model.likelihood import evaluate


def explore(runs: Runs, rng: np.random.Generator, count: int | None) -> None:
    """Search the sample of `runs`, which may hold optima from a coarser one already."""
    layout, sample = runs.layout, runs.sample
    if not runs.several_components and not layout.zero_inflated:  # no membership is in doubt
        runs.run_exactly(varied_starts(layout, sample, rng, 1)[0])
        return
    if not runs.optima.found or runs.problem.compressible:
        runs.begin(varied_starts(layout, sample, rng, count or default_count(layout, sample)))
    elif layout.regressions:
        runs.run(_with_fresh_coefficients(runs, rng))
    improve(runs, rng)


@progress.stage("Looking for a better optimum")
def improve(runs: Runs, rng: np.random.Generator, groups: list[Array] | None = None) -> None:
    """Start again near the best fit until that stops helping. It is known to miss `groups`."""
    for _ in range(SETTINGS.repair_rounds):
        if runs.several_components and not runs.optima.found:
            runs.run(_repairs(runs, rng))
    for _ in range(SETTINGS.rounds if runs.optima.found else 0):
        best = runs.optima.found[0].solution
        runs.run(separating_starts(runs.layout, best, runs.sample, rng))
        if runs.several_components:
            runs.run(_moves(runs, best.theta, rng, groups or []))
        if not runs.gained_on(best.loglik):
            break


def _with_fresh_coefficients(runs: Runs, rng: np.random.Generator) -> Array:
    """A start near the best fit. A coefficient that ran away on a subsample never comes back."""
    layout, sample = runs.layout, runs.sample
    if not runs.several_components:
        return varied_starts(layout, sample, rng, 1)
    memberships = evaluate(layout, runs.optima.found[0].solution.theta, sample)[0]
    return starts_from(layout, memberships[None] + SETTINGS.soft_share, sample)


def _moves(runs: Runs, theta: Array, rng: np.random.Generator, groups: list[Array]) -> Array:
    layout, sample = runs.layout, runs.sample
    if not runs.subsampled:
        groups = groups + missed_groups(layout, theta, sample, rng)
    affordable = SETTINGS.start_cells // (layout.n_components * sample.values.size)
    limit = np.clip(affordable, SETTINGS.least_moves, default_count(layout, sample))
    moves = Moves(runs, theta, rng).starts(groups, int(limit))
    return np.vstack([moves, without_strays(layout, theta, sample)])


def _repairs(runs: Runs, rng: np.random.Generator) -> Array:
    """Where every run has degenerated: other uses for the components that did, and fresh starts."""
    layout, sample = runs.layout, runs.sample
    count = default_count(layout, sample) // 2
    latest = [(theta, runs.guard.spurious(theta)) for theta in runs.degenerate[-2 * count :]]
    latest.sort(key=lambda pair: pair[1].sum())
    starts = [varied_starts(layout, sample, rng, count)]
    for theta, degenerate in latest[: SETTINGS.repaired]:
        if degenerate.any():
            moves = Moves(runs, theta, rng, tuple(np.flatnonzero(degenerate).tolist()))
            starts.append(moves.starts([], count // 2))
    return np.vstack(starts)
