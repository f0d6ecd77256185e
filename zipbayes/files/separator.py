"""Deciding what separates the cells of a row."""

import re
from statistics import median_high

from zipbayes.errors import InputError
from zipbayes.files.records import NO_SEPARATOR, SPACES, Row, column, split, usual
from zipbayes.files.spelling import counts_up, is_number

# A tie goes to the earlier one, since commas also occur inside numbers and text.
_DELIMITERS = ("\t", ";", "|", ",")
_LINES_COMPARED = 200


def observation_separator(lines: list[str], name: str, decimal: str | None) -> str:
    """The separator that splits most lines, and sets the most numbers apart."""
    filled = [line for line in lines if line.strip()][:_LINES_COMPARED]
    tables = {mark: _rows(filled, mark) for mark in _DELIMITERS}
    candidates = [mark for mark, rows in tables.items() if _splits_most(rows) or _has_notes(rows)]
    best = max(candidates, key=lambda mark: _numbers_per_row(tables[mark]), default=None)
    spaced = _rows(filled, SPACES)
    if best == "," and _commas_are_in_numbers(lines, name, decimal):
        best = None
    if best is not None and (_numbers_per_row(tables[best]) or not _is_aligned(spaced)):
        return best
    return SPACES if _splits_most(spaced) and _numbers_per_row(spaced) else NO_SEPARATOR


def text_separator(lines: list[str]) -> str:
    """The separator that gives the most rows the same number of cells, for tables of free text."""

    def agreement(mark: str) -> tuple[int, int]:
        widths = [len(row) for row in _rows(lines, mark) if any(row)] or [1]
        width = usual(widths)
        return (widths.count(width), width) if width > 1 else (0, 0)

    def splits_first_row(mark: str) -> bool:
        return len(next((row for row in _rows(lines, mark) if any(row)), [])) > 1

    return max(
        (NO_SEPARATOR, *_DELIMITERS), key=lambda mark: (agreement(mark)[0], splits_first_row(mark))
    )


def _rows(lines: list[str], separator: str) -> list[Row]:
    return [row for _, row in split(lines, separator)]


def _splits_most(rows: list[Row]) -> bool:
    """Whether most rows have several cells; titles above or notes below may not."""
    later = rows[len(rows) // 2 :]
    return any(2 * sum(len(row) > 1 for row in part) > len(part) for part in (rows, later))


def _has_notes(rows: list[Row]) -> bool:
    """Whether only the header and a few rows reach a second column, as in "12,late"."""
    noted = (len(row) > 1 and is_number(row[0]) and not is_number(row[1]) for row in rows[1:])
    return any(noted) and len(rows[0]) > 1


def _numbers_per_row(rows: list[Row]) -> int:
    counts = [sum(map(is_number, row)) for row in rows if len(row) > 1]
    counts = [count for count in counts if count]
    return median_high(counts) if counts else 0


def _is_aligned(rows: list[Row]) -> bool:
    return len({len(row) for row in rows}) == 1 and _numbers_per_row(rows) > 0


def _commas_are_in_numbers(lines: list[str], name: str, decimal: str | None) -> bool:
    """Whether a line such as 1,29 is one number and not two."""
    words = [[w.strip('"') for w in line.split() if "," in w] for line in lines]
    numbers = [sum(map(is_number, line)) for line in words]
    if 2 * sum(numbers) < sum(map(len, words)) or not any(numbers):
        return False
    if decimal == ",":
        return True
    first = next(at for at, count in enumerate(numbers) if count)
    above = [line for line in lines[:first] if line.strip()]
    rows = [row for row in _rows(lines[first:], ",") if any(row)]
    if above and "," in above[-1]:
        return False  # the header has commas too
    if len(rows) > 3 and counts_up(column(rows, 0)):
        return False  # "1,12", "2,3", "3,5" are numbered rows
    if max(numbers) > 1 or len({len(row) for row in rows}) > 1:
        return True  # several to a line between spaces, or lines with no comma
    if first and lines[first - 1].strip():
        return True  # a header without commas
    if any(re.search(r",0\d", word) for line in words for word in line):
        return True  # no whole number starts with 0
    if decimal is None and all(" " in row[0] or " " in row[-1] for row in rows):
        raise InputError(
            f"{name}: in {lines[first].strip()[:60]!r} the comma could be a decimal mark or "
            "separate two columns. Add --decimal , for a decimal mark, or --decimal . for columns."
        )
    return False
