"""Reading a table of free text, such as a quiz's answers, cell by cell as it was typed."""

import csv
import re
from collections.abc import Iterator

import pandas as pd

from zipbayes.errors import InputError
from zipbayes.files.records import Row, filled_width, head_lines
from zipbayes.files.separator import text_separator
from zipbayes.files.source import Source, load

# The rule under a Markdown table's header.
_RULE = re.compile(rb"(?m)^ *\|? *:?-{3,}:? *(?:\| *:?-+:? *)+\|? *$")


def read_cells(source: Source, *, sheet: str | int | None = None) -> pd.DataFrame:
    """Every cell as it was typed, header included, in columns "column 1", …, without empty rows."""
    text = load(source, sheet, as_typed=True)
    data = text.data if text.separator else _RULE.sub(b"", text.data)
    separator = text.separator or text_separator(head_lines(data))
    records = enumerate(_records(data.decode(), separator), text.first_row)
    rows = {at: row for at, row in records if "".join(row).strip()}
    if not rows:
        raise InputError(f"{text.name} is empty. Check that the data were saved.")
    width = max(map(filled_width, rows.values()))
    frame = pd.DataFrame(
        [row[:width] + [""] * (width - len(row)) for row in rows.values()],
        index=pd.Index(list(rows), name="row"),
        columns=[f"column {at + 1}" for at in range(width)],
        dtype="str",
    )
    frame.attrs["source"] = text.name
    return frame


def _records(content: str, separator: str) -> Iterator[Row]:
    """CSV records. A stray quotation mark stays in its cell, and takes no other row with it."""
    padded = f'{separator} "' in content and not content.lstrip().startswith('"')  # a, "b, c"
    lines = content.split("\n")
    at = header_width = 0
    while at < len(lines):
        following = (lines[line] + "\n" for line in range(at, len(lines)))
        reader = csv.reader(following, delimiter=separator, skipinitialspace=padded, strict=True)
        try:
            row = next(reader)
            spanned = lines[at : at + reader.line_num]
            stray = len(spanned) > 1 and _are_rows(spanned, separator, header_width)
        except csv.Error:
            stray = True
        if stray:
            row = _cells_of_line(lines[at], separator)
        at += 1 if stray else reader.line_num
        header_width = header_width or len(row)
        yield row


def _cells_of_line(line: str, separator: str) -> Row:
    """A cell is quoted only if its quotation marks open and close it."""
    mark = re.escape(separator)
    cell = re.compile(rf' *"((?:[^"]|"")*+)" *{mark}|([^{mark}]*){mark}')
    return [quoted.replace('""', '"') or plain for quoted, plain in cell.findall(line + separator)]


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether each line is a whole row, and not part of a cell of prose with commas in it."""
    rows = [_cells_of_line(line, separator) for line in lines if line.strip()]
    is_prose = all(cell.startswith(" ") for cell in rows[-1][1:]) and not rows[0][-1].startswith(
        " "
    )
    return all(len(row) == width for row in rows) and not is_prose
