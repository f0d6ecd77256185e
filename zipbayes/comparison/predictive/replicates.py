"""How every observation, and samples simulated from the posterior, fall into cells.

Statistics are taken from the cells' shares, so a replicate of any size is one multinomial draw.
"""

import math
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.predictive.rounding import Rounding
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import cdf, mixture_moments
from zipbayes.model.simulation import draw

# The cells of the standardized residuals. The outermost take all beyond, so that no statistic
# rests on values too rare to simulate.
STEP, REACH = 0.05, 10
RESIDUALS = np.linspace(-REACH, REACH, round(2 * REACH / STEP) + 1)
TAILS = np.array([0.0002, 0.002, 0.015])  # get cells of their own, once each expects 10 values
EXACT_DRAWS = 100
SIMULATED = 200_000  # values, at least; and at least three for each row
LEAST_ROWS, MOST_ROWS = 4000, 1_000_000  # of one simulated sample, unless the data have more


@dataclass(frozen=True)
class Cells:
    """One column's shares of each cell."""

    observed: Array  # (cells,)
    expected: Array  # (draws, cells)
    size: int  # of a replicate: the data's, less what allows for error in `expected`

    def replicates(self, count: int, rng: np.random.Generator) -> Array:
        """(count, cells)"""
        shares = self.expected[np.arange(count) % len(self.expected)]
        possible, result = shares.any(0), np.zeros(shares.shape)
        shares = shares[:, possible] / shares.sum(1, keepdims=True)
        result[:, possible] = rng.multinomial(self.size, shares) / self.size
        return result


@quietly
def tabulate(posterior: Posterior, rng: np.random.Generator) -> list[tuple[Cells, Cells]]:
    """For each column, the cells of its residuals and of its values."""
    layout, sample = posterior.problem.layout, posterior.problem.sample
    best = posterior.flat[posterior.loglik.argmax()]
    draws = posterior.flat[rng.integers(len(posterior.flat), size=EXACT_DRAWS)]
    pilot = sample.take(rng.choice(len(sample), 10_000, p=sample.frequencies / sample.total))
    edges = [_edges(x, sample.total, layout) for x in np.atleast_2d(draw(layout, best, pilot, rng))]
    roundings = Rounding.of_columns(layout, best, sample, pilot)
    if sample.is_column:
        return [_by_cdf(layout, best, draws, sample, edges[0], roundings[0])]
    return _by_simulation(layout, draws, sample, edges, roundings, rng)


def _edges(simulated: Array, n: float, layout: Layout) -> Array:
    """Upper edges of cells that the model fills about equally. Of counts, zero has the first."""
    tails = TAILS[n * TAILS >= 10]
    body = np.linspace(0, 1, 2 + int(np.clip(n // 10, 2, 15)))[1:-1]
    edges = np.quantile(simulated, np.r_[tails, body, 1 - tails], method="lower")
    return np.unique(np.r_[0, edges] if layout.discrete else edges)


def _by_cdf(
    layout: Layout, best: Array, draws: Array, sample: Sample, edges: Array, rounding: Rounding
) -> tuple[Cells, Cells]:
    """Rows that share one distribution have exact shares, at a cost that does not grow."""

    def cells(edges: Array) -> Cells:
        cuts = np.floor(edges) if layout.discrete else rounding.between(edges)
        distinct, where = np.unique(cuts, return_inverse=True)
        below = cdf(layout, draws, Sample.at(distinct))[:, where]
        expected = np.diff(below, prepend=0, append=1).clip(0)
        observed = shares(np.searchsorted(cuts, sample.values), sample, len(edges) + 1)
        return Cells(observed, expected, round(min(sample.total, rounding.resolved)))

    centre, scale = (moment.item() for moment in standardizer(layout, best, sample))
    return cells(centre + scale * (RESIDUALS[:-1] + STEP / 2)), cells(edges)


def _by_simulation(
    layout: Layout,
    draws: Array,
    sample: Sample,
    edges: list[Array],
    roundings: list[Rounding],
    rng: np.random.Generator,
) -> list[tuple[Cells, Cells]]:
    """Every row is simulated under a few draws, and the data's residuals are taken under each."""
    rows = one_by_one(sample, LEAST_ROWS)
    draws = draws[: max(3, SIMULATED // len(rows))]
    residuals = np.zeros((len(edges), 2, len(RESIDUALS)))  # the data's, then the replicates'
    values = [np.zeros(len(cuts) + 1) for cuts in edges]
    for theta in draws:
        centres, scales = standardizer(layout, theta, rows)
        for j, new in enumerate(np.atleast_2d(draw(layout, theta, rows, rng))):
            new = roundings[j].applied(new)
            values[j] += shares(np.searchsorted(edges[j], new), rows, len(values[j]))
            for tally, x in zip(residuals[j], (rows.matrix[j], new), strict=True):
                z = np.nan_to_num((x - centres[j]) / scales[j]).clip(-REACH, REACH)
                tally += shares(np.rint((z + REACH) / STEP).astype(int), rows, len(RESIDUALS))
    # The simulated shares have an error of their own, which smaller replicates make up for.
    simulated = len(draws) * rows.total**2 / (rows.frequencies @ rows.frequencies)
    size = 1 / (1 / sample.total + 1 / simulated)
    tables = []
    for j, (observed, expected) in enumerate(residuals / len(draws)):
        own = math.ceil(min(size, roundings[j].resolved))
        seen = shares(np.searchsorted(edges[j], sample.matrix[j]), sample, len(values[j]))
        tables.append(
            (Cells(observed, expected[None], own), Cells(seen, values[j][None] / len(draws), own))
        )
    return tables


def one_by_one(sample: Sample, least: int = 0) -> Sample:
    """Every row, repeated for its observations, or as often as it takes to have `least` rows.

    The copies of a row share its frequency. Past `MOST_ROWS`, each stands for several.
    """
    scale = np.clip(sample.total, least, MOST_ROWS) / sample.total
    copies = np.ceil(sample.frequencies * scale).astype(int)
    if copies.max() == 1:
        return sample
    rows = np.repeat(np.arange(len(sample)), copies)
    return sample.take(rows, (sample.frequencies / copies)[rows])


def shares(cells: Array, sample: Sample, count: int) -> Array:
    """The share of the observations in each of `count` cells, given each row's cell."""
    return np.bincount(cells, sample.frequencies, count) / sample.total


def standardizer(layout: Layout, theta: Array, sample: Sample) -> tuple[Array, Array]:
    """The mixture's mean and sd, (columns, rows), or what stands for them under heavy tails."""
    centre, variance = mixture_moments(layout, theta, sample, exact=False)
    return centre.T, np.sqrt(variance).T
