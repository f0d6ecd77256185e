"""Recognizing and reading a column of dates."""

import re

import pandas as pd

from zipbayes.errors import InputError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[T ]\d\d?:\d\d.*)?"
_YEAR_LAST = re.compile(rf"\d\d?(?:([-./])\d\d?\1\d{{4}}|/\d\d?/\d\d){_TIME}")
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}([-./])\d\d?\1\d\d?|\d\d?[- ]?{_MONTH}[- ]?\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}})"
    + _TIME,
    re.IGNORECASE,
)


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return True
    spellings = column.head(1000).astype(str).str.strip()
    return 2 * sum(map(_is_date, spellings)) > len(spellings)


def as_dates(column: pd.Series) -> pd.Series:
    """The dates in a complete column, without a time zone."""
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
    places, distinct = pd.factorize(column)
    spellings = pd.Series([str(value).strip() for value in distinct], dtype=object)
    year_last = spellings.map(_YEAR_LAST.fullmatch).notna()
    dates = _parsed(spellings.where(spellings.map(_is_date) & ~year_last), day_first=False)
    if year_last.any():
        day_first = _puts_day_first(spellings[year_last], str(column.name))
        dates = dates.fillna(_parsed(spellings.where(year_last), day_first))
    for place in dates.index[dates.isna()][:1]:
        raise InputError(
            f"Row {column.index[(places == place).argmax()]} of {column.name!r} holds "
            f"{spellings[place]!r}, but the column holds dates. Write it like 2024-01-31."
        )
    return pd.Series(dates.to_numpy()[places], column.index, name=column.name)


def _is_date(spelling: str) -> bool:
    return bool(_UNAMBIGUOUS.fullmatch(spelling) or _YEAR_LAST.fullmatch(spelling))


def _parsed(spellings: pd.Series, day_first: bool) -> pd.Series:
    dates = pd.to_datetime(spellings, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _puts_day_first(spellings: pd.Series, name: str) -> bool:
    fields = spellings.str.extract(r"(\d+)\D(\d+)").astype(int)
    # Only countries that put the day first write dates with points.
    day_first = (fields[0] > 12).any() or spellings.str.match(r"\d+\.").all()
    if day_first == (fields[1] > 12).any() and (fields[0] != fields[1]).any():
        raise InputError(
            f"The dates in {name!r}, such as {spellings.iloc[0]!r}, could have the day first or "
            f"the month. Write them like 2024-01-31 for a trend, or use C({name}) for categories."
        )
    return bool(day_first)
