"""What the user gave, checked once and kept with where it came from."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.extras import Extras
from zipbayes.data.formula import Encoding, EncodingOptions, Formula
from zipbayes.data.formula.covariates import Booleans, Categories, Dates
from zipbayes.data.formula.diagnostics import list_findings
from zipbayes.data.frames import as_frame, as_numbers, columns_of, holds_booleans, split_frequencies
from zipbayes.data.sample import CLUSTERS, Sample
from zipbayes.display import counted, listing
from zipbayes.errors import InputError, unknown
from zipbayes.findings import Finding

NO_EXTRAS = Extras()


@dataclass(frozen=True, eq=False)
class Dataset:
    rows: Sample  # the complete rows, in the input's order
    columns: tuple[str, ...]
    index: pd.Index  # labels of all the input's rows
    kept: Array  # which of them are complete
    source: str | None = None
    freq: str | None = None
    encoding: Encoding | None = None  # of a regression
    frame: pd.DataFrame | None = None  # the complete rows of a formula's and the extras' columns
    extras: Extras = NO_EXTRAS
    remarks: tuple[Finding, ...] = ()  # on how the formula and the labels read the rows
    # Like `frame`, with the frequencies and the incomplete rows, which a formula's constants read.
    full_frame: pd.DataFrame | None = None

    @cached_property
    def sample(self) -> Sample:
        """The distinct rows. The likelihood does not read clusters, so they do not count."""
        return self.rows.without(CLUSTERS).tallied()

    @cached_property
    def marginal(self) -> Sample:
        """The tally of the values alone, without covariates or extras."""
        sample = self.sample
        return sample if sample.is_column else Sample(sample.values, sample.frequencies).tallied()

    @property
    def n(self) -> int:
        return round(self.sample.total)

    @property
    def cluster(self) -> str | None:
        """The column that groups dependent rows."""
        return self.extras.columns.get(CLUSTERS)

    @cached_property
    def n_clusters(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows.extras[CLUSTERS], self.rows.frequencies)))

    @property
    def dropped(self) -> int:
        return len(self.kept) - len(self.rows)

    @property
    def findings(self) -> list[Finding]:
        """What a user should know about how the data were read."""
        if not self.dropped:
            return list(self.remarks)
        rows = counted(self.dropped, "row")
        return [Finding("missing-values", f"Left out for a missing value: {rows}."), *self.remarks]

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the tallied data, so a file's dialect does not change it."""
        digest = hashlib.sha256()
        values, *others = self.sample.arrays
        for array in (values, self.sample.frequencies, *others):
            digest.update(np.ascontiguousarray(array, "<f8").data)
        return digest.hexdigest()

    def locate(self, which: Array) -> str:
        """The first of the complete rows marked in `which`, with its value, for a message."""
        row = int(np.argmax(which))
        values = ", ".join(f"{value:.15g}" for value in self.rows.matrix[:, row])
        return f"{values} (row {self.index[self.kept][row]})"

    def align(self, results: dict[str, Array]) -> pd.DataFrame:
        """Results for the complete rows, as a table with a row for every row of the input."""
        table = pd.DataFrame(np.nan, index=self.index, columns=list(results))
        table.iloc[self.kept] = np.column_stack(list(results.values()))
        return table

    def table(self) -> pd.DataFrame:
        """The columns that were used, with a row for every row of the input."""
        table = self._expand_rows() if self.full_frame is None else self.full_frame.copy()
        types = self.encoding.columns.items() if self.encoding else ()
        return table.astype({name: "boolean" for name, kind in types if isinstance(kind, Booleans)})

    def _expand_rows(self) -> pd.DataFrame:
        columns = pd.DataFrame(index=pd.RangeIndex(len(self.rows)))
        if self.encoding is None:
            columns = pd.DataFrame(self.rows.matrix.T, columns=list(self.columns), copy=False)
        if self.frame is not None:
            columns = columns.join(self.frame.reset_index(drop=True))
        if self.freq:
            columns = columns.assign(**{self.freq: self.rows.frequencies})
        if self.dropped:
            columns = columns.set_axis(np.flatnonzero(self.kept)).reindex(range(len(self.kept)))
        return columns.set_axis(self.index)

    def describe(self) -> str:
        noun = "column" if len(self.columns) == 1 else "columns"
        where = f"{self.source}, " if self.source else ""
        used = counted(len(self.rows), "row") + " used"
        if self.freq:
            used += f" ({counted(self.n, 'observation')}, by {self.freq!r})"
        parts = [
            f"{where}{noun} {listing(map(repr, self.columns))}: {used}, {self.dropped:,} dropped"
        ]
        for name, held in self.encoding.columns.items() if self.encoding else ():
            if isinstance(held, Dates):
                parts.append(f"{name!r} in days since {held.origin:%Y-%m-%d}")
        return "; ".join(parts)

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "dropped": self.dropped,
            "rows": len(self.rows),
            "source": self.source,
            "columns": list(self.columns),
            "freq": self.freq,
            "cluster": self.cluster,
            "sha256": self.checksum,
        }


def dataset(
    data: Any, freq: Any = None, extras: Extras = NO_EXTRAS, excluded: Array | None = None
) -> Dataset:
    """Check observations given as a list, an array, a Series or a DataFrame."""
    whole, counts = split_frequencies(as_frame(data), freq)
    incomplete = extras.incomplete(whole)
    frame = whole.drop(columns=extras.names) if extras.names else whole
    if not 0 < frame.shape[1] <= limits.DIMENSIONS:
        raise InputError(
            f"The data have {frame.shape[1]:,} columns to fit; the limit is {limits.DIMENSIONS}. "
            "Give one row for each observation."
        )
    columns = [as_numbers(column) for _, column in frame.items()]
    kept = _complete([*map(np.isnan, columns), *incomplete, excluded], counts)
    values = columns[0] if len(columns) == 1 else np.array(columns)
    used = _read_columns(whole, [], set(), extras)[kept] if extras.names else None
    extras = extras if extras.classes else extras.learn(used)
    values = values if kept.all() else values[..., kept]
    rows = Sample(values, _frequencies(counts, kept), extras=extras.arrays(used))
    origin, remarks = _origin(whole, counts), tuple(extras.list_findings(used))
    names = tuple(frame.columns)
    return Dataset(rows, names, frame.index, kept, *origin, None, used, extras, remarks)


def regression_dataset(
    data: Any,
    freq: Any,
    text: str,
    options: EncodingOptions,
    extras: Extras = NO_EXTRAS,
    excluded: Array | None = None,
) -> Dataset:
    """Check a table to which the formula `text` is to be fitted."""
    table, counts = split_frequencies(as_frame(data), freq)
    formula = Formula(text, table.columns)
    frame = _read_columns(table, formula.variables, formula.uses.identifiers, extras)
    kept = _complete(
        [_incomplete(frame[formula.variables]), *extras.incomplete(frame), excluded], counts
    )
    _frequencies(counts, kept)  # validates them; the transforms also need incomplete rows' ones
    frequencies = np.ones(len(frame)) if counts is None else counts.fillna(0).to_numpy()
    booleans = [name for name in formula.variables if holds_booleans(table[name])]
    encoded = Encoding.fit_rows(formula, options, frame, kept, frequencies, booleans)

    encoding, used, full_frame = encoded.encoding, encoded.frame, encoded.full_frame
    extras = extras.learn(used)
    rows = Sample(encoded.response, frequencies[encoded.kept], encoded.designs, extras.arrays(used))
    remarks = (*list_findings(encoding, used, rows), *extras.list_findings(used))
    if full_frame is not None and counts is not None:
        full_frame = full_frame.assign(**{str(counts.name): counts.to_numpy()})
    origin, names = _origin(table, counts), (formula.response_label,)
    return Dataset(
        rows, names, frame.index, encoded.kept, *origin, encoding, used, extras, remarks, full_frame
    )


def new_rows(data: Any, like: Dataset, *, response: bool = True) -> Dataset:
    """Check rows to which a fit of `like` is to be applied, and read them as it was read."""
    frame = as_frame(data)
    extras, encoding = like.extras.for_new_rows(frame), like.encoding
    if encoding is None and response:
        named = isinstance(data, pd.DataFrame | Mapping)
        return dataset(_fitted_columns(frame, [*like.columns, *extras.names], named), extras=extras)
    names = []
    if encoding:
        names = encoding.formula.variables if response else encoding.formula.covariates
    types = encoding.columns if encoding else {}
    categorical = {name for name, kind in types.items() if isinstance(kind, Categories)}
    frame = _read_columns(frame, names, categorical, extras)
    kept = _complete([_incomplete(frame[names]), *extras.incomplete(frame)], None)
    used = frame[kept]
    rows = Sample(np.zeros(len(used)), np.ones(len(used)), extras=extras.arrays(used))
    if encoding:
        rows = replace(rows, designs=encoding.build_designs(used))
        rows = rows.with_values(encoding.build_response(used)) if response else rows
    return Dataset(rows, like.columns, frame.index, kept, extras=extras)


def _read_columns(
    table: pd.DataFrame, names: list[str], identifiers: set[str], extras: Extras
) -> pd.DataFrame:
    identifiers = identifiers | extras.identifier_columns.difference(names)
    return extras.normalize_labels(columns_of(table, [*names, *extras.names], identifiers))


def _fitted_columns(frame: pd.DataFrame, wanted: list[str], named: bool) -> pd.DataFrame:
    """By name where the new columns have the fitted names, and otherwise in their order."""
    by_name = any(name in frame for name in wanted) or frame.shape[1] != len(wanted)
    if named and frame.shape[1] > 1 and by_name:
        for name in (name for name in wanted if name not in frame):
            raise unknown("column", name, frame.columns)
        return frame[wanted]
    if frame.shape[1] != len(wanted):
        raise InputError(
            f"The new data have {counted(frame.shape[1], 'column')}, but the fit has "
            f"{listing(map(repr, wanted))}. Give the same columns."
        )
    return frame


def _origin(frame: pd.DataFrame, counts: pd.Series | None) -> tuple[str | None, str | None]:
    return frame.attrs.get("source"), None if counts is None else str(counts.name)


def _incomplete(frame: pd.DataFrame) -> Array:
    missing = frame.isna().to_numpy(bool)
    if len(frame) > 1 and (empty := missing.all(0)).any():
        raise InputError(f"The column {frame.columns[empty][0]!r} is empty, so no row is complete.")
    return missing.any(1)


def _complete(missing: list[Array | None], counts: pd.Series | None) -> Array:
    if counts is not None:
        missing = [*missing, counts.isna().to_numpy()]
    kept = ~np.logical_or.reduce([mask for mask in missing if mask is not None])
    if not kept.any():
        raise InputError("There are no complete rows: the data are empty or all missing.")
    return kept


def _frequencies(counts: pd.Series | None, kept: Array) -> Array:
    if counts is None:
        return np.ones(np.count_nonzero(kept))
    frequencies = counts.to_numpy()[kept]
    wrong = (frequencies < 0) | (frequencies != np.floor(frequencies))
    if wrong.any():
        row = np.argmax(wrong)
        raise InputError(
            f"Row {counts.index[kept][row]} has the frequency {frequencies[row]:.15g}. A frequency "
            "says how many times a row occurred: a whole number from 0 up."
        )
    if not 0 < frequencies.sum() <= limits.LARGEST_COUNT:
        raise InputError(
            f"The frequencies sum to {frequencies.sum():g}; the sum must be from 1 to "
            f"{limits.LARGEST_COUNT:.0e}."
        )
    return frequencies
