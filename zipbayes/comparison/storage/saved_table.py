"""The fitted table as netCDF arrays. They are numbered, since netCDF restricts names."""

from typing import Any

import msgspec
import pandas as pd

from zipbayes.data.dataset import Dataset


class Columns(msgspec.Struct, kw_only=True):
    """What the arrays do not say of the table."""

    columns: list[str]
    categories: dict[str, list[bool | int | float | str]]
    first_row: int
    booleans: tuple[str, ...] = ()  # the columns that are logical, not categorical


def pack(data: Dataset) -> tuple[dict[str, Any], Columns]:
    """Rows keep their labels only if those are whole numbers."""
    table = data.table()
    arrays, categories = {}, {}
    for place, (name, column) in enumerate(table.items()):
        if column.dtype.kind not in "fM":
            coded = pd.Categorical(column)
            column = pd.Series(coded.codes)
            categories[name] = [
                c if isinstance(c, int | float) else str(c) for c in coded.categories.tolist()
            ]
        arrays[f"column_{place}"] = ("row", column.to_numpy())
    index = table.index if table.index.dtype.kind in "iu" else pd.RangeIndex(len(table))
    if not isinstance(index, pd.RangeIndex) or index.step != 1:
        arrays["labels"] = ("row", index.to_numpy())
    booleans = tuple(name for name, dtype in table.dtypes.items() if dtype == "boolean")
    return arrays, Columns(
        columns=list(table.columns),
        categories=categories,
        first_row=int(index[0]),
        booleans=booleans,
    )


def unpack(arrays: Any, about: Columns) -> pd.DataFrame:
    table = pd.DataFrame(
        {name: arrays[f"column_{place}"].values for place, name in enumerate(about.columns)}
    )
    for name, categories in about.categories.items():
        table[name] = pd.Categorical.from_codes(table[name], categories)
    table = table.astype(dict.fromkeys(about.booleans, "boolean"))
    labels = arrays["labels"].values if "labels" in arrays else table.index + about.first_row
    return table.set_axis(pd.Index(labels, name="row"))
