"""The comparison of a mixture whose components are not identified: on the fitted density."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zipbayes.arrays import evenly_spaced
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.comparison.comparison import Comparison
from zipbayes.report.plots.canvas import finished, panels
from zipbayes.report.plots.choice import band, some_draws
from zipbayes.report.plots.fitted import fit
from zipbayes.report.plots.histogram import histogram
from zipbayes.report.plots.inputs import require_comparison
from zipbayes.report.plots.labels import percent, shortened
from zipbayes.report.plots.style import (
    BAND,
    EM,
    EM_LINE,
    EM_MARK,
    MUTED,
    POSTERIOR,
    POSTERIOR_LINE,
)

DRAWS = 500
MOST_POINTS = 300
LEFT = 0.95


def densities(comparison: Comparison) -> Figure:
    """Both engines' fitted densities, above their difference.

    For anything but one continuous column, the densities are those at the observations.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.densities(result)
    """
    require_comparison(comparison, "densities")
    upper, lower = panels([(0, 0), (1, 0)], 5.2, left=LEFT, gap=(0.35, 0))
    draw = _curves if comparison.problem.compressible else _points
    draw(comparison, upper, lower)
    lower.axhline(0, **POSTERIOR_LINE)
    return finished(upper, lower)


def _curves(comparison: Comparison, upper: Axes, lower: Axes) -> None:
    layout, data = comparison.problem.layout, histogram(comparison)
    fit(comparison, ax=upper)
    drawn = data.components(layout, some_draws(comparison.posterior, DRAWS)).sum(1)
    mean, em = drawn.mean(0), data.components(layout, comparison.mle.theta).sum(0)
    ends = band(comparison.posterior, drawn) - mean
    lower.fill_between(data.grid, *ends, **BAND)
    lower.plot(data.grid, em - mean, **EM_LINE)
    # A spike must not flatten the band.
    reach = 1.1 * np.clip(abs(em - mean).max(), abs(ends).max(), 3 * abs(ends).max())
    lower.set(xscale=upper.get_xscale(), xlim=upper.get_xlim(), ylim=(-reach, reach))
    lower.set(xlabel=upper.get_xlabel(), ylabel="Less the posterior mean")
    upper.set_xlabel("")


def _points(comparison: Comparison, upper: Axes, lower: Axes) -> None:
    problem, gap = comparison.problem, comparison.density_gap
    # Evenly spaced in the order of their shifts, so that the largest of each sign is drawn.
    chosen = np.sort(evenly_spaced(np.argsort(gap.shifts), MOST_POINTS))
    rows = gap.rows.take(chosen)
    drawn = pointwise_loglik(problem.layout, some_draws(comparison.posterior, DRAWS), rows)
    mean = np.logaddexp.reduce(drawn) - np.log(len(drawn))
    x, label = mean.argsort().argsort() + 1, "Observations, from the least likely to the likeliest"
    if rows.is_column:
        x, label = rows.values, shortened(problem.data.columns[0])
    order, level = np.argsort(x), percent(comparison.posterior.level)
    upper.fill_between(
        x[order], *band(comparison.posterior, drawn)[:, order], **BAND, label=f"{level} band"
    )
    upper.plot(x[order], mean[order], **POSTERIOR_LINE, label="Posterior")
    em = pointwise_loglik(problem.layout, comparison.mle.theta, rows)
    upper.plot(x, em, "D", color=EM, markersize=2.5, label="EM")
    upper.set_ylabel("Log density")
    lower.plot(x, -gap.shifts[chosen], "D", color=EM, markersize=2.5)
    lower.set(xlabel=label, ylabel="EM less posterior, in sds")


def occupied(comparison: Comparison) -> Figure:
    """The posterior of the number of occupied components, beside BIC for each number.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.occupied(result)
    """
    require_comparison(comparison, "occupied")
    table = comparison.occupancy
    left, right = panels([(0, 0), (0, 1)], 3.0, left=LEFT, gap=(0, 0.95))
    left.bar(table.index, table.probability, color=POSTERIOR, width=0.7, label="Posterior")
    left.set(xlabel="Occupied components", ylabel="Probability")
    right.axhline(0, color=MUTED, lw=0.8)
    right.plot(table.index, table.bic - table.bic.min(), **EM_MARK, lw=1.2, label="EM")
    right.set(xlabel="Components fitted", ylabel="BIC above the best")
    for ax in (left, right):
        ax.set_xlim(0.4, len(table) + 0.6)
    figure = finished(left, right)
    for ax in (left, right):
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    return figure
