"""Every parameter's shift on one axis, split into the prior's pull and the posterior's skew."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.comparison.comparison import Comparison
from zipbayes.comparison.gaps import DIFFER
from zipbayes.report.plots.canvas import bars, finished, rows_panel
from zipbayes.report.plots.choice import Names, chosen_indices
from zipbayes.report.plots.inputs import require_comparison
from zipbayes.report.plots.labels import symbol
from zipbayes.report.plots.style import INK, MUTED, PULL, SKEW, SMALL, WASH

MOST_SHIFTS = 60


def shifts(comparison: Comparison, parameters: Names = None, *, ax: Axes | None = None) -> Figure:
    """Each shift: the prior's pull from the MLE to the mode, then the skew on to the mean.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.
    parameters : str or list of str, optional
        By default, the 60 with the largest shifts.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.shifts(result)
    """
    require_comparison(comparison, "shifts")
    layout, indices = comparison.problem.layout, chosen_indices(comparison, parameters, MOST_SHIFTS)
    gaps = [comparison.gaps[layout.names[index]] for index in indices]
    pull, shift = np.array([[gap.prior_pull, gap.shift] for gap in gaps]).T
    y = np.arange(len(indices))

    ax = rows_panel(ax, [symbol(layout, index) for index in indices], 0.34)
    ax.axvspan(-DIFFER, DIFFER, color=WASH, lw=0, zorder=0, label="The fits agree")
    ax.axvline(0, color=MUTED, lw=0.8)
    bars(ax, (0, pull), (y - 0.3, y), color=PULL, label="Prior pull")
    bars(ax, (pull, shift), (y, y + 0.3), color=SKEW, label="Skew")
    ax.plot(shift, y, "o", color=INK, markersize=4.5, label="Shift")
    for at in y[np.isnan(shift)]:
        ax.text(0, at, "  no finite MLE", va="center", color=MUTED, fontsize=SMALL)
    ends = np.nan_to_num([*pull, *shift, -1.2 * DIFFER, 1.2 * DIFFER])
    ax.set_xlim(ends.min() - 0.05 * np.ptp(ends), ends.max() + 0.05 * np.ptp(ends))
    ax.set_xlabel("Posterior mean − MLE, in posterior sds")
    return finished(ax)
