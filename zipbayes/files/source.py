"""From a path or standard input to delimited UTF-8 text, within the size limits."""

import codecs
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files import workbook
from zipbayes.files.archive import check_size, unpacked
from zipbayes.files.typed import TypedFile, read_typed, refuse_other_programs

Source = str | os.PathLike[str]

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FENCE = re.compile(rb"(?m)^ *(?:```|~~~)[`~]*\w* *$")  # around a table copied from Markdown
_TOP = 1000  # bytes, within which a fence must open
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Text:
    """A file's content as UTF-8 with Unix line ends; bytes, because pandas parses bytes."""

    name: str
    data: bytes
    separator: str | None = None  # when the file itself says which
    first_row: int = 1


def load(source: Source, sheet: str | int | None, *, as_typed: bool = False) -> Text:
    """Any file as text. `as_typed` spells a sheet's numbers for people to read."""
    content = load_content(source, sheet, as_typed=as_typed)
    if isinstance(content, TypedFile):
        return Text(content.name, content.frame.to_csv(index=False).encode(), ",", first_row=0)
    return content


def load_content(
    source: Source, sheet: str | int | None, *, as_typed: bool = False
) -> Text | TypedFile:
    """A text file or a sheet as text, and a file with typed columns as its table."""
    name = "standard input" if str(source) == "-" else Path(source).name
    data = unpacked(_read(source, name), name)
    if data.startswith(workbook.SIGNATURES):
        return Text(name, workbook.tab_separated(data, name, sheet, as_typed=as_typed), "\t")
    if sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if typed := read_typed(data, name):
        return typed
    refuse_other_programs(data, name)
    data = _to_utf8(data, name)
    if b"\r" in data:
        # Python's csv module, used carelessly on Windows, doubles the carriage return.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"```" in data[:_TOP] or b"~~~" in data[:_TOP]:
        data = _FENCE.sub(b"", data)
    if declared := _SEPARATOR_LINE.match(data):
        return Text(name, data[declared.end() :], declared[1].decode(), first_row=2)
    return Text(name, data)


def _read(source: Source, name: str) -> bytes:
    if str(source) == "-":
        data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    else:
        path = Path(source)
        try:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a data file inside it.")
            check_size(path.stat().st_size, name)
            with path.open("rb") as file:
                data = file.read(limits.FILE_BYTES + 1)  # a pipe has no size to check first
        except FileNotFoundError:
            raise InputError(f"There is no file {path}. Check its name and folder.") from None
        except OSError as error:
            raise InputError(
                f"Cannot read {path}: {error.strerror}. Check its name and permissions."
            ) from None
    check_size(len(data), name)
    return data


def _to_utf8(data: bytes, name: str) -> bytes:
    # Scores made for prose misjudge tables (°C loses to Â°C), so our order decides, not they.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is not None and match.encoding != "utf_8":
        data = str(match).encode()
    if match is None or b"\0" in data:
        raise InputError(
            f"{name} is a binary file, or text in an encoding that cannot be read. "
            "Save the data as CSV (UTF-8) or .xlsx."
        )
    return data.removeprefix(codecs.BOM_UTF8)
