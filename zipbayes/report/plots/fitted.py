"""The data with the fitted distributions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.bayes.result import Posterior
from zipbayes.display import counted
from zipbayes.em.result import MLE
from zipbayes.report.plots.canvas import finished, panel
from zipbayes.report.plots.choice import band, some_draws
from zipbayes.report.plots.counts import count_fit
from zipbayes.report.plots.ellipses import pairs
from zipbayes.report.plots.histogram import histogram
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import noted, percent
from zipbayes.report.plots.style import BAND, DATA, EM, EM_LINE, POSTERIOR_LINE
from zipbayes.report.plots.ticks import log_scale
from zipbayes.report.plots.trends import lines


def fit(comparison: FitResult, *, ax: Axes | None = None) -> Figure:
    """The data with each fit: bars for counts; otherwise a histogram, `pairs` or `lines`.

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
    >>> figure = zb.plots.fit(result)
    """
    problem = get_fits(comparison)[0].problem
    if problem.layout.discrete:
        return count_fit(comparison, ax)
    if len(problem.data.columns) > 1:
        return pairs(comparison, ax=ax)
    if problem.layout.regressions:
        return lines(comparison, ax=ax)
    return _density_fit(comparison, ax)


def _density_fit(comparison: FitResult, ax: Axes | None) -> Figure:
    mle, posterior = get_fits(comparison)
    problem, data = mle.problem, histogram(mle)
    components = data.components(problem.layout, mle.theta)
    em = components.sum(0)
    max_density = em.max()

    ax = panel(ax, left=0.95)
    ax.fill_between(data.edges, np.r_[data.heights, 0], step="post", color=DATA, lw=0, label="Data")
    if posterior:
        drawn = data.components(problem.layout, some_draws(posterior, 300)).sum(1)
        limits = band(posterior, drawn)
        ax.fill_between(data.grid, *limits, **BAND, label=f"{percent(posterior.level)} band")
        ax.plot(data.grid, drawn.mean(0), **POSTERIOR_LINE, label="Posterior")
        max_density = max(max_density, limits.max())
    ax.plot(data.grid, em, **EM_LINE, label="EM")
    if problem.model.k > 1:
        ax.plot(data.grid, components.T, color=EM, lw=0.7, zorder=1.5, label="EM's components")
    # A spike must not flatten the histogram.
    top = np.clip(max_density, data.heights.max(), 2 * data.heights.max())
    ax.set(xlim=data.grid[[0, -1]], ylim=(0, 1.05 * top), ylabel="Density")
    if data.logarithmic:
        log_scale(ax.xaxis, *data.grid[[0, -1]])
        ax.set_ylabel("Density of the logarithm")
    notes = [f"{counted(data.beyond, 'value')} beyond the axis"] if round(data.beyond) else []
    ax.set_xlabel(noted(problem.data.columns[0], notes + _zeros(mle, posterior)))
    return finished(ax)


def _zeros(mle: MLE, posterior: Posterior | None) -> list[str]:
    """A point mass is a probability, so it has no place on an axis of densities."""
    layout, sample = mle.problem.layout, mle.problem.sample
    if layout.atom is None:
        return []
    seen = sample.frequencies[sample.values == 0].sum() / sample.total
    index = layout.weight_indices[layout.atom]
    note = f"zeros: data {seen:.1%}, EM {mle.theta[index]:.1%}"
    return [f"{note}, posterior {posterior.flat[:, index].mean():.1%}" if posterior else note]
