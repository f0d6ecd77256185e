"""How plain EM raises the likelihood."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.em.result import MLE
from zipbayes.model.likelihood import loglik
from zipbayes.report.plots.canvas import finished, panel
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.style import EM, MUTED
from zipbayes.report.plots.ticks import label_room, linear_ticks


def ascent(mle: MLE) -> tuple[Array, float]:
    """The log-likelihood at the start and after each step, and at the MLE, on the same rows."""
    layout, (start, steps) = mle.problem.layout, mle.path
    rows = mle.problem.sample if mle.trace else mle.problem.reduced
    first, best = loglik(layout, np.array([layout.vector(start), mle.theta]), rows)
    return np.array([first, *(step.loglik for step in steps)]), float(best)


def em_convergence(comparison: FitResult, *, ax: Axes | None = None) -> Figure:
    """The log-likelihood after each step of textbook EM, or of plain steps from its start.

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
    >>> figure = zb.plots.em_convergence(result)
    """
    logliks, best = ascent(get_fits(comparison)[0])
    ax = panel(ax, 2.5, left=label_room(np.r_[logliks, best]))
    ax.plot(logliks, ".-" if len(logliks) < 80 else "-", color=EM, lw=1.4, label="Plain EM")
    ax.axhline(best, color=MUTED, lw=1, ls="--", zorder=1, label="The reported fit")
    linear_ticks(ax.xaxis, integer=True)
    ax.set(xlabel="Step", ylabel="Log-likelihood")
    return finished(ax)
