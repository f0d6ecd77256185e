"""Average marginal effects: how each covariate moves the mean response, over all the rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.arrays import Array, quietly
from zipbayes.data.formula.evaluator import FormulaEvaluator
from zipbayes.data.sample import TRIALS, Sample
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import batches
from zipbayes.model.prediction import mean_slopes, row_means
from zipbayes.model.problem import Problem
from zipbayes.quantities.base import Quantities
from zipbayes.quantities.contrasts import Contrast, Slope, iter_contrasts
from zipbayes.quantities.slopes import summed_slopes

BLOCK_CELLS = 1 << 20  # of a design that is rebuilt at once
CACHED_ROWS = 8192  # so few that a pass over them stays in cache
DIFFERENCE = 1e-5  # relative; it is taken of a difference in a covariate, so it cannot be finer

Total = Callable[[Sample], Array]  # sums over the rows, by their frequencies


@dataclass(frozen=True, eq=False)
class Effects(Quantities):
    """Each covariate is changed in the table and its terms are rebuilt, whatever they are."""

    layout: Layout
    rows: Sample
    table: pd.DataFrame  # the rows' covariates, in their fitted types
    contrasts: list[Contrast]

    unbounded = True

    @classmethod
    def of(cls, problem: Problem) -> "Effects":
        """A model without a formula has none."""
        data = problem.data
        if data.encoding is None or data.frame is None or not data.encoding.formula.covariates:
            return cls(problem.layout, problem.sample, pd.DataFrame(), [])
        frame, rows = data.frame[data.encoding.formula.covariates], data.rows
        if len(problem.sample) < len(rows) / 2 or not rows.frequencies.all():
            frame, rows = _tallied(frame, rows)
        evaluator = data.encoding.create_evaluator(frame)
        contrasts = iter_contrasts(problem.layout, data.encoding, evaluator, rows)
        return cls(problem.layout, rows, frame, list(contrasts))

    @property
    def definitions(self) -> dict[str, str]:
        return {name: text for each in self.contrasts for name, text in each.definitions.items()}

    def on(self, chosen: Array, frequencies: Array) -> "Effects":
        rows = self.rows.take(chosen, frequencies)
        return replace(self, rows=rows, table=self.table.iloc[chosen])

    def __call__(self, thetas: Array) -> Array:
        def total(rows: Sample) -> Array:
            some = batches(thetas, 4 * self.layout.n_components * len(rows))
            return np.concatenate(
                [row_means(self.layout, t, rows) @ rows.frequencies for t in some]
            )

        slopes = [each for each in self.contrasts if isinstance(each, Slope)]
        sums = np.zeros((len(slopes), 1, len(thetas)))
        for evaluator, rows in self._parts() if slopes else ():
            sums[:, 0] += summed_slopes(self.layout, slopes, thetas, evaluator, rows)
        return self._differences(total, len(thetas), dict(zip(slopes, sums, strict=True))).T

    def linearized(self, theta: Array, directions: Array) -> tuple[Array, Array]:
        found = self._differences(partial(_with_gradient, self.layout, theta), 1 + len(theta), {})
        moving = directions.any(1)
        return found[:, 0], found[:, 1:][:, moving] @ directions[moving]

    @quietly
    def _differences(self, total: Total, width: int, known: Mapping[Any, Array]) -> Array:
        """(effects, width): `total` at each compared value less that at the first, per row."""
        found = [np.empty((0, width))]
        for contrast in self.contrasts:
            try:
                sums = known[contrast] if contrast in known else self._summed(contrast, total)
            except InputError:  # the formula has no value there, as for a level that no row had
                sums = np.full((len(contrast.definitions), width), np.nan)
            found.append(sums)
        return np.vstack(found) / self.rows.total

    def _summed(self, contrast: Contrast, total: Total) -> Array:
        differences = []
        for evaluator, rows in self._parts():
            changed = contrast.iter_compared_rows(evaluator, rows)
            sums = np.array([sum(map(total, each.blocks(CACHED_ROWS))) for each in changed])
            differences.append(sums[1:] - sums[0])
        return np.sum(differences, axis=0)

    def _parts(self) -> Iterator[tuple[FormulaEvaluator, Sample]]:
        encoding = self.contrasts[0].column.encoding
        terms = max(len(design.matrix) for design in self.rows.designs.values())
        length = max(BLOCK_CELLS // max(terms, 1), CACHED_ROWS)
        for start in range(0, len(self.rows), length):
            part = slice(start, start + length)
            yield encoding.create_evaluator(self.table.iloc[part]), self.rows.take(part)


def _with_gradient(layout: Layout, theta: Array, rows: Sample) -> Array:
    """The sum of the rows' means, followed by its gradient in theta.

    The chain rule gives the gradient in the coefficients, so the number of passes does not grow
    with the terms. The other parameters take a finite difference.
    """
    gradient, is_stepped = np.zeros(len(theta)), ~layout.held & ~layout.on_edge(theta)
    for regression, slopes in mean_slopes(layout, theta[None], rows).items():
        gradient[regression.indices] = regression.design(rows).matrix @ (
            slopes[0] * rows.frequencies
        )
        is_stepped[regression.indices] = False
    indices = np.flatnonzero(is_stepped)
    steps = (
        DIFFERENCE * np.where(layout.bounds[0] == 0, theta, np.maximum(np.abs(theta), 1))[indices]
    )
    points = np.tile(theta, (1 + len(indices), 1))
    points[1 + np.arange(len(indices)), indices] -= steps
    means = row_means(layout, points, rows)
    gradient[indices] = (means[0] - means[1:]) @ rows.frequencies / steps
    return np.concatenate([[means[0] @ rows.frequencies], gradient])


def _tallied(frame: pd.DataFrame, rows: Sample) -> tuple[pd.DataFrame, Sample]:
    """One row for each combination of covariates and trials that occurred."""
    keys = [*(column for _, column in frame.items())]
    keys += [rows.extras[TRIALS]] if TRIALS in rows.extras else []
    groups = frame.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
    frequencies = np.bincount(groups, rows.frequencies)
    chosen = np.empty(len(frequencies), int)
    chosen[groups] = np.arange(len(groups))
    chosen = chosen[frequencies > 0]
    return frame.iloc[chosen], rows.take(chosen, frequencies[frequencies > 0])
