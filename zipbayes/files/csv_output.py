"""Writing CSV that a spreadsheet can open without running anything."""

import os
import re
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

import pandas as pd

_ROWS_PER_BLOCK = 100_000
_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\n]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def write_csv(frame: pd.DataFrame, destination: str | os.PathLike[str] | TextIO) -> None:
    """Write UTF-8 CSV without the index. Text that would be a formula gets a leading apostrophe."""
    safe = frame.rename(columns=_defused)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_defused))
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark. Plain ASCII needs none.
    texts = [safe.columns, *(cells for _, cells in safe.items() if cells.dtype.kind not in "iufb")]
    is_ascii = all(str(cell).isascii() for cells in texts for cell in cells.unique())
    with (
        Path(destination).open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="")
        if isinstance(destination, str | os.PathLike)
        else nullcontext(destination)
    ) as stream:
        safe.iloc[:0].to_csv(stream, index=False, lineterminator="\n")
        for start in range(0, len(safe), _ROWS_PER_BLOCK):
            stream.write(_lines(safe.iloc[start : start + _ROWS_PER_BLOCK]))


def _lines(block: pd.DataFrame) -> str:
    if any(dtype.kind not in "iuf" for dtype in block.dtypes) or block.isna().any(axis=None):
        return block.to_csv(index=False, header=False, lineterminator="\n")
    # Numbers need no quoting, and joining them takes half the time of to_csv.
    columns = [map(repr, cells.tolist()) for _, cells in block.items()]
    return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _defused(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # Not every Python quotes a lone carriage return, which would start a row in a spreadsheet.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
