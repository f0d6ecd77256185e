"""Telling real components from those that sit on a few values.

With free spreads the likelihood is unbounded, so its highest optima can be artefacts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, kl_div

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.starts import fitted_components
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, evaluate, known_components, mean_weights

# Widths are sds in a component's thinnest direction, against those of the other components.
SLIVER_WIDTH = 0.05  # a handful of rows that happen to be close, or in line, are this thin
NARROW_WIDTH = 0.1  # below it, a component must be more than chance would give
FEW_PER_DIMENSION = 5  # rows, for each number that places a line or a plane
BEYOND_A_HANDFUL = 5  # rows more than a spread needs; so many are judged by chance alone
STANDS_APART = 1e-4  # the tail probability, under each other component, of a cluster on its own
# In log-likelihood. A few samples in a hundred pass these by chance; a few rows pass more easily.
CHANCE_MARGIN, CHANCE_MARGIN_OF_FEW = 3, 5
WINDOW = 1.13  # the width of ±2 sd, times a normal density's mean over its own draws
SINGULAR = 1e-11  # the least eigenvalue of a correlation matrix that is not rounding
SORTED_ROWS = 5000  # of several columns, which are enough to show how each is rounded


@dataclass(frozen=True, eq=False)
class DegeneracyCheck:
    layout: Layout
    sample: Sample
    by_rows: bool = False  # for a subsample, in which a few heavy rows can line up by chance

    @property
    def own_spreads(self) -> bool:
        """Whether a component can shrink onto some rows, and leave the rest to others."""
        return bool(self._own_spread.any())

    def collapsed(self, theta: Array) -> Array:
        """(...): whether a component has shrunk onto one value, or onto a line or a plane."""
        return np.asarray(self._shrunk(theta).any(-1))

    @quietly
    def spurious(self, theta: Array) -> Array:
        """(components,): which have collapsed, or owe their likelihood to a few close rows."""
        result = self._shrunk(theta)
        if result.any() or not self.own_spreads:
            return result
        fit = _Components(self, theta)
        for j in np.flatnonzero(self._own_spread).tolist():
            result[j] = fit.is_spurious(j)
        return result

    @cached_property
    def _free_spreads(self) -> list[list[int]]:
        """For each component, the unknowns that can shrink it."""
        return [
            [
                index
                for parameter, index in zip(
                    block.family.parameters, block.slots[place], strict=True
                )
                if parameter.spread and not self.layout.held[index]
            ]
            for _, block, place in self.layout.members()
        ]

    @cached_property
    def _alone(self) -> bool:
        return len(fitted_components(self.layout)) == 1

    @cached_property
    def _own_spread(self) -> Array:
        unshared = [len(unknown.components) == 1 for unknown in self.layout.unknowns]
        own = [any(unshared[index] for index in indices) for indices in self._free_spreads]
        return np.array(own) & (not self._alone)

    @cached_property
    def _least_variances(self) -> Array:
        """For each column, the variance below which a component covers a single value."""
        matrix = self.sample.matrix
        if len(matrix) > 1:
            matrix = matrix[:, :: 1 + len(self.sample) // SORTED_ROWS]
        ordered = matrix if self.sample.is_column else np.sort(matrix)
        rounding = 8 * np.spacing(np.abs(ordered[:, ordered.shape[1] // 2]))
        if self._alone:  # it must cover every value, however many are tied
            return rounding**2
        gaps = np.diff(ordered)
        least = gaps.min(1, where=gaps > 0, initial=np.inf)
        return np.maximum(np.where(np.isinf(least), 0, least) / 10, rounding) ** 2

    @cached_property
    def _some_rows(self) -> Sample:
        """A regression's spreads may follow its means, but a few rows show any collapse."""
        return self.sample.take(slice(None, None, 1 + len(self.sample) // 16))

    @quietly
    def _shrunk(self, theta: Array) -> Array:
        can_shrink = np.array([bool(indices) for indices in self._free_spreads])
        if not can_shrink.any():
            return np.zeros((*theta.shape[:-1], self.layout.n_components), bool)
        means, covariances = component_moments(self.layout, theta, self._some_rows)
        variances = np.diagonal(covariances, axis1=-2, axis2=-1)
        least = np.maximum(self._least_variances, (1e-14 * means) ** 2)
        shrunk = ~((variances > least) | np.isposinf(variances)).all(-1)
        if len(self._least_variances) > 1:
            correlations = covariances / np.sqrt(variances[..., None] * variances[..., None, :])
            shrunk |= np.linalg.eigvalsh(np.nan_to_num(correlations))[..., 0] < SINGULAR
        return shrunk.all(-1) & can_shrink


class _Components:
    """The components of one fit, each set against the others."""

    def __init__(self, check: DegeneracyCheck, theta: Array) -> None:
        self.layout, self.sample, self.theta = check.layout, check.sample, theta
        self.means, self.covariances = component_moments(self.layout, theta, self.sample)
        self.counts = mean_weights(self.layout, theta, self.sample) * self.sample.total
        self.rows = self.memberships.sum(1) if check.by_rows else self.counts

    @cached_property
    def memberships(self) -> Array:
        return evaluate(self.layout, self.theta, self.sample)[0]

    def is_spurious(self, j: int) -> bool:
        others = [i for i in fitted_components(self.layout) if i != j]
        means, covariances = self._near(j, self.means), self._near(j, self.covariances)
        if not self.counts[others].sum() > 0 or not np.isfinite(covariances[[j, *others]]).all():
            return False
        _, block, _ = list(self.layout.members())[j]
        slopes = sum(len(each[0].indices) - 1 for each in block.regressions.values())
        rows, least = self.rows[j] + 0.5, block.family.least_rows + slopes
        if self._labelled(j) >= least - 1:  # no search chose these rows, and they fix a spread
            return False
        widths = self._widths(covariances, j, others)
        if rows < least:
            return bool(widths[0] < 1)
        if self._positive:  # their spreads grow with their means, so a small mean is not narrow
            of_logs = np.log1p(covariances / np.square(means)[..., None])
            widths = np.fmax(widths, self._widths(of_logs, j, others))
        # A family with no location cannot slide onto close rows.
        if not widths[0] < NARROW_WIDTH or all(p.spread for p in block.family.parameters):
            return False

        evidence = self._evidence(j, slopes)
        if rows >= FEW_PER_DIMENSION * (len(widths) + slopes + 1):
            return evidence < CHANCE_MARGIN
        # A cluster that stands apart may be tight, but not flat.
        apart = not slopes and _stands_apart(means[j], means[others], covariances[others])
        if not widths[0] < SLIVER_WIDTH * (widths[-1] / 3 if apart else 1):
            return evidence < CHANCE_MARGIN_OF_FEW
        # The flatter it is, the more ways chance had to turn it.
        turns = np.triu(np.log(widths / widths[:, None])).sum()
        return bool(rows < least + BEYOND_A_HANDFUL or evidence - turns < CHANCE_MARGIN_OF_FEW)

    def _widths(self, covariances: Array, j: int, others: list[int]) -> Array:
        """Its sds against the others' pooled ones, from its thinnest direction to its widest."""
        pooled = np.average(covariances[others], 0, self.counts[others])
        return np.sort(np.sqrt(np.linalg.eigvals(np.linalg.solve(pooled, covariances[j])).real))

    @property
    def _positive(self) -> bool:
        below_zero = -np.ones_like(self.sample.values[..., :1])
        return not any(block.family.supports(below_zero)[0] for block in self.layout.blocks)

    def _labelled(self, j: int) -> int:
        if j not in self.layout.classes:
            return 0
        return int((known_components(self.layout, self.sample) == j).sum())

    def _near(self, j: int, moments: Array) -> Array:
        """Each component's moment; in a regression, averaged over the rows of component `j`."""
        if moments.shape[1] == 1:
            return moments[:, 0]
        return np.average(moments, 1, self.memberships[j] * self.sample.frequencies + 1e-300)

    def _evidence(self, j: int, slopes: int) -> float:
        """That it is more than the densest spot of the others, as a log-likelihood ratio."""
        shares, excess = self.memberships[j], self.rows[j]
        own = shares * self.sample.frequencies
        odds = (own @ (1 - shares)) / (own @ shares)
        background = excess * odds * WINDOW ** len(self.sample.matrix) + 1e-300
        poisson = kl_div(excess + background, background)
        places = self.rows.sum() / (excess + background)  # where chance could have put it
        return float(poisson - (1 + slopes) * np.log(places))


def _stands_apart(mean: Array, means: Array, covariances: Array) -> bool:
    gaps = means - mean
    distances = np.vecdot(gaps, np.linalg.solve(covariances, gaps[..., None])[..., 0])
    return bool(distances.min() > chdtri(len(mean), STANDS_APART))
