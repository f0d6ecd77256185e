"""Python's many containers, as one kind of table. The user's object is never changed."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.errors import InputError, unknown


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.Series):
        data = data.to_frame("x" if data.name is None else data.name)
    elif isinstance(data, Mapping):
        data = _convert_mapping(data)
    if isinstance(data, pd.DataFrame):
        frame = data.rename(columns=str)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"The column {repeated!r} is given twice. Give each column once.")
        return frame
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise InputError("The rows of the data differ in length. Give a full table.") from None
    if array.ndim not in (1, 2):
        raise InputError(
            "The data must be a list, an array, a Series or a DataFrame with a row for each "
            f"observation, not {type(data).__name__} of shape {array.shape}."
        )
    table = array[:, None] if array.ndim == 1 else array
    names = ["x"] if table.shape[1] == 1 else [f"x{j + 1}" for j in range(table.shape[1])]
    return pd.DataFrame(table, columns=names, copy=isinstance(table, np.ma.MaskedArray))


def _convert_mapping(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """A mapping of scalars is one row."""
    is_row = columns and not any(map(pd.api.types.is_list_like, columns.values()))
    try:
        return pd.DataFrame([dict(columns)] if is_row else dict(columns))
    except (ValueError, TypeError) as error:
        raise InputError(f"The mapping is not a table of columns of one length: {error}.") from None


def as_numbers(column: pd.Series) -> Array:
    """A fresh float array, with NaN for what is missing."""
    if column.dtype.kind in "cmM":
        raise InputError(f"The column {column.name!r} holds {column.dtype} values, not numbers.")
    refuse_nested_cells(column)
    numbers = column
    if column.dtype.kind not in "biuf":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if (numbers.isna() & column.notna()).any():
            truths = column.astype(object).map(truth_value).astype(float)
            numbers = truths if truths.notna().sum() > numbers.notna().sum() else numbers
        _refuse(column, (numbers.isna() & column.notna()).to_numpy(), "is not a number")
    values = numbers.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if len(values) and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > limits.LARGEST_VALUE:
        _refuse(column, np.isinf(values), "is infinite")
        _refuse(column, np.abs(values) > limits.LARGEST_VALUE, f"is past {limits.LARGEST_VALUE:g}")
    return values


def refuse_nested_cells(column: pd.Series) -> None:
    is_object = column.dtype.kind in "OV" and not isinstance(column.dtype, pd.CategoricalDtype)
    if is_object and pd.api.types.infer_dtype(column) in (
        "mixed",
        "mixed-integer",
        "unknown-array",
    ):
        for row in np.flatnonzero([not isinstance(cell, Hashable) for cell in column])[:1]:
            raise InputError(
                f"Row {column.index[row]} of {column.name!r} holds a list or a record, "
                f"{str(column.iloc[row])[:40]}. Give each of its fields a column of its own."
            )


def holds_booleans(column: pd.Series) -> bool:
    return column.dtype.kind == "b" or pd.api.types.infer_dtype(column) == "boolean"


def truth_value(value: Any) -> bool | None:
    """Of a boolean, or of its spelling in a file; None for anything else."""
    return {"true": True, "false": False}.get(str(value).strip().lower())


def holds_numbers(column: pd.Series) -> bool:
    """Booleans count as numbers, also where gaps have made pandas hold them as objects."""
    kinds = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column) in kinds


def _refuse(column: pd.Series, wrong: Array, reason: str) -> None:
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"Row {column.index[row]} of {column.name!r} holds {str(column.iloc[row])!r}, which "
            f"{reason}. Correct it, or leave it empty to drop the row."
        )


def split_frequencies(frame: pd.DataFrame, freq: Any) -> tuple[pd.DataFrame, pd.Series | None]:
    """The table and its frequencies, which `freq` gives by column name or by position."""
    if freq is not None:
        if isinstance(freq, str):
            counts, frame = columns_of(frame, [freq])[freq], frame.drop(columns=freq)
        else:
            given = as_frame(freq)
            if given.shape != (len(frame), 1):
                raise InputError(
                    f"There are {given.size:,} frequencies for {len(frame):,} rows. "
                    "Give one for each row."
                )
            name = "freq" + "_" * max((len(c) for c in frame if c.startswith("freq")), default=0)
            counts = given.iloc[:, 0].set_axis(frame.index).rename(name)
        freq = pd.Series(as_numbers(counts), frame.index, name=counts.name)
    if frame.shape[1] == 0:
        raise InputError("There is no column of observations to fit.")
    return frame, freq


def columns_of(
    frame: pd.DataFrame, names: list[str], identifiers: Collection[str] = ()
) -> pd.DataFrame:
    """The named columns: numbers as floats, and anything else as it is, for categories.

    A column among `identifiers` is categorical if floats could not tell its integers apart.
    """
    chosen: dict[str, Any] = {}
    for name in names:
        if name not in frame:
            raise unknown("column", name, frame.columns)
        column = frame[name]
        refuse_nested_cells(column)
        if name in identifiers and _holds_long_integers(column):
            chosen[name] = pd.Categorical(column.astype(object))
        elif holds_numbers(column):
            chosen[name] = as_numbers(column)
        else:
            chosen[name] = _without_blanks(column).array.copy()
    return pd.DataFrame(chosen, frame.index, copy=False)


def _holds_long_integers(column: pd.Series) -> bool:
    is_exact = pd.api.types.infer_dtype(column) in ("integer", "decimal")
    return is_exact and bool((column.dropna().abs() >= limits.LARGEST_COUNT).any())


def _without_blanks(column: pd.Series) -> pd.Series:
    """Empty text is missing, as it is in a file. Declared categories stay as they are."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    blanks = [value for value in column.unique() if isinstance(value, str) and not value.strip()]
    return column.mask(column.isin(blanks)) if blanks else column
