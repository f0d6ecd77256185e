"""Files whose columns have names and types, so that nothing about them need be inferred."""

import io
import re
import struct
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files.archive import check_size

# Before Stata 13, a file starts with its format's number, its byte order and a 1.
_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
_PARQUET = b"PAR1"
# What is not read: the program, its first bytes, its suffixes, and how to get a CSV file from it.
_OTHER_PROGRAMS = (
    ("an R", rb"RD[XAB][23]\n|X\n\0\0\0", (".rds", ".rda", ".rdata"), "write.csv(table, 'a.csv')"),
    ("an SPSS", rb"\$FL[23]", (".sav", ".zsav", ".por"), "File > Save As"),
    ("a SAS", rb"HEADER RECORD\*{7}", (".sas7bdat", ".xpt"), "PROC EXPORT"),
)


@dataclass(frozen=True)
class TypedFile:
    name: str
    frame: pd.DataFrame  # with rows numbered from 1
    labelled: Mapping[str, pd.Series] = field(default_factory=dict)  # codes, as their labels

    def variable(self, position: int) -> pd.Series:
        """A column as a formula reads it: as categories, if every value has a label."""
        return self.labelled.get(self.frame.columns[position], self.frame.iloc[:, position])


def read_typed(data: bytes, name: str) -> TypedFile | None:
    """A Stata or Parquet file's table, or None for any other file."""
    if _STATA.match(data):
        program, read = "Stata", _stata
    elif data.startswith(_PARQUET):
        program, read = "Parquet", _parquet
    else:
        return None
    try:
        typed = read(data, name)
    except InputError:
        raise
    except (ValueError, OSError, LookupError, NotImplementedError, StopIteration, struct.error):
        raise InputError(
            f"{name} is a {program} file, but damaged, empty or cut short. Save it again."
        ) from None
    if typed.frame.empty:
        raise InputError(f"{name} is empty. Check that the data were saved.")
    return typed


def refuse_other_programs(data: bytes, name: str) -> None:
    for program, signature, suffixes, remedy in _OTHER_PROGRAMS:
        if re.match(signature, data) or (Path(name).suffix.lower() in suffixes and b"\0" in data):
            raise InputError(
                f"{name} is {program} data file, which zipbayes does not read. Save the table as "
                f"CSV, with {remedy}."
            )


def _stata(data: bytes, name: str) -> TypedFile:
    with pd.read_stata(io.BytesIO(data), iterator=True) as reader:
        frame = _numbered(reader.read(convert_categoricals=False))
        # Only this private list tells which set of labels a column uses.
        label_sets = dict(zip(frame.columns, reader._lbllist, strict=True))
        value_labels = reader.value_labels()
    labelled = {}
    for column, label_set in label_sets.items():
        labels = dict(sorted(value_labels.get(label_set, {}).items()))
        if labels and frame[column].dropna().isin(labels).all():
            uses = Counter(labels.values())  # two codes with one label are still two levels
            labels = {code: f"{x} ({code})" if uses[x] > 1 else x for code, x in labels.items()}
            # In the order of the codes, so that the baseline is Stata's.
            order = pd.CategoricalDtype(list(labels.values()))
            labelled[column] = frame[column].map(labels).astype(order)
    return TypedFile(name, frame, labelled)


def _parquet(data: bytes, name: str) -> TypedFile:
    import pyarrow as pa
    from pyarrow.parquet import read_metadata, read_table

    about = read_metadata(io.BytesIO(data))
    if about.num_rows > limits.FILE_ROWS:
        raise InputError(f"{name} has more than the limit of {limits.FILE_ROWS:,} rows.")
    check_size(about.num_rows * about.num_columns * 8, f"{name}, unpacked,")  # 8 bytes a number
    # Beside a missing cell, integers would otherwise become floats, which merge long identifiers.
    exact_types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    table = read_table(io.BytesIO(data))
    has_gaps = any(column.null_count for column in table.columns if column.type in exact_types)
    frame = table.to_pandas(types_mapper=exact_types.get if has_gaps else None)
    named_index = [level for level in frame.index.names if level and level not in frame]
    return TypedFile(name, _numbered(frame.reset_index(named_index) if named_index else frame))


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1))
