"""Which components the data tell apart, and what to judge the chains on when they do not.

Components that overlap, empty or trade roles have no parameters of their own to speak of. The
density that they make together does not depend on their labels, and is still identified.
"""

from itertools import permutations

import numpy as np

from zipbayes.arrays import Array, evenly_spaced
from zipbayes.bayes.diagnostics.summaries import r_hat
from zipbayes.bayes.gibbs.indicators import draw_counts
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.data.sample import Sample
from zipbayes.model.likelihood import batches, evaluate, mean_weights
from zipbayes.model.problem import Problem
from zipbayes.reduction.binning import compress

SURELY_OCCUPIED = 30  # observations expected in a component; it is then empty once in e³⁰
OCCUPANCY_CELLS = 20_000_000  # past it, indicators are drawn for only some of the draws
OFTEN_EMPTY = 0.05  # a component that is empty this often has a posterior tail that is its prior
SOMETIMES_EMPTY = 0.01  # and from this often, that tail may still swamp its mean and sd
ENDS = (0.05, 0.95)  # two components overlap if these intervals do, in every parameter
FAR_ENDS = (0.025, 0.975)  # or if these of one hold the other's medians
STRAYING_SD = 0.6  # of that interval's width: twice a normal's, so a few far draws make the sd
JUDGED_DRAWS = 4000
DENSITY_PROBES = 15  # rows, spread over the data, at which the fitted density is watched
STUCK_R_HAT = 1.2  # of chains that sit in different places
MIXED_R_HAT = 1.05  # of the two halves of a chain that explores its own place well


def occupancy(problem: Problem, draws: Array, seed: int) -> Array:
    """Whether each component holds an observation, (draws, components), for some of `draws`."""
    layout, rng = problem.layout, np.random.default_rng(seed)
    rows = compress(problem.sample, 256, whole=True) if problem.compressible else problem.sample
    few = evaluate(layout, evenly_spaced(draws, 50), problem.reduced)[0]
    if layout.n_components == 1 or (few @ problem.reduced.frequencies).min() > SURELY_OCCUPIED:
        return np.ones((1, layout.n_components), bool)
    cells = layout.n_components * len(rows)
    taken = [
        draw_counts(rng, evaluate(layout, batch, rows)[0], rows.frequencies).any(-1)
        for batch in batches(evenly_spaced(draws, max(100, OCCUPANCY_CELLS // cells)), cells)
    ]
    return np.concatenate(taken)


def unidentified_components(
    problem: Problem, draws: Array, occupied: Array, exchangeable: list[list[int]]
) -> list[int]:
    """The exchangeable components that overlap after relabelling, are often empty, or stray."""
    layout, draws = problem.layout, evenly_spaced(draws, JUDGED_DRAWS)
    weights = mean_weights(layout, draws, quantile_rows(problem.reduced, 100))
    components = [component for members in exchangeable for component in members]
    # Weights are left out: a light component and a heavy one may still be the same distribution.
    values = {
        c: draws[:, [i for i in layout.own_indices(c) if i not in layout.weight_indices]]
        for c in components
    }
    medians = {c: np.median(values[c], 0) for c in components}
    reaches = {c: np.quantile(values[c], FAR_ENDS, axis=0) for c in components}
    # Where a component lies when it has weight. While it is empty, it roams over all the others.
    ranges = {
        c: np.quantile(
            values[c], ENDS, axis=0, weights=weights[:, c] + 1e-300, method="inverted_cdf"
        )
        for c in components
    }

    def overlap(first: int, second: int) -> bool:
        (a, b), (c, d) = ranges[first], ranges[second]
        return not ((b < c) | (d < a)).any()

    def takes_the_place_of(first: int, second: int) -> bool:
        (lower, upper), typical = reaches[first], medians[second]
        return bool(((lower < typical) & (typical < upper)).all())

    def strays(component: int) -> bool:
        width = np.diff(np.quantile(values[component], ENDS, axis=0), axis=0)
        return bool((values[component].std(0) > STRAYING_SD * width).any())

    pairs = (pair for members in exchangeable for pair in permutations(members, 2))
    found = {c for pair in pairs if overlap(*pair) or takes_the_place_of(*pair) for c in pair}
    emptiness = 1 - occupied.mean(0)
    found |= {c for c in components if emptiness[c] > OFTEN_EMPTY}
    found |= {c for c in components if (found or emptiness[c] > SOMETIMES_EMPTY) and strays(c)}
    return sorted(found)


def invariants(problem: Problem, draws: Array, logliks: Array) -> Array:
    """What no relabelling changes, (chains, draws, quantities).

    They are the log-likelihood, and the log density at rows from all over the data and at the row
    most typical of each component.
    """
    layout, rows = problem.layout, problem.reduced
    memberships, densities = evaluate(layout, draws[:, -1], rows)
    typical = (memberships * np.exp(densities - densities.max())[:, None]).mean(0).argmax(1)
    probes = quantile_rows(rows, DENSITY_PROBES), rows.take(np.unique(typical))
    return np.dstack([*(pointwise_loglik(layout, draws, each) for each in probes), logliks])


def quantile_rows(rows: Sample, count: int) -> Sample:
    """At most so many, evenly spaced among the observations. One column's rows are sorted."""
    places = (np.arange(count) + 0.5) / count * rows.total
    return rows.take(np.unique(np.searchsorted(np.cumsum(rows.frequencies), places)))


def chains_disagree(quantities: Array) -> bool:
    """Whether chains that each mix well have settled on different values of `invariants`."""
    values = np.moveaxis(quantities, -1, 0)
    halves = values[..., : values.shape[-1] // 2 * 2].reshape(*values.shape[:2], 2, -1)
    return bool(((r_hat(values) > STUCK_R_HAT) & (r_hat(halves).max(-1) < MIXED_R_HAT)).any())
