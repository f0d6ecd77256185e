"""A table of what students typed, from a file or a DataFrame."""

import os
from typing import Any

import pandas as pd

from zipbayes.errors import InputError
from zipbayes.files import read_cells
from zipbayes.homework.typed.numbers import as_text

TITLE_ROWS = 20  # the most that may come before a header
Rows = list[tuple[int, list[str]]]  # each with its number in the file


def text_rows(source: Any, sheet: str | int | None = None) -> Rows:
    """Every row as text, the header included."""
    if isinstance(source, str | os.PathLike):
        frame = read_cells(source, sheet=sheet)
        rows = zip(frame.index, frame.to_numpy().tolist(), strict=True)
        return [(number, [cell.strip() for cell in row]) for number, row in rows]
    try:
        frame = pd.DataFrame(source)
    except (ValueError, TypeError):
        raise InputError("The table must be a file, a DataFrame or a list of rows.") from None
    table = [frame.columns, *frame.itertuples(index=False)]
    return [(number, list(map(as_text, row))) for number, row in enumerate(table, 1)]
