"""Files of draws: tables, CmdStan's CSV, CODA's index and chain files, and ArviZ's netCDF."""

import glob
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from zipbayes.auditing.draws.arrays import arviz_table
from zipbayes.errors import InputError
from zipbayes.files.body import read_body
from zipbayes.files.columns import decimal_mark, holds_text
from zipbayes.files.source import Source, Text, load
from zipbayes.files.table import find_table

_HDF5 = b"\x89HDF\r\n\x1a\n"  # how a netCDF-4 file starts
_WARM_UP_END = b"\n# Adaptation terminated"  # CmdStan writes it between warm-up and sampling
# Each line has a name, and the first and the last line of its values in a chain's file.
_CODA_INDEX = re.compile(rb"\S+[ \t]+1[ \t]+\d+\s*(?:\n\S+[ \t]+\d+[ \t]+\d+[ \t]*)*+\s*")


def read_tables(sources: Sequence[Source]) -> list[pd.DataFrame]:
    """A table for each file that holds draws. A source may be a pattern, such as `out_*.csv`."""
    paths = [path for source in sources for path in _matches(source)]
    if all(map(_is_netcdf, paths)):
        return [_netcdf(path) for path in paths]
    texts = {path: load(path, None) for path in paths}
    for path, index in texts.items():
        if _CODA_INDEX.fullmatch(index.data):
            chains = [text for text in texts.values() if text is not index]
            return [_coda(index, chain) for chain in chains or _chains_beside(path)]
    return [_delimited(text) for text in texts.values()]


def _matches(source: Source) -> list[Path]:
    found = [] if Path(source).exists() else glob.glob(os.fspath(source))  # noqa: PTH207
    return sorted(map(Path, found)) or [Path(source)]


def _is_netcdf(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(_HDF5)) == _HDF5


def _netcdf(path: Path) -> pd.DataFrame:
    import xarray as xr

    try:
        tree = xr.open_datatree(path, engine="h5netcdf")
    except (OSError, ValueError):
        raise InputError(f"{path.name} is damaged, or is not ArviZ's. Save it again.") from None
    with tree:
        return arviz_table(tree)


def _delimited(text: Text) -> pd.DataFrame:
    table = find_table(text, (), None, None)
    textual = [at for at in table.used if holds_text(table, at)]
    numeric = [at for at in table.used if at not in textual]
    frame = read_body(table, numeric, textual, decimal_mark(table, numeric))[table.used]
    frame.columns = pd.Index([table.labels[at] for at in table.used])
    if (end := text.data.find(_WARM_UP_END)) >= 0:
        return frame[frame.index > text.first_row + text.data.count(b"\n", 0, end)]
    return frame


def _chains_beside(index: Path) -> list[Text]:
    """JAGS writes CODAindex.txt and CODAchain1.txt, WinBUGS coda1.txt, and older ones a.out."""
    stem = re.escape(re.sub(r"(?i)index$", "", index.stem))
    named = re.compile(rf"(?i){stem}(?:(?:chain)?\d+\.txt|\d*\.out)")
    paths = sorted(path for path in index.parent.iterdir() if named.fullmatch(path.name))
    if not paths:
        raise InputError(f"{index.name} is a CODA index. Name its chains' files too.")
    return [load(path, None) for path in paths]


def _coda(index: Text, chain: Text) -> pd.DataFrame:
    """A chain's file has an iteration and a value on each line, one parameter after another."""
    entries = [line.split() for line in index.data.decode().splitlines() if line.strip()]
    misfit = InputError(f"{chain.name} is not a whole CODA chain for {index.name}. Check both.")
    try:
        lines = pd.read_csv(io.BytesIO(chain.data), sep=r"\s+", header=None, dtype=float)
    except ValueError:
        raise misfit from None
    if lines.shape[1] != 2 or len(lines) < max(int(last) for *_, last in entries):
        raise misfit
    values = lines.set_index(0)[1]
    columns = {name: values.iloc[int(first) - 1 : int(last)] for name, first, last in entries}
    if not all(column.index.is_unique for column in columns.values()):
        raise misfit
    return pd.DataFrame(columns).reset_index(drop=True)
