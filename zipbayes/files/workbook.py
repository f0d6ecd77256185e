"""One sheet of a workbook as tab-separated text, so that one reader serves both kinds of file."""

import csv
import io
import re
import zipfile
import zlib
from typing import Any

from zipbayes import limits
from zipbayes.errors import InputError, unknown
from zipbayes.files.spelling import is_number

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls

_LAST_CELL = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def tab_separated(data: bytes, name: str, sheet: str | int | None, *, as_typed: bool) -> bytes:
    """The cells from A1 on, so that rows and columns keep their numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(_ZIP):
            _check_size(data, name)
        chosen = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), name, sheet)
        rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise InputError(
            f"{name} is not a readable workbook: it is damaged, locked by a password, or another "
            "kind of binary file. Save the data as CSV or .xlsx."
        ) from None
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([_spell(cell, as_typed) for cell in row] for row in rows)
    return text.getvalue().encode()


def _check_size(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{name}, unpacked, is larger than the limit of {limits.WORKBOOK_BYTES:,} bytes "
                "for a workbook. Save the sheet as CSV."
            )
        for path in archive.namelist():
            with archive.open(path) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last is None:
                continue
            width = _column_number(last[1].decode())
            if width * int(last[2]) > limits.WORKBOOK_CELLS:
                raise InputError(
                    f"A sheet of {name} reaches cell {(last[1] + last[2]).decode()}, past the "
                    f"limit of {limits.WORKBOOK_CELLS:,} cells. Copy the data to a new workbook, "
                    "or save it as CSV."
                )


def _column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _choose_sheet(book: Any, name: str, sheet: str | int | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if sheet is not None:
        asked = str(sheet).strip()
        for title in book.sheet_names:
            if title.strip().casefold() == asked.casefold():
                return book.get_sheet_by_name(title, load_merged_cells=False)
        if asked.isdecimal() and 1 <= int(asked) <= len(book.sheet_names):
            return book.get_sheet_by_index(int(asked) - 1, load_merged_cells=False)
        raise unknown("sheet", asked, book.sheet_names)
    shown = (
        book.get_sheet_by_name(entry.name, load_merged_cells=False)
        for entry in book.sheets_metadata
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
    )
    filled = [candidate for candidate in shown if candidate.height]
    if not filled:
        raise InputError(f"{name} is empty. Check that the data were saved.")
    if len(filled) > 1:
        if len(numeric := [candidate for candidate in filled if _has_numbers(candidate)]) == 1:
            return numeric[0]  # the others are notes
        titles = ", ".join(repr(candidate.name) for candidate in filled)
        raise InputError(f"{name} has several sheets: {titles}. Choose one with --sheet.")
    return filled[0]


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(str(cell)) for row in sheet.iter_rows() for cell in row)


def _spell(cell: object, as_typed: bool) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, float):
        return str(cell)
    spelling = repr(cell).removesuffix(".0")
    if as_typed or "." not in spelling:
        return spelling
    # 1.234 becomes 1234e-3, which is the same number whatever decimal mark the text cells use.
    digits, _, exponent = spelling.partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
