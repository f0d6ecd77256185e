"""Telling titles, the header and the first row of data apart."""

import re
import unicodedata
from collections.abc import Sequence

from zipbayes.errors import InputError
from zipbayes.files.records import Row, column, filled_width, usual
from zipbayes.files.spelling import MISSING, counts_up, is_number, is_text, mostly_numbers, number

_TITLE_ROWS = 50
_MISTYPED_VALUE = re.compile(
    r"""[-+<>~≤≥$€£(\[ .,]*\d.*  # 3 or 4, <5
    | .*[ ]-?\d+[.,]\d+          # about 1.5
    | [-–—?]+                    # a dash for a missing value
    | \#[A-Z/0]+[!?]             # a spreadsheet's error""",
    re.DOTALL | re.VERBOSE,
)
_YEAR = re.compile(r"(19|20)\d\d")


def name_key(name: str) -> str:
    """What is left of a column's name when case and spacing are set aside."""
    return re.sub(r"^#|[\s_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def data_width(rows: list[Row]) -> int:
    """How far a row of data usually reaches, judged where the numbers are not missing."""
    filled = [row for row in rows if any(map(is_number, row))] or [row for row in rows if any(row)]
    return usual(map(filled_width, filled[len(filled) // 2 :]))


def find_header(
    rows: list[Row], wanted: Sequence[str], header: bool | None, name: str
) -> tuple[int | None, int]:
    """The position of the header among `rows`, if there is one, and of the first row of data."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    body = [rows[at] for at in filled[len(filled) // 2 :]]
    width = data_width(rows)
    numeric = [at for at in range(max(map(len, body))) if _ends_in_numbers(column(rows, at))]
    first_full = next(at for at in filled if filled_width(rows[at]) >= width)
    top = _below_title_block(rows, filled, width)
    data = next((at for at in filled if at >= top and _is_data(rows[at], numeric)), None)
    if header is False:
        return None, first_full if data is None else min(first_full, data)

    if (named := _row_naming(wanted, rows, filled, width)) is not None:
        return named, named + 1
    if data is None:
        named_row = any(map(is_text, rows[first_full]))
        return (first_full, first_full + 1) if header or named_row else (None, first_full)

    above = [at for at in filled if top <= at < data]
    if (found := _likeliest_header(rows, above, numeric)) is not None:
        if not header and any(map(_MISTYPED_VALUE.fullmatch, _pick(rows[found], numeric))):
            raise _doubt(rows[found], name)
        # Below a phrase, a gap sets a title apart; below a name, it is a missing first value.
        is_phrase = width == 1 and " " in rows[found][0]
        return found, next(at for at in filled if at > found) if is_phrase else found + 1
    below = [row for row in rows[data + 1 :] if any(row)]
    if header or _heads_an_index(rows[data], below):
        return data, data + 1
    if _could_be_names(rows[data], below, numeric):
        raise _doubt(rows[data], name)
    return None, next((at for at in above if _is_missing(rows[at], numeric)), data)


def _ends_in_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell not in MISSING]
    return mostly_numbers(present[len(present) // 2 :])


def _pick(row: Row, positions: list[int]) -> Row:
    return [row[at] for at in positions if at < len(row)]


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = _pick(row, numeric)
    return sum(map(is_number, cells)) > sum(map(is_text, cells))


def _is_missing(row: Row, numeric: list[int]) -> bool:
    """Whether a row without numbers is data, as "a,NA" and "a," are, and not a title."""
    return any(_pick(row, numeric)) or sum(map(bool, row)) > 1 or " " not in "".join(row)


def _below_title_block(rows: list[Row], filled: list[int], width: int) -> int:
    """Where the table starts, below notes such as "Year, 2024" that could pass for data."""
    for at in filled[:_TITLE_ROWS]:
        row = rows[at]
        if filled_width(row) == width > 1 and all(map(is_text, row[:width])):
            return at if at > 0 and not any(rows[at - 1]) else 0
        if not is_text(row[0]):
            break
    return 0


def _row_naming(
    wanted: Sequence[str], rows: list[Row], filled: list[int], width: int
) -> int | None:
    """The first row that holds every name asked for. Small numbers are positions, not names."""
    keys = {name_key(name) for name in wanted if not (name.isdecimal() and int(name) <= width)}
    for at in filled[:_TITLE_ROWS] if keys else ():
        row = rows[at]
        if keys <= set(map(name_key, row)) and width - 1 <= filled_width(row):
            # Titles may mention the name too, but the header is the last to do so before the data.
            following = next((rows[after] for after in filled if after > at), [])
            if not keys <= set(map(name_key, following)):
                return at
        if is_number(row[0] if row else "") and all(not is_text(cell) for cell in row):
            break
    return None


def _likeliest_header(rows: list[Row], above: list[int], numeric: list[int]) -> int | None:
    """The fullest row of text over the numbers. What lies below it must pass as data."""
    best = None
    for at in above:
        row = rows[at]
        named = any(map(is_text, _pick(row, numeric)))
        # R leaves out the name of its row names, which moves every name one place left.
        shifted = len(row) == max(numeric) and all(map(is_text, row))
        if not (named or shifted):
            continue
        if best is None or _is_title(rows[best], row, apart=not any(rows[at - 1])):
            best = at
    return best


def _is_title(upper: Row, lower: Row, *, apart: bool) -> bool:
    """Whether `upper` is a title over the header, and not the header over a faulty first row."""
    above, below = ([cell for cell in row if cell] for row in (upper, lower))
    if any(map(_MISTYPED_VALUE.fullmatch, below)):
        return len(below) > len(above)
    phrase = len(above) == 1 and (" " in above[0] or above[0].startswith("#"))
    return len(below) > len(above) or phrase or apart


def _heads_an_index(row: Row, below: list[Row]) -> bool:
    """Whether this is the ",0" that pandas writes over an index and unnamed columns."""
    labels = [str(at) for at in range(len(row) - 1)]
    return len(row) > 1 and row == ["", *labels] and counts_up(column(below, 0))


def _could_be_names(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """Whether a first row of numbers is unlike the rest: years, or pandas' 0, 1, 2."""
    cells = _pick(row, numeric)
    rest = [cell for other in below for cell in _pick(other, numeric) if cell not in MISSING]
    if len(rest) < 3:
        return False
    if cells == [str(at) for at in range(len(cells))]:
        return all(not (number(cell, ".") or 0.0).is_integer() for cell in rest)
    values = (number(cell, ".") or number(cell, ",") or 0.0 for cell in rest)
    return all(map(_YEAR.fullmatch, cells)) and all(abs(value) < 1000 for value in values)


def _doubt(row: Row, name: str) -> InputError:
    shown = ", ".join(cell for cell in row[:8] if cell)[:80]
    return InputError(
        f"{name} starts with {shown!r}, which could be column names or data. "
        "Add --header if it is names, or --no-header if it is data."
    )
