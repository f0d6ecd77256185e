"""Splitting text into rows of cells, for the parts of a file that Python looks at itself."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from zipbayes.errors import InputError
from zipbayes.files.source import Text

SPACES = " "  # any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # parsers need one; this control character is in nobody's data

HEAD_LINES = 2_000
_HEAD_BYTES = 250_000

Row = list[str]


def head_lines(data: bytes) -> list[str]:
    """The first lines, on which the layout of the whole file is decided."""
    lines = data[:_HEAD_BYTES].decode(errors="ignore").split("\n")
    if len(data) > _HEAD_BYTES and len(lines) > 2:
        lines.pop()  # it was cut short
    return lines[:HEAD_LINES]


def split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Each row's first line, counted from 0, and its cells without the spaces around them."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            yield start, [cell.strip() for cell in row]
            start = reader.line_num
    except csv.Error:
        return  # an endless cell, as a wrong separator can make; the full parse reports real ones


def check_quotes(text: Text, separator: str) -> None:
    """Refuse a stray quotation mark, which would swallow the rows after it."""
    lines = io.TextIOWrapper(io.BytesIO(text.data), encoding="utf-8")
    row = text.first_row
    try:
        for _ in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            row += 1
    except csv.Error:
        raise InputError(
            f'{text.name}, row {row}: a quotation mark (") is not closed at the end of its cell. '
            "Close it or delete it."
        ) from None


def filled_width(row: Row) -> int:
    """The number of cells, without the empty ones that trailing separators make."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def usual(widths: Iterable[int]) -> int:
    """The commonest width; of two as common, the later, since titles come first."""
    return Counter(reversed(list(widths))).most_common(1)[0][0]


def column(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] if position < len(row) else "" for row in rows]
