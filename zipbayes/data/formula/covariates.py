"""What each of a formula's columns holds. It is settled by the fitted data, and binds new rows."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.data.formula.dates import as_dates, holds_dates
from zipbayes.data.frames import as_numbers, holds_numbers, truth_value
from zipbayes.data.spelling import normalize_label
from zipbayes.display import listing
from zipbayes.errors import InputError

# Text with more distinct values than this, nearly all numbers, is a measurement with a bad cell.
MANY_LEVELS = 20
NEARLY_ALL = 0.8
_NUMBER_LIKE = re.compile(r"[-+$€£]?[\d., ]*\d(?:e[-+]?\d+)?%?", re.IGNORECASE)


@dataclass(frozen=True)
class Numbers:
    def read(self, column: pd.Series) -> pd.Series:
        return pd.Series(as_numbers(column), column.index, name=column.name)


@dataclass(frozen=True)
class Booleans(Numbers):
    """They are held as 0 and 1, and a formula sees them as R's logicals."""


@dataclass(frozen=True)
class Dates:
    """Dates, which a formula sees as days since `origin`."""

    origin: pd.Timestamp

    def read(self, column: pd.Series) -> pd.Series:
        return as_dates(column)

    def days(self, dates: pd.Series) -> pd.Series:
        return (dates - self.origin) / pd.Timedelta(days=1)


@dataclass(frozen=True)
class Categories:
    levels: tuple[Hashable, ...]

    @cached_property
    def names(self) -> list[str]:
        return [normalize_label(level) for level in self.levels]

    def read(self, column: pd.Series) -> pd.Series:
        places, distinct = pd.factorize(column)
        codes = np.array([*map(self.code_of, distinct), -1])[places]
        for row in np.flatnonzero(codes < 0)[:1]:
            raise InputError(
                f"Row {column.index[row]} of {column.name or 'a term'!r} holds "
                f"{normalize_label(column.iloc[row])!r}, but the model has only the levels "
                f"{listing(map(repr, self.names), 20)}. Correct it, or leave the row out."
            )
        values = pd.Categorical.from_codes(codes, list(self.levels))
        return pd.Series(values, column.index, name=column.name)

    def code_of(self, value: Any) -> int:
        """The place of the level that a value spells, however it was read; −1 if there is none."""
        for spelling in (str(value), normalize_label(value)):
            if spelling in self._codes:
                return self._codes[spelling]
        # A reader may have turned "01" into 1, or 1 into "1.0". But "1.10" is not "1.1".
        retyped = not isinstance(value, str) or re.fullmatch(r"-?\d+\.0+|true|false", value.lower())
        number = _number(value) if retyped else None
        equal = [at for at, level in enumerate(self.levels) if _number(level) == number]
        return equal[0] if number is not None and len(equal) == 1 else -1

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {str(level): at for at, level in enumerate(self.levels)}
        return {name: at for at, name in enumerate(self.names)} | exact


Covariate = Numbers | Dates | Categories


def covariate_of(column: pd.Series, *, called_categories: bool) -> Covariate:
    """What a complete column holds. A pandas categorical is taken as it was declared."""
    if holds_numbers(column):
        return Numbers()
    if column.dtype.kind == "m" and not called_categories:
        raise InputError(
            f"The column {column.name!r} holds durations. Give them as numbers of days."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = list(column.cat.remove_unused_categories().cat.categories)
    elif not called_categories and holds_dates(column):
        return Dates(as_dates(column).min().normalize())
    else:
        levels = sorted(set(map(normalize_label, column.unique())))
        if all(truth_value(level) is not None for level in levels):  # TRUE beside True
            levels = sorted({truth_value(level): level for level in levels}.values(), key=str.lower)
        if not called_categories:
            _refuse_spoiled_numbers(column, levels)
    if len(levels) > limits.PARAMETERS:
        raise InputError(
            f"The column {column.name!r} has {len(levels):,} categories; the limit is "
            f"{limits.PARAMETERS:,}. Leave it out of the formula."
        )
    return Categories(tuple(levels))


def _refuse_spoiled_numbers(column: pd.Series, levels: list[str]) -> None:
    numbers = sum(bool(_NUMBER_LIKE.fullmatch(level)) for level in levels)
    if len(levels) > MANY_LEVELS and numbers >= NEARLY_ALL * len(levels):
        try:
            as_numbers(column)
        except InputError as error:
            raise InputError(f"{error} If it holds categories, write C({column.name}).") from None


def _number(value: Any) -> float | None:
    if (truth := truth_value(value)) is not None:
        return float(truth)
    if isinstance(value, Integral) or (isinstance(value, str) and value.isdecimal()):
        return int(value) if len(str(value)) < 100 else None  # a float would merge long identifiers
    try:
        return float(value) if isinstance(value, str | Real) else None
    except ValueError:
        return None
