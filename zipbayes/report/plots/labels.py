"""Names as plots show them: with real symbols, short enough to fit, and never as mathematics."""

import re
from collections.abc import Callable, Iterable

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation, Transform

from zipbayes.display import printable
from zipbayes.model.layout import Layout
from zipbayes.report.plots.style import INK, LARGE, NORMAL, SMALL

ROW_LABEL = 3.4  # inches; a longer label would leave its row too little of the figure
AXIS_LABEL = 6.2
_SUBSCRIPTED_CALL = re.compile(r"\b\w+\(([^(),]+),(?:[^()]|\([^()]*\))*\)(?=\[)")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def shortened(text: str, room: float = ROW_LABEL, size: float = NORMAL) -> str:
    """`text`, cut only if it is wider than `room` inches."""
    return _longest(lambda most: _literal(text, most), room, size)


def symbol(layout: Layout, index: int, room: float = ROW_LABEL) -> str:
    """Such as μ₁ or Σ₂[a, b], in at most `room` inches."""
    return _longest(lambda most: _symbol(layout, index, most), room, NORMAL)


def noted(column: str, notes: list[str]) -> str:
    """An axis label: a column's name, and any notes on how it is drawn."""
    remark = f" ({'; '.join(notes)})" if notes else ""
    return _longest(lambda most: _literal(column, most) + remark, AXIS_LABEL, NORMAL)


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def inches(texts: Iterable[str], size: float) -> float:
    """The width of the widest text."""
    font = FontProperties(size=size)
    widths = [text_to_path.get_text_width_height_descent(t, font, False)[0] for t in texts]
    return max(widths, default=0) / 72


def panel_title(ax: Axes, layout: Layout, index: int, spare: float = 0) -> None:
    """Name a parameter's panel, leaving `spare` inches. A long name takes two lines."""
    room = ax.bbox.width / ax.figure.dpi - spare

    def in_two_lines(most: int) -> str:
        text = _symbol(layout, index, most)
        if inches([text], SMALL) <= room:
            return text
        for separator in (":", ", "):
            if separator in text:
                return text.replace(separator, f"{separator.strip()}\n", 1)
        return text.replace("[", "\n[", 1)

    text, size = _symbol(layout, index, 120), LARGE
    if "[" in text and inches([text], size) > room:
        text, size = _longest(in_two_lines, room, SMALL), SMALL
    ax.text(0, 1, text, transform=above(ax), size=size, color=INK)


def badge(ax: Axes, x: float, y: float, label: str) -> None:
    """A component's number or class, legible over whatever is drawn there."""
    box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.85}
    look = {"ha": "center", "va": "center", "color": INK, "size": NORMAL, "weight": "bold"}
    ax.text(x, y, shortened(label, 1.2), look, bbox=box)


def above(ax: Axes) -> Transform:
    """The axes' own coordinates, raised clear of their top."""
    return ax.transAxes + ScaledTranslation(0, 0.06, ax.figure.dpi_scale_trans)


def _longest(cut_to: Callable[[int], str], room: float, size: float) -> str:
    """The longest form that fits, of a text whose names are cut to so many characters."""
    for text in dict.fromkeys(map(cut_to, range(120, 3, -2))):
        surely_fits = len(text) * size / 72 <= room  # no letter is wider than its height
        if surely_fits or inches(text.split("\n"), size) <= room:
            break
    return text


def _literal(text: str, most: int) -> str:
    """At most so many characters. The end is kept, since that is where categories differ."""
    text = printable(text)
    if len(text) > most:  # a call's arguments tell less than its level does
        text = _SUBSCRIPTED_CALL.sub(r"\1", text)
    if len(text) > most:
        tail = (most - 1) // 2
        text = f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"
    return text.replace("$", r"\$")


def _symbol(layout: Layout, index: int, most: int) -> str:
    parameter, label = layout.unknowns[index].parameter, layout.unknowns[index].label
    number = label.translate(_SUBSCRIPTS) if label.isdecimal() else ""
    names = filter(None, ["" if number else label, *parameter.columns])
    # Each factor of an interaction is shortened alone, so that all their levels remain.
    factors = (re.split(r"(?<=\]):", name) for name in names)
    inner = ", ".join(":".join(_literal(factor, most) for factor in name) for name in factors)
    return parameter.symbol + number + (f"[{inner}]" if inner else "")
