"""How a continuous column was rounded, so that its rounding is not taken for a misfit."""

import math
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, mean_weights

FEWEST = 50  # observations, however coarse the rounding


@dataclass(frozen=True)
class Rounding:
    """Two neighbouring values that both repeat are taken to have no possible value between."""

    lower: Array  # the ends of each such step, in order
    upper: Array
    resolved: float = math.inf  # in more observations, the variance that rounding adds would show

    @classmethod
    def of(cls, column: Sample, variance: float) -> "Rounding":
        """From a sorted tally, and the variance of the narrowest component."""
        repeats = np.minimum(column.frequencies[:-1], column.frequencies[1:])
        steps = np.flatnonzero(repeats > 1)
        lower, upper = column.values[steps], column.values[steps + 1]
        if repeats[steps].sum() < column.total / 10:  # chance ties, or a few heaps
            return cls(lower, upper)
        usual = np.quantile(upper - lower, 0.5, weights=repeats[steps], method="inverted_cdf")
        added = usual**2 / 12 / variance  # Sheppard's correction, as a share
        return cls(lower, upper, max(FEWEST, float(1 / added**2)))

    @classmethod
    def of_columns(
        cls, layout: Layout, theta: Array, sample: Sample, some: Sample
    ) -> list["Rounding"]:
        """`some` rows of the sample are enough to tell how wide the components are."""
        if layout.discrete:
            return [cls(np.empty(0), np.empty(0))]
        covariances = np.median(component_moments(layout, theta, some)[1], axis=1)
        variances = np.diagonal(covariances, axis1=-2, axis2=-1)
        used = (variances > 0) & (mean_weights(layout, theta, some)[:, None] > 0)
        narrowest = variances.min(0, where=used, initial=np.inf)
        columns = (Sample(x, sample.frequencies) for x in sample.matrix)
        return [
            cls.of(sample if sample.is_column else column.tallied(), variance)
            for column, variance in zip(columns, narrowest, strict=True)
        ]

    def between(self, edges: Array) -> Array:
        """Edges moved to the middle of any step that they lie in, where rounding divides values."""
        inside, step = self._steps(edges)
        moved = edges.copy()
        moved[inside] = (self.lower[step] + self.upper[step]) / 2
        return moved

    def applied(self, values: Array) -> Array:
        """Values rounded as the data were."""
        inside, step = self._steps(values)
        lower, upper, rounded = self.lower[step], self.upper[step], values.copy()
        rounded[inside] = np.where(values[inside] > (lower + upper) / 2, upper, lower)
        return rounded

    def _steps(self, values: Array) -> tuple[Array, Array]:
        """Which values lie in a step, and the step of each of those."""
        step = np.searchsorted(self.lower, values, side="right") - 1
        inside = values < np.r_[self.upper, -np.inf][step]
        return inside, step[inside]
