"""Draws from any source, as chains of whole parameter vectors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.auditing.draws.arrays import arviz_table, mapping_table
from zipbayes.auditing.draws.columns import Column, Matcher, counts_draws
from zipbayes.auditing.draws.saved import read_tables
from zipbayes.errors import InputError
from zipbayes.files.names import canonical
from zipbayes.model.layout import Layout

FEWEST_DRAWS = 10  # of a chain; an effective sample size needs about so many
_CHAIN_NAMES = ("chain", "chains", "chainid")
_COUNTER_NAMES = ("", "unnamed0", "x", "1", "index", "iter", "iteration", "draw", "step", "sample")


@dataclass(frozen=True)
class Draws:
    chains: list[Array]  # (draws, unknowns) each
    columns: dict[str, str]  # the heading under which each parameter, or a form of it, was found


def read_draws(
    source: Any,
    layout: Layout,
    mapping: Mapping[str, str | int] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> Draws:
    chains, read = [], {}
    for table in _tables(source):
        if table.empty:
            raise InputError("There are no draws, past any warm-up. Check that they were saved.")
        columns = Matcher(layout, table, mapping or {}, aliases or {}).columns()
        thetas = _thetas(layout, table, columns)
        for rows in _rows_of_chains(table):
            chains.append(_without_gaps(thetas[rows], table.index[rows], layout))
        for index, column in sorted(columns.items()):
            if index in layout.estimated:
                label = str(table.columns[column.position]) or f"column {column.position + 1}"
                read[column.form.format(layout.names[index])] = label
    if sum(chain.size for chain in chains) > limits.STORED_DRAWS:
        raise InputError(
            f"The draws are past the limit of {limits.STORED_DRAWS:,} values. Thin them."
        )
    return Draws(chains, read)


def _tables(source: Any) -> list[pd.DataFrame]:
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if parts and all(isinstance(part, str | os.PathLike) for part in parts):
        return read_tables(parts)
    if parts and all(isinstance(part, pd.DataFrame | Mapping) for part in parts):
        return [_table(part) for part in parts]
    return [_table(source)]


def _table(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        # An index may say which chain a draw is from, as after concat or ArviZ's to_dataframe.
        return source if isinstance(source.index, pd.RangeIndex) else _with_index(source)
    if hasattr(source, "to_arviz"):
        return arviz_table(source.to_arviz())
    if hasattr(source, "posterior") or hasattr(source, "data_vars"):
        return arviz_table(source)
    return mapping_table(source if isinstance(source, Mapping) else {"": source}).rename(
        columns=lambda label: label if isinstance(source, Mapping) else label.strip("[]")
    )


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    names = [name or "" for name in table.index.names]
    levels = pd.DataFrame(table.index.to_frame().to_numpy(), columns=names)
    return pd.concat([table.reset_index(drop=True), levels], axis=1)


def _thetas(layout: Layout, table: pd.DataFrame, columns: Mapping[int, Column]) -> Array:
    thetas = np.tile(layout.fixed, (len(table), 1))
    for index, column in columns.items():
        if not layout.held[index]:
            thetas[:, index] = column.values(table)
    for implied in set(layout.free_weights) - set(columns):
        thetas[:, implied] = 0
        thetas[:, implied] = (1 - thetas[:, layout.weight_indices].sum(1)).clip(0)
    return thetas


def _rows_of_chains(table: pd.DataFrame) -> list[Array]:
    """By a column of chains, or else by where a column that counts the draws starts again."""
    names = [canonical(str(label)) for label in table.columns]
    for at, name in enumerate(names):
        if name in _CHAIN_NAMES:
            codes = pd.factorize(table.iloc[:, at])[0]
            if codes.max() < len(table) // FEWEST_DRAWS:
                return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    for at, name in enumerate(names):
        if name in _COUNTER_NAMES and counts_draws(column := table.iloc[:, at]):
            restarts = np.flatnonzero(np.diff(column.to_numpy(float)) < 0) + 1
            if len(restarts):
                return np.split(np.arange(len(table)), restarts)
    return [np.arange(len(table))]


def _without_gaps(thetas: Array, rows: pd.Index, layout: Layout) -> Array:
    """A chain's first rows may never have been filled in, and its last may have been cut short."""
    whole = np.flatnonzero(np.isfinite(thetas).all(1) & thetas[:, layout.estimated].any(1))
    first, last = (whole[0], whole[-1]) if len(whole) else (0, len(thetas) - 1)
    # Many gaps at the end are a sampler that broke down, which must not pass unnoticed.
    checked = thetas[first : max(last + 1, len(thetas) - 1)]
    for at, index in np.argwhere(~np.isfinite(checked))[:1]:
        raise InputError(
            f"Row {rows[first + at]} of the draws has no possible value of {layout.names[index]}. "
            "If the sampler gave NaN there, look for a component with no observations or a "
            "density that underflowed."
        )
    if last + 1 - first < FEWEST_DRAWS:
        raise InputError(f"A chain has fewer than {FEWEST_DRAWS} draws. Save every draw of it.")
    return thetas[first : last + 1]
