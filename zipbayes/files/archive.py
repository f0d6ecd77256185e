"""Unpacking a gzip file or a ZIP that holds one table, within the size limit."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath

from zipbayes import limits
from zipbayes.display import listing
from zipbayes.errors import InputError

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # .xlsx and .ods files are ZIPs too
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".dta", ".parquet"}


def unpacked(data: bytes, name: str) -> bytes:
    """The content of an archive. Any other file is returned as it is."""
    try:
        if data.startswith(_ZIP):
            data = _unzip(data, name)
        return _gunzip(data, name) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile):
        raise InputError(f"{name} is damaged or cut short. Copy or compress it again.") from None
    except RuntimeError:
        raise InputError(
            f"{name} is locked by a password, or compressed in an unusual way. Unpack it first."
        ) from None


def check_size(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{name} is larger than the limit of {limits.FILE_BYTES:,} bytes. Keep only the "
            "columns you need, or tally repeated values and use --freq."
        )


def _gunzip(data: bytes, name: str) -> bytes:
    with gzip.open(io.BytesIO(data)) as file:
        # Seeking unpacks without keeping anything, so measuring costs no memory.
        size = file.seek(limits.FILE_BYTES + 1)
        check_size(size, f"{name}, unpacked,")
        file.seek(0)
        return file.read(size)


def _unzip(data: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return data
        files = [file for file in archive.infolist() if not (file.is_dir() or _is_clutter(file))]
        tables = [file for file in files if _path(file).suffix.lower() in _TABLE_SUFFIXES] or files
        if len(tables) != 1:
            held = listing(repr(file.filename) for file in tables) or "no table"
            raise InputError(f"{name} holds {held}. Unpack it, and name the one file to read.")
        size = tables[0].file_size
        check_size(size, f"{name}, unpacked,")
        with archive.open(tables[0]) as file:
            return file.read(size)


def _path(file: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(file.filename)


def _is_clutter(file: zipfile.ZipInfo) -> bool:
    """macOS adds hidden files to an archive, and Excel leaves a lock file beside a workbook."""
    return _path(file).name.startswith((".", "~$")) or _path(file).stem.lower() == "readme"
