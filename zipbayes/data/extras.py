"""Columns that say more about each row: its trials, its known class or its cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from zipbayes.arrays import Array
from zipbayes.data.frames import as_numbers
from zipbayes.data.sample import CLUSTERS, LABELS, TRIALS
from zipbayes.data.spelling import find_similar_labels, normalize_label
from zipbayes.errors import InputError, unknown
from zipbayes.findings import Finding


@dataclass(frozen=True)
class Extras:
    """Which column gives each of a sample's extras, and the classes that the labels name."""

    columns: Mapping[str, str] = field(default_factory=dict)  # by the extra's name
    classes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.columns.values()))

    @property
    def identifier_columns(self) -> set[str]:
        return {name for extra, name in self.columns.items() if extra != TRIALS}

    def normalize_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        """Merge the spellings of a class as those of a category are merged."""
        name = self.columns.get(LABELS)
        if name is None or table[name].dtype.kind != "O" or table[name].dtype == "category":
            return table
        spellings = {label: normalize_label(label) for label in table[name].dropna().unique()}
        return table.assign(**{name: table[name].map(spellings)})

    def list_findings(self, table: pd.DataFrame | None) -> list[Finding]:
        if LABELS not in self.columns or table is None:
            return []
        return list(find_similar_labels(_class_names(table[self.columns[LABELS]]), "classes"))

    def incomplete(self, table: pd.DataFrame) -> list[Array]:
        """For each column that a row cannot do without, where it is empty."""
        for name in self.names:
            if name not in table:
                raise unknown("column", name, table.columns)
        needed = [name for extra, name in self.columns.items() if extra != LABELS]
        return [table[name].isna().to_numpy() for name in needed]

    def learn(self, table: pd.DataFrame) -> "Extras":
        """Fix the classes on the data to be fitted, in sorted order."""
        if LABELS not in self.columns:
            return self
        column = table[self.columns[LABELS]]
        named = set(_class_names(column).dropna())
        if not named:
            raise InputError(f"The column {column.name!r} holds no label. Leave the labels out.")
        return replace(self, classes=tuple(sorted(named, key=_numbers_first)))

    def for_new_rows(self, table: pd.DataFrame) -> "Extras":
        """New rows need their trials, may have labels, and have no use for clusters."""
        wanted = {TRIALS, LABELS} if self.columns.get(LABELS) in table else {TRIALS}
        return replace(self, columns={k: v for k, v in self.columns.items() if k in wanted})

    def arrays(self, table: pd.DataFrame) -> dict[str, Array]:
        readers = {TRIALS: _trials, LABELS: self._labels, CLUSTERS: lambda c: pd.factorize(c)[0]}
        return {extra: readers[extra](table[name]) for extra, name in self.columns.items()}

    def _labels(self, column: pd.Series) -> Array:
        names = _class_names(column)
        spellings = [*enumerate(map(normalize_label, self.classes)), *enumerate(self.classes)]
        numbers = names.map({name: index for index, name in spellings}).fillna(-1).to_numpy(int)
        for row in np.flatnonzero((numbers < 0) & names.notna())[:1]:
            raise InputError(
                f"Row {column.index[row]} of {column.name!r} has the class {names.iloc[row]!r}, "
                f"but the fit has {', '.join(self.classes)}. Correct it, or leave it empty."
            )
        return numbers


def _class_names(column: pd.Series) -> pd.Series:
    """As text, with 2.0 as "2", so that a class has one name however its column was read."""
    codes, labels = pd.factorize(column)
    names = [normalize_label(x) if isinstance(x, float) else str(x).strip() for x in labels]
    cells = np.array([*(name or None for name in names), None], object)[codes]
    return pd.Series(cells, column.index, object, column.name)


def _numbers_first(name: str) -> tuple[float, str]:
    return (float(name) if name.isdecimal() else np.inf), name


def _trials(column: pd.Series) -> Array:
    trials = as_numbers(column)
    for row in np.flatnonzero((trials < 0) | (trials != np.floor(trials)))[:1]:
        raise InputError(
            f"Row {column.index[row]} of {column.name!r} holds {trials[row]:.15g} trials. They "
            "must be a whole number from 0 up."
        )
    return trials
