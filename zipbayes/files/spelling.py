"""How one cell spells a number or a missing value."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

# "Na" is sodium and "None" is a treatment, so neither is here.
MISSING = frozenset(
    {"", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"}
)

_PLAIN_SIGNS = str.maketrans("−–\u00a0\u202f\u2009’０１２３４５６７８９．－", "--   '0123456789.-")


def _grammar(decimal: str, grouping: str) -> re.Pattern[str]:
    mark = re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{grouping} '])\d{{3}}(?:(?P=group)\d{{3}})*"
    # "12." is a number, but "12," is one item of a list.
    plain = r"(?:\d+(?:\.\d*)?|\.\d+)" if decimal == "." else r"(?:\d+(?:,\d+)?|,\d+)"
    plain += r"(?:e[+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{plain}|{grouped}(?:{mark}\d+)?|inf|infinity)", re.I | re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+(?: ?[%$€£¥]| [^\W\d]{1,4})")


def number(cell: str, decimal: str) -> float | None:
    """The cell's value when `decimal` is the decimal mark, or None if it is then no number."""
    cell = cell.strip() if cell.isascii() else cell.strip().translate(_PLAIN_SIGNS)
    match = _GRAMMARS[decimal].fullmatch(cell)
    if match is None:
        return None
    if match["group"]:
        cell = cell.replace(match["group"], "")
    return float(cell.replace(decimal, "."))


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def is_ambiguous(cell: str) -> bool:
    """Whether the value depends on the decimal mark, as that of 1,234 does."""
    point, comma = number(cell, "."), number(cell, ",")
    return point is not None and comma is not None and point != comma


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether a column is meant as numbers. $5 and 5 kg count, to be refused, not passed over."""
    votes = [is_number(c) or bool(_WITH_UNIT.fullmatch(c)) for c in cells if c not in MISSING]
    return any(votes) and 2 * sum(votes) >= len(votes)


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that can be read in only one way."""
    lead = sum((number(c, ".") is not None) - (number(c, ",") is not None) for c in cells)
    return None if lead == 0 else "." if lead > 0 else ","


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells run like row numbers: 1, 2, 3, …"""
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    return all(float(after) == float(before) + 1 for before, after in pairwise(cells))
