"""Each engine's estimate with its interval, drawn the same way wherever it appears."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from zipbayes.arrays import Array
from zipbayes.em.result import MLE
from zipbayes.report.plots.inputs import FitResult
from zipbayes.report.plots.style import EM_MARK, POSTERIOR_MARK

ROW_OFFSET = 0.17  # EM is drawn this far above the middle of a row, and the posterior below


def get_intervals(result: FitResult, name: str) -> Array:
    """Return (fits, 3): the lower limit, estimate and upper limit of the MLE and any posterior."""
    if isinstance(result, MLE):
        estimate = result.parameters[name]
        return np.array([[estimate.lower, estimate.estimate, estimate.upper]])
    return result.parameters.intervals(name)


def draw_intervals(ax: Axes, intervals: Array, em_y: float, posterior_y: float) -> None:
    """Call it once the x limits are set: an interval that passes them ends in an arrow."""
    limits = ax.get_xlim()
    marks = [(em_y, EM_MARK, "MLE"), (posterior_y, POSTERIOR_MARK, "Posterior mean")]
    for values, (y, mark, label) in zip(intervals, marks, strict=False):
        shown = values.clip(*limits)
        marked = [1] if shown[1] == values[1] else []
        ax.plot(shown, [y] * 3, **mark, markevery=marked, lw=1.8, label=label, clip_on=False)
        for end, arrow in ((0, "<"), (2, ">")):
            if abs(shown[end] - values[end]) > 0:
                ax.plot(shown[end], y, arrow, color=mark["color"], markersize=5, clip_on=False)


def draw_interval_rows(ax: Axes, rows: Sequence[Array], also: Sequence[float] = ()) -> None:
    """Each fit's interval in each row, on an x axis that spans them and `also`."""
    ends = np.r_[also, np.ravel(rows)]
    ends = ends[np.isfinite(ends)]
    if len(ends) and np.ptp(ends):
        ax.set_xlim(ends.min() - 0.06 * np.ptp(ends), ends.max() + 0.06 * np.ptp(ends))
    for y, intervals in enumerate(rows):
        offset = ROW_OFFSET if len(intervals) > 1 else 0
        draw_intervals(ax, intervals, y - offset, y + offset)


def absent_mle(estimate: float) -> str:
    return "no finite MLE" if math.isnan(estimate) else "MLE = ∞"
