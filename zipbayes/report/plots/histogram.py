"""One continuous column in bins, and the fitted densities over it."""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, log_joint
from zipbayes.report.plots.extent import extent, quantiles, totals
from zipbayes.report.plots.inputs import FitResult, get_fits


@dataclass(frozen=True)
class Histogram:
    """Densities are of x, or of ln x where the axis is logarithmic. A point mass is left out."""

    edges: Array
    heights: Array
    logarithmic: bool
    beyond: float  # observations outside the edges
    grid: Array  # where to evaluate curves

    @quietly
    def components(self, layout: Layout, theta: Array) -> Array:
        """Weight × density on the grid, (..., components, points)."""
        joint = np.exp(log_joint(layout, theta, Sample.at(self.grid)))
        return joint * self.grid if self.logarithmic else joint


@quietly
def histogram(comparison: FitResult) -> Histogram:
    mle, _ = get_fits(comparison)
    layout, sample = mle.problem.layout, mle.problem.data.marginal
    rows = sample if layout.atom is None or layout.discrete else sample.take(sample.values != 0)
    median, high = quantiles(rows.values, rows.frequencies, [0.5, 0.985])
    logarithmic = bool(rows.values[0] > 0 and high > 10 * median)
    forward, back = (np.log, np.exp) if logarithmic else (np.asarray, np.asarray)
    x = forward(rows.values)
    edges = _edges(x, rows.frequencies)
    counts = totals(x, rows.frequencies, edges)

    pad = 0.04 * np.ptp(edges)
    grid = back(np.linspace(edges[0] - pad, edges[-1] + pad, 240))
    # A narrow component could fall between the points of an even grid.
    means, variances = component_moments(layout, mle.theta, sample)
    near = (means.ravel() + np.linspace(-4, 4, 25)[:, None] * np.sqrt(variances.ravel())).ravel()
    grid = np.unique(np.r_[grid, near[(near > grid[0]) & (near < grid[-1])]])
    return Histogram(
        back(edges),
        counts / sample.total / np.diff(edges),
        logarithmic,
        float(rows.total - counts.sum()),
        grid if layout.atom is None else grid[grid != 0],
    )


def _edges(x: Array, weights: Array) -> Array:
    low, high = extent(x, weights)
    width = (high - low or abs(low) or 1) / np.clip(4 * weights.sum() ** (1 / 3), 8, 80)
    # Rounded data need bins that each hold the same number of possible values.
    step = float(np.diff(x).min()) if len(x) > 1 else width
    if step > width / 20 and weights.max() > 1:
        width = step * max(1, round(width / step))
    start = low - max(min(step, width) / 2, width / 1000)
    return start + width * np.arange((high - start) // width + 2)
