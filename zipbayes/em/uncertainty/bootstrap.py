"""Parametric-bootstrap intervals and p-values."""

from dataclasses import replace

import numpy as np

from zipbayes import limits, progress
from zipbayes.arrays import Array
from zipbayes.em.newton import inward
from zipbayes.em.search import search_from
from zipbayes.em.uncertainty.estimate import compute_alpha
from zipbayes.errors import InputError, whole_number
from zipbayes.model.problem import Problem
from zipbayes.model.relabelling import align
from zipbayes.model.simulation import replicate


def bootstrap(problem: Problem, theta: Array, replicates: int, seed: int) -> Array:
    """The estimates (fits, unknowns) from the replicates that could be fitted."""
    layout, sample = problem.layout, problem.sample
    whole_number("The number of replicates", replicates, 20, limits.REPLICATES)
    if (
        sample.total * replicates > 10 * limits.SIMULATED_VALUES
        or sample.total > limits.SIMULATED_VALUES / 10
    ):
        raise InputError(
            f"A bootstrap of {problem.data.n:,} observations is past the limit. At that size, "
            "Wald and profile intervals are as good."
        )
    rng = np.random.default_rng(seed)
    like = sample.thinned(problem.data.n, rng)
    start = inward(layout, theta, sample)
    fits = []
    for _ in progress.each("Bootstrap", range(replicates)):
        rows = replicate(layout, theta, like, rng)
        replica = replace(problem, data=replace(problem.data, rows=rows))
        optima = search_from(replica, start).optima
        fits += [optimum.solution.theta for optimum in optima[:1]]
    if len(fits) < replicates / 2:
        raise InputError(
            f"Only {len(fits)} of {replicates} bootstrap samples could be fitted without a "
            "collapsed component. Use profile intervals."
        )
    draws = np.array(fits)
    return layout.relabel(
        draws, align(layout, draws, theta, problem.reduced, layout.exchangeable, 1)
    )


def compute_percentile_intervals(draws: Array, level: float) -> Array:
    """Order statistics (2, unknowns) that exclude 0 exactly if the p-value is below 1 − `level`."""
    p_values = _convert_tail_counts(np.arange(1, len(draws)), len(draws))
    trimmed_count = int((p_values < compute_alpha(level)).sum())
    return np.sort(draws, axis=0)[[trimmed_count, -1 - trimmed_count]]


def compute_percentile_p_values(draws: Array) -> Array:
    """Two-sided p-values against 0, (unknowns,), by inverting the percentile interval."""
    return _convert_tail_counts(np.minimum((draws <= 0).sum(0), (draws >= 0).sum(0)), len(draws))


def _convert_tail_counts(tail_counts: Array, draw_count: int) -> Array:
    """To two-sided p-values. An empty tail counts as half a draw, so that none is 0."""
    return np.clip(2 * tail_counts, 1, draw_count + 1) / (draw_count + 1)
