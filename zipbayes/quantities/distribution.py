"""The fitted distribution of one observation, at many values of theta at once.

Where each row has a distribution of its own, it is that of a fitted row picked at random.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import LABELS, Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import (
    admitted,
    batches,
    cdf,
    log_joint,
    mixture_moments,
)
from zipbayes.model.problem import Problem

BLOCK_ROWS = 16384
MOST_HALVINGS = 200  # of a quantile's bracket; only one next to zero needs over 60
PRECISION = 1e-15  # relative, since a standard error comes from differences of quantiles


def averaged_rows(problem: Problem) -> Sample:
    """The rows whose distributions are averaged. One will do, where all have the same."""
    rows = problem.sample.without(LABELS)
    return rows if problem.layout.conditional else rows.take(slice(1), np.ones(1))


@dataclass(frozen=True, eq=False)
class Distribution:
    """Arguments and results have a value for each of the `thetas`, along their first axis."""

    layout: Layout
    rows: Sample
    thetas: Array

    def mean(self) -> Array:
        """(points, columns)"""
        return self._average(lambda at, rows: self._moments(at, rows)[0])

    def variance(self) -> Array:
        """(points, columns)"""
        mean = self.mean()

        def about_the_mean(at: Array, rows: Sample) -> Array:
            own_mean, own_variance = self._moments(at, rows)
            return own_variance + (own_mean - mean[at, :, None]) ** 2

        return self._average(about_the_mean)

    def sd(self) -> Array:
        return np.sqrt(self.variance())

    def density(self, *x: Array) -> Array:
        return np.exp(np.logaddexp.reduce(self._log_joint(x), axis=1))

    def memberships(self, *x: Array) -> Array:
        """(points, components)"""
        joint = self._log_joint(x)
        return np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))

    def cdf(self, x: Array) -> Array:
        def by_row(at: Array, rows: Sample) -> Array:
            return cdf(self.layout, self.thetas[at], rows.with_values(x[at, None, None]))

        return self._average(by_row).clip(0, 1)

    def quantile(self, p: Array) -> Array:
        """The least value at which the cdf reaches `p`, by bisection."""
        p = np.where((p > 0) & (p < 1), p, np.nan)
        reach = np.full(len(p), np.abs(self.rows.values).max() or 1.0)
        while (short := (self.cdf(-reach) >= p) | (self.cdf(reach) < p)).any():
            reach[short] = np.where(reach[short] < 1e300, 16 * reach[short], np.nan)
        whole = self.layout.discrete
        lower, upper = (np.floor(-reach), np.ceil(reach)) if whole else (-reach, reach)
        on_atom = (self.cdf(np.full(len(p), -1e-300)) < p) & (self.cdf(np.zeros(len(p))) >= p)
        lower[on_atom] = upper[on_atom] = 0
        for _ in range(MOST_HALVINGS):
            if not (upper - lower > (1 if whole else PRECISION * np.abs(upper))).any():
                break
            middle = np.floor((lower + upper) / 2) if whole else (lower + upper) / 2
            reached = self.cdf(middle) >= p
            lower, upper = np.where(reached, lower, middle), np.where(reached, middle, upper)
        return np.where(np.isnan(p), np.nan, upper)

    def _moments(self, at: Array, rows: Sample) -> list[Array]:
        return [each.swapaxes(1, 2) for each in mixture_moments(self.layout, self.thetas[at], rows)]

    def _log_joint(self, x: tuple[Array, ...]) -> Array:
        """log(weight × density) at a value of each column, (points, components)."""
        result = np.empty((len(self.thetas), self.layout.n_components))
        values, which = np.unique(np.column_stack(x), axis=0, return_inverse=True)
        for number, value in enumerate(values):
            own = np.flatnonzero(which.ravel() == number)
            parts = []
            for rows in self.rows.blocks(BLOCK_ROWS):
                repeated = np.repeat(value[:, None], len(rows), 1).reshape(rows.values.shape)
                parts.append(self._summed_joint(own, rows.with_values(repeated)))
            result[own] = np.logaddexp.reduce(parts) - np.log(self.rows.total)
        return result

    def _summed_joint(self, own: Array, rows: Sample) -> Array:
        layout, sums = self.layout, []
        for at in batches(own, layout.n_components * len(rows)):
            joint = log_joint(layout, self.thetas[at], rows)
            for block in layout.blocks:
                joint[:, block.span, ~admitted(layout, block, rows.values)] = -np.inf
            top = joint.max(-1, initial=-1e300)
            sums.append(top + np.log(np.exp(joint - top[..., None]) @ rows.frequencies))
        return np.concatenate(sums)

    @quietly
    def _average(self, by_row: Callable[[Array, Sample], Array]) -> Array:
        """`by_row` takes the places of some points, and puts the rows along its last axis."""
        places, cells = np.arange(len(self.thetas)), self.layout.n_components
        sums = [
            np.concatenate(
                [by_row(at, rows) @ rows.frequencies for at in batches(places, cells * len(rows))]
            )
            for rows in self.rows.blocks(BLOCK_ROWS)
        ]
        return np.sum(sums, axis=0) / self.rows.total
