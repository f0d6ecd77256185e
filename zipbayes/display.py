"""Numbers and tables as people read them, and results as JSON holds them."""

import math
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from html import escape
from textwrap import fill
from typing import Any

import numpy as np

FORMAT = 1  # of every JSON result
MISSING = "–"
# How symbols are written where the output's encoding lacks them, as Windows' cp1252 does.
_SPELLED = {
    "−": "-", "–": "-", "—": "-", "─": "-", "═": "=", "∕": "/", "×": "x", "·": "*", "→": "->",
    "≈": "~", "≤": "<=", "≥": ">=", "≠": "!=", "±": "+/-", "∞": "inf", "√": "sqrt", "∝": "~",
    "λ": "lambda", "Λ": "Lambda", "…": "...", "‘": "'", "’": "'", "“": '"', "”": '"',
}  # fmt: skip


def number(value: float, uncertainty: float = math.nan) -> str:
    """`value` to the place of the second digit of `uncertainty`, or else to four digits."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if not 0 < uncertainty < math.inf:
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    place = math.floor(math.log10(uncertainty)) - 1
    rounded = round(value, -place) + 0.0
    if -7 <= place <= 6 and abs(value) < 1e15:
        return f"{rounded:.{max(0, -place)}f}"
    digits = math.floor(math.log10(abs(rounded))) - place if rounded else 0
    return f"{rounded:.{min(max(digits, 0), 15)}e}"


def decimals(value: float, places: int) -> str:
    return f"{round(value, places) + 0.0:.{places}f}" if math.isfinite(value) else number(value)


def interval(lower: float, upper: float, uncertainty: float) -> str:
    if math.isnan(lower) and math.isnan(upper):
        return MISSING
    spread = uncertainty if uncertainty > 0 else (upper - lower) / 4
    return f"[{number(lower, spread)}, {number(upper, spread)}]"


def listing(items: Iterable[str], most: int = 6, *, conjunction: str = "and") -> str:
    """Items as a phrase: "a, b and c"."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def printable(text: str) -> str:
    """Text with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def spelled_out(text: str) -> str:
    """Text in ASCII, with its meaning kept: "σ² ≥ 0" becomes "sigma^2 >= 0"."""
    return "".join(map(_spelled_out, text))


def _spelled_out(character: str) -> str:
    if character.isascii() or character in _SPELLED:
        return _SPELLED.get(character, character)
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and len(name.split()) == 4:  # GREEK SMALL LETTER MU
        letter = name.split()[-1]
        return letter.title() if character.isupper() else letter.lower()
    position = unicodedata.decomposition(character).partition(" ")[0]
    if mark := {"<super>": "^", "<sub>": "_"}.get(position):
        return mark + spelled_out(unicodedata.normalize("NFKC", character))
    return character.encode("ascii", "backslashreplace").decode()


def for_console(text: str) -> str:
    """`printable`, with whatever standard output cannot encode spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return "".join(c if c.encode(encoding, "ignore") else spelled_out(c) for c in printable(text))


def plain(value: Any) -> Any:
    """Dataclasses and arrays as JSON's own types; what is not finite becomes None."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.ndarray) and value.dtype == float and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Grid:
    """A table of formatted cells, whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: bool = True

    def text(self) -> str:
        lines = [[for_console(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        justify = str.rjust if self.numeric else str.ljust
        lines.insert(1, [for_console("─") * width for width in widths])
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(justify, cells, widths[1:])]).rstrip()
            for name, *cells in lines
        )

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        return f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table>"


class Shown:
    """Prints, and displays in a notebook, the paragraphs and tables that `sections` gives."""

    def sections(self) -> list[str | Grid]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            part.text()
            if isinstance(part, Grid)
            else fill(for_console(part), 100, break_long_words=False, break_on_hyphens=False)
            for part in self.sections()
        )

    def _repr_html_(self) -> str:
        parts = (
            part.html() if isinstance(part, Grid) else f"<p>{escape(part)}</p>"
            for part in self.sections()
        )
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
