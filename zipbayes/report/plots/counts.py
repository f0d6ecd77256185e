"""How a model of counts fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.errors import InputError
from zipbayes.report.plots.canvas import bars, finished, panel
from zipbayes.report.plots.frequencies import Frequencies, frequencies
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import noted, percent
from zipbayes.report.plots.style import DATA, EM_MARK, INK, MUTED, POSTERIOR, POSTERIOR_MARK
from zipbayes.report.plots.ticks import DIGIT


def count_fit(comparison: FitResult, ax: Axes | None) -> Figure:
    table = frequencies(comparison)
    curves = [table.observed, table.em, table.band, table.poisson]
    top = 1.06 * max(curve.max() for curve in curves if curve is not None)
    ax, x = panel(ax, left=0.55 + DIGIT * len(f"{top:.0f}")), np.arange(len(table.observed))
    bars(ax, (x - 0.43, x + 0.43), (0, table.observed), color=DATA, label="Data")
    if table.poisson is not None:
        _line(ax, table, table.poisson, color=MUTED, ls="--", marker=".", label="Plain Poisson")
    offset = 0 if table.posterior is None else 0.14
    _line(ax, table, table.em, -offset, **_sized(EM_MARK, x), ls="none", label="EM")
    label = "Posterior"
    if table.band is not None:
        ax.vlines(x + offset, *table.band, color=POSTERIOR, lw=1.4)
        label += f", with {percent(get_fits(comparison)[0].level)} interval"
    if table.posterior is not None:
        marker = _sized(POSTERIOR_MARK, x)
        _line(ax, table, table.posterior, offset, **marker, ls="none", label=label)
    ax.set(ylim=(0, top), ylabel="Frequency")
    _label_bins(ax, comparison, table)
    return finished(ax)


def rootogram(comparison: FitResult, *, ax: Axes | None = None) -> Figure:
    """Counts hung from EM's fit on a square-root scale, so a misfit shows as a gap at zero.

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
    >>> figure = zb.plots.rootogram(result)
    """
    if not get_fits(comparison)[0].problem.layout.discrete:
        raise InputError("A rootogram is for a model of counts. Use plots.fit instead.")
    table = frequencies(comparison)
    top, bottom = np.sqrt(table.em), np.sqrt(table.em) - np.sqrt(table.observed)
    ax, x = panel(ax, left=0.7 + DIGIT * len(f"{top.max():.0f}")), np.arange(len(top))
    bars(ax, (x - 0.43, x + 0.43), (bottom, top), color=DATA, label="Data, hung from EM's fit")
    ax.axhline(0, color=INK, lw=0.8)
    _line(ax, table, top, **_sized(EM_MARK, x), label="EM")
    if table.posterior is not None:
        marker = _sized(POSTERIOR_MARK | {"fillstyle": "none", "ls": "none"}, x, 1.5)
        _line(ax, table, np.sqrt(table.posterior), **marker, label="Posterior")
    ax.use_sticky_edges = False
    ax.set_ylabel("√ frequency")
    _label_bins(ax, comparison, table)
    return finished(ax)


def _sized(mark: dict[str, Any], x: Array, factor: float = 1) -> dict[str, Any]:
    return mark | {"markersize": factor * mark["markersize"] * min(1, 0.35 + 12 / len(x))}


def _line(ax: Axes, table: Frequencies, y: Array, offset: float = 0, **style: Any) -> None:
    """Broken after each bin whose width differs from the rest."""
    breaks = np.flatnonzero(np.diff(table.lasts, prepend=-1) != table.width) + 1
    x = np.insert(np.arange(len(y), dtype=float) + offset, breaks, np.nan)
    y = np.insert(y, breaks, np.nan)
    ax.plot(x, y, lw=1.2, **style)


def _label_bins(ax: Axes, comparison: FitResult, table: Frequencies) -> None:
    labels = [f"{last:.0f}" for last in table.lasts] + [f"{table.lasts[-1] + 1:.0f}+"]
    pitch = ax.bbox.width / ax.figure.dpi / len(labels)
    room = (DIGIT * len(labels[-1]) + 0.14) / pitch
    stride = next((s for s in (1, 2, 5, 10, 20) if s >= room), len(labels))
    round_ones = np.flatnonzero(table.lasts // table.width % stride == 0).tolist()
    if stride == 1:
        round_ones.append(len(table.lasts))
    places = [0, *(place for place in round_ones if room <= place <= len(labels) - room / 2)]
    ax.set_xticks(places, [labels[place] for place in places])
    ax.set_xlim(-0.7, len(labels) - 0.3)
    notes = {
        f"bins of {table.width:,}, each up to its label": table.width > 1,
        "the second from 1": table.lasts[1] > table.width,
    }
    ax.set_xlabel(noted(comparison.problem.data.columns[0], [n for n in notes if notes[n]]))
