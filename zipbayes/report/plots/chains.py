"""The sampler's chains."""

from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.bayes.diagnostics.identification import quantile_rows
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.comparison.comparison import Comparison
from zipbayes.errors import InputError, unknown
from zipbayes.report.plots.canvas import finished, rows_panel
from zipbayes.report.plots.choice import Names, chosen_indices
from zipbayes.report.plots.inputs import require_comparison
from zipbayes.report.plots.labels import symbol
from zipbayes.report.plots.style import DATA, INK, MUTED, POSTERIOR, PULL, SKY

Kind = Literal["trace", "rank", "ess", "autocorr", "energy"]
MOST_TRACES = 8
TRACED_DENSITIES = 5
POINTS = 160  # of a chain; more would merge into a solid band
COLOURS = (POSTERIOR, SKY, INK, MUTED)


def _worst_indices(comparison: Comparison, parameters: Names) -> list[int]:
    summaries = comparison.posterior.parameters
    return chosen_indices(comparison, parameters, MOST_TRACES, lambda name: summaries[name].r_hat)


def _traced(comparison: Comparison, parameters: Names) -> tuple[list[str], Array]:
    """The labels and the draws (chains, draws, labels) of what the chains were judged on."""
    layout, posterior = comparison.problem.layout, comparison.posterior
    if parameters is not None or posterior.identified:
        indices = _worst_indices(comparison, parameters)
        return [symbol(layout, index) for index in indices], posterior.draws[..., indices]
    rows = quantile_rows(comparison.problem.reduced, TRACED_DENSITIES)
    labels = [f"Density, point {place + 1}" for place in range(len(rows))]
    if rows.is_column:
        labels = [f"Density at {value:.3g}" for value in rows.values]
    densities = np.exp(pointwise_loglik(layout, posterior.draws, rows))
    return [*labels, "Log-likelihood"], np.dstack([densities, posterior.loglik])


def traces(comparison: Comparison, parameters: Names = None, *, ax: Axes | None = None) -> Figure:
    """The chains, thinned, with a lane for each parameter.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.
    parameters : str or list of str, optional
        By default, the eight with the worst R-hat; or the fitted density at a few points, if the
        components are not identified.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.traces(result)
    """
    require_comparison(comparison, "traces")
    posterior, (labels, series) = comparison.posterior, _traced(comparison, parameters)
    ax = rows_panel(ax, labels, 0.5)
    length = posterior.draws.shape[1]
    steps = np.arange(0, length, max(1, length // POINTS))
    values = series[:, steps]
    low, high = values.min((0, 1)), values.max((0, 1))
    lanes = (
        np.arange(len(labels)) + 0.4 - 0.8 * (values - low) / np.where(high > low, high - low, 1)
    )
    x = np.tile(np.r_[steps + 1, np.nan], len(labels))  # the gaps let one line draw every lane
    for chain, lane in enumerate(lanes):
        y = np.vstack([lane, lane[:1]]).T.ravel()
        label = f"Chain {chain + 1}" if len(lanes) <= len(COLOURS) else None
        ax.plot(x, y, color=COLOURS[chain % len(COLOURS)], lw=0.5, alpha=0.8, label=label)
    if len(divergent := np.nonzero(posterior.divergent)[1]):
        y = np.full(len(divergent), len(labels) - 0.47)
        ax.plot(divergent + 1, y, "|", color=PULL, ms=7, mew=1.5, label="Divergence")
    ax.hlines(np.arange(1, len(labels)) - 0.5, 0, length, color=DATA, lw=0.6)
    ax.set(xlim=(0, length), xlabel="Draw")
    return finished(ax)


def diagnostics(comparison: Comparison, kind: Kind = "trace", parameters: Names = None) -> Figure:
    """One of ArviZ's diagnostic plots.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.
    kind : {"trace", "rank", "ess", "autocorr", "energy"}
    parameters : str or list of str, optional
        By default, the eight with the worst R-hat.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.diagnostics(result, "trace")
    """
    require_comparison(comparison, "diagnostics")
    if kind not in get_args(Kind):
        raise unknown("kind of diagnostic plot", kind, get_args(Kind))
    import arviz_plots
    import xarray as xr
    from matplotlib import pyplot

    layout, posterior = comparison.problem.layout, comparison.posterior
    tree = xr.DataTree.from_dict(posterior.for_arviz.groups(most_cells=0))
    if kind == "energy" and "energy" not in tree["sample_stats"]:
        raise InputError("These draws have no energies. Fit with sampler='nuts' to plot them.")
    named = {
        # A DataTree keeps the slash for its paths.
        symbol(layout, index).replace("/", "∕"): (("chain", "draw"), posterior.draws[..., index])
        for index in _worst_indices(comparison, parameters)
    }
    tree["posterior"] = xr.Dataset(named, tree["sample_stats"].to_dataset().coords)
    lines = 1 if kind == "energy" else (len(named) + 1) // 2
    options = {"figure_kwargs": {"figsize": (9, 0.8 + 2.2 * lines), "layout": "constrained"}}
    wrap = {} if kind == "energy" else {"col_wrap": 2}
    plot = getattr(arviz_plots, f"plot_{kind}")(tree, backend="matplotlib", **options, **wrap)
    figure: Figure = plot.viz["figure"].item()
    pyplot.close(figure)  # or a notebook would show it twice
    return figure
