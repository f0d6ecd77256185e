"""Each parameter's posterior against its MLE, with the curves that explain any gap."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.comparison.comparison import Comparison
from zipbayes.comparison.gaps import DIFFER
from zipbayes.comparison.paired import Paired
from zipbayes.report.plots.canvas import finished, parameter_panels
from zipbayes.report.plots.choice import Names, chosen_indices
from zipbayes.report.plots.inputs import require_comparison
from zipbayes.report.plots.intervals import absent_mle, draw_intervals
from zipbayes.report.plots.labels import above, inches, panel_title, shortened
from zipbayes.report.plots.marginals import Marginal, derived_marginal, marginal, profiles_are_quick
from zipbayes.report.plots.style import BAND, EM, INK, MUTED, NORMAL, POSTERIOR, SMALL
from zipbayes.report.plots.ticks import log_scale

MOST_PANELS, MOST_QUANTITIES = 15, 9
PRIOR_HEIGHT = 0.45  # only its slope matters, and at full height it would cross the curves


def posterior_vs_mle(
    comparison: Comparison,
    parameters: Names = None,
    *,
    profile: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Each parameter's posterior, prior and profile likelihood, above both engines' intervals.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.
    parameters : str or list of str, optional
        Parameters, quantities or effects. By default, the 15 parameters with the largest shifts,
        and then the quantities.
    profile : bool, optional
        Whether to draw the profile likelihood; by default, only where that is quick.
    ax : Axes, optional
        Draw there, not on a new figure. It takes one parameter.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.posterior_vs_mle(result, "lambda")
    """
    require_comparison(comparison, "posterior_vs_mle")
    derived = _derived(comparison)
    if parameters is None:
        names = list(comparison.quantities.gaps)[:MOST_QUANTITIES]
        indices = chosen_indices(comparison, None, MOST_PANELS)
    else:
        asked = [parameters] if isinstance(parameters, str) else list(parameters)
        names = [name for name in asked if name in derived]
        others = [name for name in asked if name not in derived]
        indices = chosen_indices(comparison, others, MOST_PANELS) if others or not names else []
    layout = comparison.problem.layout
    if parameters is None and not layout.regressions:  # each component's panels together
        indices.sort(key=lambda index: (len(readers := layout.unknowns[index].components), readers))
    if profile is None:
        profile = profiles_are_quick(comparison.problem, len(indices))
    count = len(indices) + len(names)
    axes = parameter_panels(ax, count, left=0.25, bottom=0.35, gap=(0.65, 0.35))
    for index, one in zip(indices, axes, strict=False):
        _draw_curves(one, marginal(comparison, index, profile))
        taken = _draw_estimates(one, comparison.parameters, layout.names[index])
        panel_title(one, layout, index, spare=taken)
    for name, one in zip(names, axes[len(indices) :], strict=True):
        paired, draws = derived[name]
        _draw_curves(one, derived_marginal(draws, paired.intervals(name)))
        room = one.bbox.width / one.figure.dpi - _draw_estimates(one, paired, name)
        title = shortened(paired.title(name), room)
        one.text(0, 1, title, transform=above(one), size=NORMAL, color=INK, style="italic")
    return finished(*axes)


def _derived(comparison: Comparison) -> dict[str, tuple[Paired, Array]]:
    """The effects and the quantities, with their draws. A parameter keeps its name."""
    posterior = comparison.posterior
    kinds = [
        (comparison.effects, posterior.effect_draws),
        (comparison.quantities, posterior.quantity_draws),
    ]
    return {
        name: (paired, draws[name].draws.ravel())
        for paired, draws in kinds
        for name in paired.gaps
        if paired.kind == "quantity" or name not in comparison.gaps
    }


def _draw_curves(ax: Axes, curves: Marginal) -> None:
    x, density = curves.posterior
    top = max(density.max(initial=0), curves.exact[1].max() if curves.exact else 0)
    ax.fill_between(x, density / top, **BAND, label="Posterior")
    ax.plot(x, density / top, color=POSTERIOR, lw=1.6)
    if curves.exact:
        x, density = curves.exact
        ax.plot(x, density / top, ":", color=INK, lw=1.3, zorder=3, label="Exact")
    if curves.prior:
        x, density = curves.prior
        ax.plot(x, PRIOR_HEIGHT * density / density.max(), "--", color=MUTED, lw=1.1, label="Prior")
    if curves.likelihood:
        ax.plot(*curves.likelihood, color=EM, lw=1.6, label="Profile likelihood")
    ax.set(xlim=curves.window, ylim=(-0.32, 1.06))
    if curves.logarithmic:
        log_scale(ax.xaxis, *curves.window)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)


def _draw_estimates(ax: Axes, paired: Paired, name: str) -> float:
    """Returns the inches that its note takes from the title."""
    both, shift = paired.intervals(name), paired.gaps[name].shift
    draw_intervals(ax, both, -0.1, -0.22)
    if math.isfinite(estimate := both[0, 1]):
        ax.plot([estimate] * 2, [-0.1, 1], color=EM, lw=0.8, clip_on=False)
        note = f"{round(shift, 2) + 0.0:+.2f} sd".replace("-", "−") if math.isfinite(shift) else ""
        look = {"color": MUTED} if abs(shift) < DIFFER else {"color": INK, "weight": "bold"}
    else:
        note, look = absent_mle(estimate), {"color": EM}
    ax.text(1, 1, note, look, transform=above(ax), ha="right", size=SMALL)
    return 0.22 + inches([note], SMALL)
