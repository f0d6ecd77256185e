"""Few ticks, each with its whole value: an offset in the corner is easily missed on a slide."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from zipbayes.arrays import Array
from zipbayes.report.plots.style import SMALL

DIGIT = 0.64 * SMALL / 72  # its width in inches
OVERHANG = 0.16  # how far a label may reach past the end of its axis


def tick_labels(values: Sequence[float]) -> list[str]:
    """Evenly spaced values, down to the digit in which they differ."""
    if len(values) < 2:
        return [_typeset(f"{value:.15g}") for value in values]
    step = abs(values[1] - values[0])
    first = math.floor(math.log10(1.01 * step))
    place = next(
        (p for p in (first, first - 1) if all(abs(round(v, -p) - v) < step / 200 for v in values)),
        first - 2,
    )
    rounded = [round(value, -place) for value in values]
    digits = max(0, math.floor(math.log10(max(map(abs, rounded)))) - place)
    fixed, powers = (
        [_typeset(format(value, form)) if value else "0" for value in rounded]
        for form in (f".{max(0, -place)}f", f".{digits}e")
    )
    return powers if max(map(len, fixed)) > max(6, *map(len, powers)) else fixed


def _typeset(text: str) -> str:
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")


class _Spaced(MaxNLocator):
    """As many round values as have room for their labels."""

    def __init__(self, integer: bool) -> None:
        super().__init__(steps=[1, 2, 5, 10], integer=integer)

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        across, (low, high) = axis.axis_name == "x", sorted([vmin, vmax])
        length = axis.axes.bbox.size[0 if across else 1] / axis.figure.dpi
        self.set_params(nbins=int(np.clip(length / 0.3, 4, 8)))
        values = np.asarray(super().tick_values(low, high))
        places = (values - low) / (high - low) * length
        widths = across * DIGIT * np.array(list(map(len, tick_labels(values.tolist()))))
        inside = np.minimum(places, length - places) >= np.maximum(widths / 2 - OVERHANG, -1e-6)
        if inside.sum() < 2:
            return values[inside]
        stride = math.ceil((widths.max() + 0.14) / (places[1] - places[0]))
        values, step = values[inside], values[1] - values[0]
        rounder = values[np.round(values / step) % stride == 0]
        return rounder if len(rounder) > 1 else values[::stride]


class _Whole(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _typeset(f"{x:g}")

    def format_ticks(self, values: list[float]) -> list[str]:
        axis: Any = self.axis
        linear = axis.get_scale() == "linear"
        return tick_labels(list(map(float, values))) if linear else list(map(self, values))


def linear_ticks(axis: Axis, *, integer: bool = False) -> None:
    axis.set_major_locator(_Spaced(integer))
    axis.set_major_formatter(_Whole())


def log_scale(axis: Axis, low: float, high: float) -> None:
    """From `low` to `high`, with plain labels: Matplotlib's own need its slow mathtext."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
    decades = math.log10(high / low)
    subs = (1, 2, 5) if decades < 1.7 else (1, 3) if decades < 2.5 else (1,)
    axis.set_major_locator(LogLocator(subs=subs, numticks=6))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_Whole())


def label_room(values: Array) -> float:
    """The margin, in inches, that a y axis over these values needs for its ticks and its name."""
    values = values[np.isfinite(values)]
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(values.min(), values.max())
    labels = tick_labels(list(map(float, ticks)))
    return 0.6 + DIGIT * max(map(len, labels))
