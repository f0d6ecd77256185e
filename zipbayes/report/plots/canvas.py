"""Figures and their axes. Margins are fixed, in inches, since layout engines triple the cost."""

import math
from collections.abc import Sequence
from io import BytesIO
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from zipbayes.errors import InputError
from zipbayes.report.plots.labels import inches
from zipbayes.report.plots.style import INK, MUTED, NORMAL, SMALL
from zipbayes.report.plots.ticks import linear_ticks

WIDTH, DPI = 7.5, 160
RIGHT = 0.25


class Plot(Figure):
    """A Figure that pyplot does not hold, so making one chooses no backend and leaks nothing."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue(), {"width": round(100 * self.get_figwidth())}

    def show(self, warn: bool = True) -> None:
        """Open it in a window."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=cast(Any, lambda **_: self))
        pyplot.show()


def panel(ax: Axes | None, height: float = 3.2, *, left: float = 0.8) -> Axes:
    """The user's axes, or else those of a new figure."""
    if ax is not None:
        return _dressed(ax)
    return panels([(0, 0)], height, left=left)[0]


def panels(
    cells: Sequence[tuple[int, int]],
    height: float,
    *,
    left: float,
    top: float = 0.45,
    bottom: float = 0.55,
    gap: tuple[float, float] = (0, 0),
) -> list[Axes]:
    """A new figure's axes, at each (row, column). `gap` is between rows, then between columns."""
    rows, columns = (1 + max(places) for places in zip(*cells, strict=True))
    figure = Plot(figsize=(WIDTH, height), dpi=DPI, facecolor="white")
    figure.set_layout_engine("none")
    tall = (height - top - bottom + gap[0]) / rows
    wide = (WIDTH - left - RIGHT + gap[1]) / columns
    size = (wide - gap[1]) / WIDTH, (tall - gap[0]) / height
    corners = [
        ((left + c * wide) / WIDTH, (bottom + (rows - 1 - r) * tall) / height) for r, c in cells
    ]
    return [_dressed(figure.add_axes((*corner, *size))) for corner in corners]


def parameter_panels(
    ax: Axes | None, count: int, *, left: float, bottom: float, gap: tuple[float, float]
) -> list[Axes]:
    """So many panels in reading order, each with room for a title."""
    if ax is not None:
        if count > 1:
            raise InputError("One ax holds one parameter. Name it, as in parameters='lambda'.")
        return [panel(ax)]
    columns = 2 if count == 4 else min(count, 3)
    lines = math.ceil(count / columns)
    height = 3.3 if lines == 1 else 0.5 + (1.15 + gap[0]) * lines
    cells = [divmod(place, columns) for place in range(count)]
    return panels(cells, height, left=left, top=0.75, bottom=bottom, gap=gap)


def rows_panel(ax: Axes | None, labels: Sequence[str], pitch: float = 0.3) -> Axes:
    """Axes with a labelled row at y = 0, 1, … from the top. Many rows sit closer."""
    height = 1.15 + min(pitch * len(labels), 0.15 * len(labels) + 2.4)
    ax = panel(ax, height, left=max(0.55, 0.25 + inches(labels, NORMAL)))
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params(axis="y", length=0, labelsize=NORMAL, labelcolor=INK)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.spines["left"].set_visible(False)
    return ax


def _dressed(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(colors=MUTED, labelsize=SMALL, length=3)
    for axis in (ax.xaxis, ax.yaxis):
        linear_ticks(axis)
        axis.label.set(fontsize=NORMAL, color=INK)
    ax.set_title(ax.get_title(), y=1)  # a stated height spares a search for one at every draw
    return ax


def finished(*axes: Axes) -> Figure:
    """The figure, with one legend for all that is labelled, above the panels."""
    entries = {
        label: handle
        for ax in axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    first = axes[0]
    figure = cast(Figure, first.get_figure(root=True))
    if not entries:
        return figure
    if isinstance(figure, Plot):
        inset = ScaledTranslation(0.25, -0.08, figure.dpi_scale_trans)
        place, anchor, room = "upper left", figure.transFigure + inset, WIDTH
    else:
        titled = any(text.get_position() == (0, 1) for text in first.texts)
        lift = ScaledTranslation(0, 0.25 * titled, figure.dpi_scale_trans)
        place, anchor, room = "lower left", first.transAxes + lift, first.bbox.width / figure.dpi
    needed = sum(0.45 + 0.065 * len(label) for label in entries)
    first.legend(
        entries.values(),
        entries,
        loc=cast(Any, place),
        bbox_to_anchor=(0, 1),
        bbox_transform=anchor,
        ncols=math.ceil(len(entries) / math.ceil(needed / room)),
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        borderaxespad=0,
        handlelength=1.7,
        handletextpad=0.5,
        columnspacing=1.4,
    )
    return figure


def bars(ax: Axes, x: tuple[Any, Any], y: tuple[Any, Any], **style: Any) -> None:
    """Rectangles between two x and two y. As one artist, they cost a tenth of `ax.bar`."""
    left, right, bottom, top = np.broadcast_arrays(*x, *y)
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]])
    ax.add_collection(PolyCollection(list(corners.transpose(2, 0, 1)), linewidth=0, **style))
