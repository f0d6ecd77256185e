"""The whole search: reduced samples propose optima, and all the rows decide among them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.em.newton import NOTICEABLE, Solution
from zipbayes.em.search.exploration import explore, improve
from zipbayes.em.search.moves import Moves
from zipbayes.em.search.record import SearchRecord, SetAside
from zipbayes.em.search.refinement import (
    carry,
    has_weak_component,
    is_convincing,
    next_sample,
    on_all_rows,
)
from zipbayes.em.search.runs import Runs
from zipbayes.em.search.scan import missed_groups
from zipbayes.em.search.settings import SETTINGS
from zipbayes.model.likelihood import batches, loglik
from zipbayes.model.problem import Problem
from zipbayes.reduction.policy import binned_around
from zipbayes.threads import one_blas_thread


def search(
    problem: Problem, seed: int, count: int | None = None, hints: Sequence[Array] = ()
) -> SearchRecord:
    """The best optima that are not degenerate, from `count` starts at first and any `hints`."""
    rng = np.random.default_rng(seed)
    with one_blas_thread() if len(problem.layout) < SETTINGS.threaded_unknowns else nullcontext():
        explored = _on_reduced_samples(problem, lambda runs: explore(runs, rng, count))
        final = on_all_rows(explored)
        for theta in hints:
            final.run_exactly(theta)
        if final is not explored and final.several_components:
            _add_missed_groups(final, rng)
    return _record(explored, final)


def search_from(problem: Problem, start: Array) -> SearchRecord:
    """The optimum that `start` leads to, unless it is degenerate."""
    explored = _on_reduced_samples(problem, lambda runs: runs.begin(start[None]))
    return _record(explored, on_all_rows(explored))


def higher_optimum(problem: Problem, theta: Array, draws: Array) -> Solution | None:
    """An optimum above the one at `theta`, if the likeliest `draws` or the last lead to one."""
    layout, runs = problem.layout, Runs(problem, problem.reduced)
    some = draws[:: 1 + len(draws) * len(runs.sample) * layout.n_components // SETTINGS.draw_cells]
    parts = batches(some, len(runs.sample) * layout.n_components)
    logliks = np.concatenate([loglik(layout, part, runs.sample) for part in parts])
    known = runs.run_exactly(theta)
    runs.run(np.vstack([some[np.argsort(-logliks)[: SETTINGS.draws_tried]], draws[-1]]))
    if not runs.on_all_rows:  # the known optimum need not be carried there again
        runs.optima.found = [optimum for optimum in runs.optima.found if optimum is not known]
    others = on_all_rows(runs).optima
    if others.found and others.loglik > loglik(layout, theta, problem.sample) + NOTICEABLE:
        return others.found[0].solution
    return None


def _on_reduced_samples(problem: Problem, start: Callable[[Runs], None]) -> Runs:
    """`start` runs on a small sample, and on finer ones while the best fit is not convincing."""
    start(runs := Runs(problem, problem.reduced))
    while not runs.on_all_rows and not is_convincing(runs):
        coarser, runs = runs, Runs(problem, next_sample(runs))
        carry(coarser, runs)
        start(runs)
        # A spare component never convinces, so the scan of all the rows takes over. It does not
        # cover regressions.
        if not problem.layout.regressions:
            break
    return runs


@progress.stage("Scanning all the rows")
def _add_missed_groups(final: Runs, rng: np.random.Generator) -> None:
    """Scan all the rows for groups too small for a reduced sample, and move components there."""
    problem, layout = final.problem, final.layout
    for _ in range(SETTINGS.rounds if final.optima.found else 0):
        best = final.optima.found[0].solution
        weak = has_weak_component(layout, best.theta, problem.reduced)
        margin = SETTINGS.striking if weak else SETTINGS.glaring
        groups = missed_groups(layout, best.theta, problem.sample, rng, margin, SETTINGS.focus_rows)
        if not groups:
            return
        if problem.compressible:
            _improve_on_bins(final, best.theta, groups, rng)
        else:  # a subsample's noise would drown what such small groups gain
            final.run(Moves(final, best.theta, rng).starts_onto(groups))
        if not final.gained_on(best.loglik):
            return


def _improve_on_bins(
    final: Runs, theta: Array, groups: list[Array], rng: np.random.Generator
) -> None:
    """Make moves from `theta` on bins that leave the rows of `groups` as they are."""
    sample = final.sample
    runs = Runs(final.problem, binned_around(sample, np.unique(np.concatenate(groups))))
    known = runs.run_exactly(theta)
    improve(runs, rng, [np.searchsorted(runs.sample.values, sample.values[g]) for g in groups])
    runs.optima.keep_above(known)
    carry(runs, final)
    final.degenerate += runs.degenerate


def _record(explored: Runs, final: Runs) -> SearchRecord:
    set_aside = [run for runs in dict.fromkeys([explored, final]) for run in _set_aside(runs)]
    optima = final.optima.contenders()
    return SearchRecord(final.problem, optima, final.starts, set_aside, explored.degenerate_share)


def _set_aside(runs: Runs) -> list[SetAside]:
    """The runs that collapsed, and the highest of those that only have a narrow component."""
    layout, guard = runs.layout, runs.guard
    result, narrow = [], []
    for theta in runs.degenerate:
        if guard.collapsed(theta):
            result.append(SetAside(theta, guard.spurious(theta), np.inf))
        else:
            narrow.append(theta)
    if narrow:
        theta = max(narrow, key=lambda t: np.fmax(loglik(layout, t, runs.sample), -np.inf))
        if (components := guard.spurious(theta)).any():  # else its bins or its start were at fault
            exact = float(loglik(layout, theta, runs.problem.sample))
            result.append(SetAside(theta, components, exact))
    return result
