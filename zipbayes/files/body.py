"""Parsing a table's rows. pandas reads the numbers; Python sees only the cells it gives up on."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files.records import NO_SEPARATOR, SPACES, check_quotes, split
from zipbayes.files.spelling import MISSING, is_ambiguous, is_number, number
from zipbayes.files.table import Table

_CELLS_PER_CHUNK = 1_000_000
_TAIL_LINES, _TAIL_BYTES = 5, 5_000  # where a row of totals is looked for
# From pandas 3.1 the default parser rounds as float() does, and this option is deprecated.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_CENSORED = re.compile(r"(?:[<>≤≥]=? ?-?[\d.,]+|\d+ ?\+|<\s*LO[DQ]|n\.?d\.?|BDL)", re.I)
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|summe|gesamt|suma):?", re.I)


def read_body(
    table: Table, numeric: Sequence[int], textual: Sequence[int], decimal: str | None
) -> pd.DataFrame:
    """The chosen columns, labelled by position and indexed by row number."""
    data = table.text.data
    end = len(data.rstrip(b" \t\n" + table.separator.encode()))
    _check_no_summary(table, end)
    one_column = len(table.used) == 1
    # Telling an empty cell from NA is slow, so it is done only where rows may be empty or short.
    has_gaps = not one_column and (table.separator == SPACES or _has_empty_rows(table, end))
    parts, rows = [], 0
    for chunk in _chunks(table, numeric, textual, decimal, MISSING - {""} if has_gaps else MISSING):
        chunk.index += table.first_row
        rows += len(chunk)
        if has_gaps:
            chunk = _without_empty_rows(chunk, [*numeric, *textual][0])
        _check_widths(table, chunk)
        part = {at: _numbers(chunk[at], table, at, decimal) for at in numeric}
        part |= {at: _texts(chunk[at]) for at in textual}
        parts.append(pd.DataFrame(part, index=chunk.index, copy=False))
    unended = 0 if data.endswith(b"\n") else 1  # a last line that has no line end
    if rows < data.count(b"\n", table.offset) + unended:  # some cell spans lines
        check_quotes(table.text, table.separator)

    frame = pd.concat(parts)
    if not has_gaps:
        trailing_blank_lines = data.count(b"\n", end) + unended - 1
        frame = frame.iloc[: rows - trailing_blank_lines]
    if one_column and (comments := [row for row in table.comment_rows if row >= table.first_row]):
        frame = frame.drop(comments, errors="ignore")
    if len(frame) and frame.index[-1] - frame.index[0] == len(frame) - 1:
        frame.index = pd.RangeIndex(frame.index[0], frame.index[-1] + 1)
    return frame


def _has_empty_rows(table: Table, end: int) -> bool:
    empty = re.compile(rb'\n[ \t"%b]*+(?:\n|\Z)' % re.escape(table.separator.encode()))
    return empty.search(table.text.data, max(table.offset - 1, 0), end) is not None


def _chunks(
    table: Table,
    numeric: Sequence[int],
    textual: Sequence[int],
    decimal: str | None,
    missing: frozenset[str],
) -> Iterator[pd.DataFrame]:
    # A spare column catches what overflows a row, which pandas would sometimes drop in silence.
    width = max(len(table.labels), *map(len, table.head)) + 1
    # One byte tells whether a cell is empty, which is all that matters in the other columns.
    kinds = {at: "str" if at in textual else "S1" for at in range(width) if at not in numeric}
    # Older versions of pandas let the first row of each chunk be too wide, so they get one chunk.
    chunk_rows = _CELLS_PER_CHUNK // width + 1 if _PANDAS >= (3, 1) else limits.FILE_ROWS
    stream = io.BytesIO(table.text.data)
    stream.seek(table.offset)
    try:
        with pd.read_csv(
            stream,
            sep=r"\s+" if table.separator == SPACES else table.separator,
            header=None,
            names=range(width),
            index_col=False,
            dtype=kinds,
            decimal=decimal or ".",
            keep_default_na=False,
            na_values={at: list(missing) for at in numeric},
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=chunk_rows,
            low_memory=False,
            **_EXACT,
        ) as reader:
            yield from reader
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(table, table.first_row + int(line[1]) - 1) from None
        check_quotes(table.text, table.separator)
        raise InputError(f"Cannot read {table.text.name} as a table. Save it as CSV.") from error


def _is_empty(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "S":
        return cells.to_numpy() == b""
    return cells.isin(["", b""]).to_numpy()  # pandas 2 holds bytes as objects


def _without_empty_rows(chunk: pd.DataFrame, first: int) -> pd.DataFrame:
    empty = _is_empty(chunk[first])
    for at in chunk.columns:
        if not empty.any():
            return chunk
        empty = empty & _is_empty(chunk[at])
    return chunk[~empty]


def _check_widths(table: Table, chunk: pd.DataFrame) -> None:
    width = len(table.labels)
    beyond = np.logical_or.reduce([~_is_empty(chunk[at]) for at in chunk.columns[width:]])
    if beyond.any():
        raise _too_wide(table, chunk.index[beyond.argmax()])
    if table.separator == SPACES and (short := _is_empty(chunk[width - 1])).any():
        raise InputError(
            f"{table.text.name}, row {chunk.index[short.argmax()]} has fewer than {width} cells, "
            "and spaces do not show which is missing. Write NA in its place, or use commas."
        )


def _too_wide(table: Table, row: int) -> InputError:
    return InputError(
        f"{table.text.name}, row {row} has more cells than the table's {len(table.labels)} "
        "column(s). Give every column a name, and put quotes around a cell that contains the "
        "separator, such as a number with a decimal comma."
    )


def _check_no_summary(table: Table, end: int) -> None:
    """Refuse a closing row of totals, which would pass for one more observation."""
    data = table.text.data
    tail = (
        data[max(table.offset, end - _TAIL_BYTES) : end]
        .decode(errors="ignore")
        .split("\n")[-_TAIL_LINES:]
    )
    for line, row in split(tail, table.separator):
        label = next((cell for cell in row if cell), "")
        # A label that recurs is a category, as "average" is between "good" and "poor".
        if _SUMMARY.fullmatch(label) and data.count(label.encode(), table.offset) == 1:
            at = table.first_row + data.count(b"\n", table.offset, end) - (len(tail) - 1 - line)
            raise InputError(
                f"{table.text.name}, row {at}: {label!r} looks like a summary of the rows above, "
                "not an observation. Delete the row, or change its label if it is one."
            )


def _texts(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    return cells.mask(cells.isin(MISSING))


def _numbers(cells: pd.Series, table: Table, position: int, decimal: str | None) -> np.ndarray:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=float)
    mark = decimal or "."
    cells = _texts(cells.astype("str"))
    plain = cells.str.fullmatch(rf"-?[0-9]+(?:[{mark}][0-9]+)?").to_numpy(dtype=bool)
    values = np.full(len(cells), np.nan)
    values[plain] = cells[plain].str.replace(",", ".").astype(float)
    unusual = ~plain & cells.notna().to_numpy()
    known = {}
    for row, cell in cells[unusual].drop_duplicates().items():
        known[cell] = number(cell, mark)
        either_mark = decimal is None and "," in cell and is_ambiguous(cell)
        maybe_two = table.separator == NO_SEPARATOR and " " in cell  # 3 500
        if known[cell] is None or either_mark or maybe_two:
            raise _unreadable(table, position, row, cell, mark)
    values[unusual] = cells[unusual].map(known)
    return values


def _unreadable(table: Table, position: int, row: Any, cell: str, mark: str) -> InputError:
    shown = cell if len(cell) < 60 else cell[:60] + "…"
    where = f"{table.text.name}, row {row}, column {table.labels[position] or position + 1!r}"
    if is_ambiguous(cell):
        return InputError(
            f"{where}: the comma in {shown!r} could mark decimals or thousands. "
            "Add --decimal , if it marks decimals, or --decimal . if it marks thousands."
        )
    if number(cell, mark) is None and is_number(cell):
        return InputError(
            f"{where}: {shown!r} does not use the decimal mark {mark!r} that the column is read "
            "with. Use one mark throughout, and name it with --decimal."
        )
    if _CENSORED.fullmatch(cell):
        return InputError(
            f"{where}: {shown!r} is not a number but a limit, and zipbayes does not fit censored "
            "values. Leaving such rows out, or putting the limit in their place, biases the fit. "
            "Use the measured values, or a program for censored data."
        )
    remedy = "Correct it, or write NA if it is missing."
    if table.separator == NO_SEPARATOR and all(map(is_number, re.split(r"[,;\s]+", cell))):
        remedy = "Put each number on a line of its own, without spaces in it."
    elif row == table.first_row:
        remedy += " If the row is a title or gives units, delete it."
    return InputError(f"{where}: {shown!r} is not a number. {remedy}")
