"""Which component a value is likely to have come from."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.model.likelihood import evaluate
from zipbayes.report.plots.canvas import finished, panel
from zipbayes.report.plots.choice import band, some_draws
from zipbayes.report.plots.histogram import histogram
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import noted, percent, shortened
from zipbayes.report.plots.style import BAND, EM_LINE, INK, NORMAL, POSTERIOR_LINE
from zipbayes.report.plots.ticks import linear_ticks, log_scale


def memberships(comparison: FitResult, *, ax: Axes | None = None) -> Figure:
    """Each component's probability against the value, labelled where it is the most probable.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.memberships(result)
    """
    mle, posterior = get_fits(comparison)
    problem, layout = mle.problem, mle.problem.layout
    if len(problem.data.columns) > 1 or layout.conditional or layout.n_components < 2:
        raise InputError(
            "This plot needs a mixture fitted to one column, with no formula or varying trials. "
            "Use the fit's memberships() for a table."
        )
    data = histogram(mle)
    x = np.unique(data.grid.round().clip(0)) if layout.discrete else data.grid
    x = x[np.isfinite(evaluate(layout, mle.theta, Sample.at(x))[1])]
    grid = Sample.at(x)
    em = evaluate(layout, mle.theta, grid)[0]
    if posterior:
        drawn = evaluate(layout, some_draws(posterior, 300), grid)[0]

    ax, level = panel(ax, 2.7), percent(mle.level)
    if data.logarithmic:
        log_scale(ax.xaxis, x[0], x[-1])
    else:
        linear_ticks(ax.xaxis, integer=layout.discrete)
    for j in range(layout.n_components):
        if j != layout.atom or layout.discrete:
            if posterior:
                ax.fill_between(x, *band(posterior, drawn[:, j]), **BAND, label=f"{level} band")
                ax.plot(x, drawn[:, j].mean(0), **POSTERIOR_LINE, label="Posterior")
            ax.plot(x, em[j], **EM_LINE, label="EM")
        if len(leading := np.flatnonzero(em[j] == em.max(0))):
            longest = max(np.split(leading, np.flatnonzero(np.diff(leading) > 1) + 1), key=len)
            label = shortened(layout.labels[j], 1.2)
            ax.text(np.median(x[longest]), 1.04, label, ha="center", color=INK, size=NORMAL)
    ax.set(xlim=x[[0, -1]], ylim=(-0.02, 1.13), yticks=[0, 0.5, 1], ylabel="Probability")
    ax.set_xlabel(noted(problem.data.columns[0], []))
    return finished(ax)
