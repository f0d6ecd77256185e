"""A regression's coefficients, each engine's beside the other's."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.errors import InputError
from zipbayes.report.parts import Part, parts
from zipbayes.report.plots.canvas import finished, rows_panel
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.intervals import (
    ROW_OFFSET,
    absent_mle,
    draw_interval_rows,
    get_intervals,
)
from zipbayes.report.plots.labels import ROW_LABEL, shortened
from zipbayes.report.plots.style import EM, MUTED, SMALL

MOST_TERMS = 50


def effects(comparison: FitResult, part: Part) -> list[tuple[str, Array]]:
    """Each term's label and intervals. All but 0/1 terms are per sd, to share an axis."""
    problem, found = comparison.problem, []
    for slope in part.slopes[:MOST_TERMS]:
        values = slope.regression.design(problem.sample).matrix[slope.place]
        label, both = (
            shortened(slope.term),
            get_intervals(comparison, problem.layout.names[slope.index]),
        )
        if ((values != 0) & (values != 1)).any():
            label = f"{shortened(slope.term, ROW_LABEL - 0.6)} (per sd)"
            both = both * slope.regression.scale[slope.place]
        found.append((label, both))
    return found


def coefficients(
    comparison: FitResult, part: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """The first 50 terms of one part of a regression, with each fit's intervals.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    part : str, optional
        The name of its coefficients, such as "count", "mu", "zero" or "w"; by default, the first.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd, zipbayes as zb
    >>> owls = pd.read_csv(zb.bundled("owls.csv"))
    >>> formula = "calls ~ satiated + male + arrival + offset(log_brood) | satiated"
    >>> result = zb.compare(zb.ZIP(formula=formula), owls, draws=100)
    >>> figure = zb.plots.coefficients(result, "zero")
    """
    known = parts(get_fits(comparison)[0].problem.layout)
    chosen = next(iter(known.values()), None) if part is None else known.get(part)
    if chosen is None:
        remedy = f"Choose from: {', '.join(known)}." if known else "Fit a formula that has terms."
        raise InputError(f"This model has no such terms to plot. {remedy}")
    labels, values = zip(*effects(comparison, chosen), strict=True)
    ax = rows_panel(ax, labels, 0.42)
    ax.axvline(0, color=MUTED, lw=0.8, ls="--")
    draw_interval_rows(ax, values, also=[0])
    for y, both in enumerate(values):
        if np.isnan(both[0, 1]):
            style = {"ha": "center", "va": "center", "color": EM, "size": SMALL}
            if len(both) > 1:
                ax.text(both[1, 1], y - ROW_OFFSET, absent_mle(both[0, 1]), style)
            else:
                style["backgroundcolor"] = "white"  # it may cross the line at zero
                ax.text(0.5, y, absent_mle(both[0, 1]), style, transform=ax.get_yaxis_transform())
    scale = f"log {chosen.ratio}" if chosen.ratio else "coefficient"
    ax.set_xlabel(f"The {chosen.name} part: {scale}")
    return finished(ax)
