"""Reading the observations in a file, or a formula's variables."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from zipbayes import limits, progress
from zipbayes.errors import InputError
from zipbayes.files.body import read_body
from zipbayes.files.columns import (
    decimal_mark,
    frequency_hint,
    holds_text,
    holds_two_words,
    locate,
    locate_all,
    only_numeric,
)
from zipbayes.files.source import Source, load_content
from zipbayes.files.spelling import number
from zipbayes.files.table import Table, find_table, typed_table
from zipbayes.files.typed import TypedFile


@progress.stage("Reading the file")
def read_observations(
    source: Source,
    columns: Sequence[str | int] = (),
    *,
    freq: str | int | None = None,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> pd.DataFrame:
    """Read observations from a file, as the commands do.

    Parameters
    ----------
    source : path
        A text file, a workbook, a Stata or Parquet file, or an archive of one; "-" is standard
        input.
    columns : sequence of str or int
        By name, by position from 1, or several at once as "a,b", "a:d", "2-5" or "x*". With none,
        the only numeric column is taken.
    freq : str or int, optional
        The column that says how often each row occurred.
    numbers, text : sequence of str
        Further columns to read as numbers or as text, such as trials or known classes.
    sheet, decimal, header : optional
        The sheet, the decimal mark, and whether the first row holds names, where the file is
        ambiguous.

    Returns
    -------
    pandas.DataFrame
        The observations, the further columns and then the frequencies, indexed by row number in
        the file. Missing cells are NaN. `attrs["source"]` is the file's name, and `attrs["hint"]`,
        if present, says that `freq` may have been forgotten.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.read_observations(zb.bundled("faithful.csv"), ["eruptions:waiting"]).shape
    (272, 2)
    """
    asked = [str(column) for column in ([columns] if isinstance(columns, str) else columns)]
    others = [*numbers, *text] if freq is None else [*numbers, *text, str(freq)]
    table = _table(source, [*asked, *others], sheet, decimal, header)
    taken = [locate(table, name) for name in others]
    chosen = [at for name in asked for at in locate_all(table, name, taken)]
    chosen = chosen or [only_numeric(table, taken)]
    positions = [*chosen, *taken]
    if repeated := [at for at in positions if positions.count(at) > 1]:
        raise InputError(
            f"Column {table.names[repeated[0]]!r} is chosen twice. Give each option another one."
        )
    textual = [locate(table, name) for name in text]
    numeric = [at for at in positions if at not in textual]
    frame = _body(table, numeric, textual, decimal)[positions]
    as_asked = {locate(table, name): name for name in [*numbers, *text]}
    frame.columns = pd.Index([as_asked.get(at, table.names[at]) for at in positions])
    if len(positions) == 1 and (hint := frequency_hint(table, positions[0])):
        frame.attrs["hint"] = hint
    return _labelled(frame, table.text.name)


@progress.stage("Reading the file")
def read_variables(
    source: Source,
    names: Sequence[str],
    *,
    numbers: Collection[str] = (),
    text: Collection[str] = (),
    codes: Collection[str] = (),
    identifiers: Collection[str] = (),
    unlabelled: Collection[str] = (),
    optional: Collection[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> pd.DataFrame:
    """The named columns, under the names given: numbers as floats and text as text.

    A column is what most of its cells are, unless it is among `numbers` or `text`. One among
    `codes` is text if any of its cells is, as with the wards 1, 2, 3 and K. One that is also among
    `identifiers` stays text where numbers would merge its labels. One among `unlabelled` gives a
    Stata file's codes, not their labels. Those in `optional` are read if the file has them.
    """
    table = _table(source, names, sheet, decimal, header)
    names = [*names, *(name for name in optional if name in table.names)]
    positions = {name: locate(table, name) for name in names}

    def is_textual(name: str, at: int) -> bool:
        if table.typed is not None and name in (*numbers, *unlabelled):
            return False
        if name in numbers:
            return holds_two_words(table, at)
        return name in text or name in codes or table.typed is not None or holds_text(table, at)

    textual = sorted({at for name, at in positions.items() if is_textual(name, at)})
    if not names:  # as for y ~ 1, whose predictions need only the rows
        textual = table.used[:1]
    body = _body(table, sorted(set(positions.values()) - set(textual)), textual, decimal)
    columns = {name: body[at] for name, at in positions.items()}
    for name in codes:
        if positions[name] in textual and table.typed is None and name not in text:
            mark = decimal or decimal_mark(table, [positions[name]]) or "."
            columns[name] = _convert_codes(columns[name], mark, name in identifiers)
    return _labelled(pd.DataFrame(columns, body.index, copy=False), table.text.name)


def _table(
    source: Source,
    wanted: Sequence[str],
    sheet: str | int | None,
    decimal: str | None,
    header: bool | None,
) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark cannot be {decimal!r}. Use '.' or ','.")
    content = load_content(source, sheet)
    if isinstance(content, TypedFile):
        return typed_table(content)
    return find_table(content, wanted, decimal, header)


def _body(
    table: Table, numeric: Sequence[int], textual: Sequence[int], decimal: str | None
) -> pd.DataFrame:
    """The chosen columns, labelled by position. A typed file's keep their own types."""
    if table.typed is None:
        return read_body(table, numeric, textual, decimal or decimal_mark(table, numeric))
    columns = {at: table.typed.frame.iloc[:, at] for at in numeric}
    return pd.DataFrame(columns | {at: table.typed.variable(at) for at in textual})


def _convert_codes(cells: pd.Series, mark: str, is_identifier: bool) -> pd.Series:
    """Return numbers if every cell is one, but labels if 1.1 and 1.10, or long ids, could merge."""
    parsed = {cell: number(cell, mark) for cell in cells.dropna().unique()}
    values = {cell: value for cell, value in parsed.items() if value is not None}
    if len(values) < len(parsed):
        return cells
    labels = {cell: re.sub(rf"\{mark}0*$", "", cell.strip()) for cell in values}
    is_lossless = len(set(labels.values())) == len(set(values.values())) and all(
        abs(value) < limits.LARGEST_COUNT for value in values.values()
    )
    if is_lossless or not is_identifier:
        return cells.map(values).astype(float)
    ordered = sorted(values, key=lambda cell: (values[cell], cell))
    return cells.map(labels).astype(
        pd.CategoricalDtype(list(dict.fromkeys(map(labels.get, ordered))))
    )


def _labelled(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    frame.index.name = "row"
    frame.attrs["source"] = source
    return frame
