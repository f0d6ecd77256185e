"""Several models of the same data, by each criterion."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.comparison.selection.ranking import Ranking
from zipbayes.errors import InputError
from zipbayes.report.plots.canvas import finished, rows_panel
from zipbayes.report.plots.labels import shortened
from zipbayes.report.plots.style import EM, MUTED, POSTERIOR, PULL, SKEW, SMALL, WASH

LOOKS = {"aic": ("^", SKEW), "bic": ("D", EM), "icl": ("s", PULL), "looic": ("o", POSTERIOR)}
CLOSE = 10  # differences up to this get a linear scale, since only they can leave a doubt


def differences(ranking: Ranking, criterion: str) -> Array:
    """Each model's excess over the best; NaN for one that failed."""
    values = np.array([getattr(candidate, criterion) for candidate in ranking.candidates])
    return values - getattr(ranking.best_by(criterion), criterion)


def selection(ranking: Ranking, *, ax: Axes | None = None) -> Figure:
    """How far each model is from the best, by each criterion. The best by BIC is shaded.

    Parameters
    ----------
    ranking : Selection
        From `select`.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.select([zb.named_model("poisson"), zb.ZIP()], [0, 0, 0, 0, 2, 3, 4, 7])
    >>> figure = zb.plots.selection(result)
    """
    if not isinstance(ranking, Ranking):
        raise InputError(
            "plots.selection needs a result of zb.select, not an object of type "
            f"{type(ranking).__name__}."
        )
    candidates, criteria = ranking.candidates, ranking.criteria
    ax = rows_panel(ax, [shortened(candidate.label) for candidate in candidates], 0.46)
    y, best = np.arange(len(candidates)), candidates.index(ranking.best)
    ax.axhspan(best - 0.5, best + 0.5, color=WASH, lw=0, zorder=0, label="Best by BIC")
    ax.hlines(y[1:] - 0.5, 0, 1, transform=ax.get_yaxis_transform(), color=WASH, lw=0.8)
    ax.axvline(0, color=MUTED, lw=0.8)
    largest = 1.0
    for criterion, offset in zip(criteria, np.linspace(-0.27, 0.27, len(criteria)), strict=True):
        (marker, colour), excess = LOOKS[criterion], differences(ranking, criterion)
        se, label = np.zeros(len(candidates)), criterion.upper()
        if criterion == "looic":
            se, label = np.array([c.looic_difference_se for c in candidates]), f"{label} ± SE"
        ax.hlines(y + offset, (excess - se).clip(0), excess + se, color=colour, lw=1.2)
        ax.plot(excess, y + offset, marker, color=colour, ms=5, label=label)
        largest = max(largest, np.nanmax(excess + np.nan_to_num(se)))
    for at, candidate in enumerate(candidates):
        if candidate.error:
            ax.text(0, at, "  could not be fitted", va="center", color=MUTED, size=SMALL)
    ax.set_xlabel("Difference from the best (lower is better)")
    ax.set_xlim(-0.03 * largest, 1.05 * largest)
    if largest > 10 * CLOSE:
        ax.set_xscale("symlog", linthresh=CLOSE, linscale=max(1, np.log10(largest) / 3))
        powers = np.arange(1, np.log10(largest))
        ticks = [0, CLOSE / 2, *10 ** powers[:: 1 + len(powers) // 5]]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
        ax.set_xlim(-0.010 * CLOSE, 1.3 * largest)
        ax.set_xlabel(f"Difference from the best (log scale past {CLOSE})")
    return finished(ax)
