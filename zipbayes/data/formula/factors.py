"""Categorical values, and the functions that create them: `factor`, `C`, `relevel` and `cut`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal
from unicodedata import combining, normalize

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.formula.arguments import (
    FittedValues,
    require_flag,
    require_integer,
    require_numbers,
    to_tuple,
)
from zipbayes.data.formula.contrasts import Contrasts
from zipbayes.data.formula.covariates import Categories
from zipbayes.data.formula.splines import Columns
from zipbayes.data.frames import truth_value
from zipbayes.display import listing
from zipbayes.expressions.arithmetic import (
    LOGICAL_LEVELS,
    Numeric,
    OperandError,
    create_logical,
    get_step_derivative,
)


@dataclass(frozen=True, eq=False)
class Factor:
    codes: Array  # each row's index in the levels; −1 where it is missing
    categories: Categories
    derivative: Array | None = None  # as for Numeric: NaN if it depends on the chosen variable
    contrasts: Contrasts | None = None
    # A table's column, the result of a function, or numbers that stand where a factor is expected.
    source: Literal["column", "function", "numbers"] = "function"
    has_stated_order: bool = False

    def recode_to(self, categories: Categories) -> Array:
        """Return each row's index in other `categories`; −1 where its level is not among them."""
        if categories is self.categories:
            return self.codes
        return np.array([*map(categories.code_of, self.categories.levels), -1])[self.codes]

    def to_logical(self) -> Numeric | None:
        """A column of TRUE and FALSE is logical, as it is when R reads it."""
        truths = [truth_value(level) for level in self.categories.levels]
        if self.source != "column" or None in truths:
            return None
        return Numeric(np.array([*truths, np.nan])[self.codes], self.derivative, LOGICAL_LEVELS)

    def to_codes(self) -> Numeric:
        """R's `as.numeric` of a factor: its levels' positions, from 1."""
        if self.source == "column":
            raise OperandError(
                "the column is categorical. For the positions of its levels, write "
                "as.numeric(factor(x, levels=c(…))); for other numbers, put them in a column"
            )
        self.check_order()
        return Numeric(np.where(self.codes < 0, np.nan, self.codes + 1), self.derivative)

    @property
    def has_locale_order(self) -> bool:
        """Whether the levels are sorted text that R could sort otherwise."""
        names = self.categories.names
        is_text = all(isinstance(level, str) for level in self.categories.levels)
        is_sorted = is_text and not self.has_stated_order and names == sorted(names)
        return is_sorted and any(names != sorted(names, key=key) for key in _COLLATION_KEYS)

    def check_order(self) -> None:
        """Refuse to read positions where R's order of the levels could differ from ours."""
        if self.contrasts or self.has_locale_order:
            raise OperandError(
                "the positions of the levels are ambiguous, after a change of baseline or because "
                "their sorted order depends on the locale. State them, as in "
                "factor(x, levels=c('low', 'High'))"
            )

    def find_values(self, values: Any) -> Array:
        """Return whether each row's level is among the constant `values`."""
        indices = set(map(self.categories.code_of, to_tuple(values))) - {-1}
        return np.isin(self.codes, list(indices))

    def compare_with(self, other: Any, is_equal: bool) -> Numeric:
        if isinstance(other, Factor):
            matches = other.recode_to(self.categories) == self.codes
            is_missing = (self.codes < 0) | (other.codes < 0)
            return create_logical(matches == is_equal, is_missing, self, other)
        return create_logical(self.find_values(other) == is_equal, self.codes < 0, self)


def _fold_letters(name: str) -> list[str]:
    return [letter for letter in normalize("NFKD", name).casefold() if not combining(letter)]


# Locales ignore case and accents at first. Some skip punctuation, and others put it before digits.
_COLLATION_KEYS: tuple[Callable[[str], Any], ...] = (
    lambda name: [letter for letter in _fold_letters(name) if letter.isalnum()],
    lambda name: [(letter.isalnum(), letter) for letter in _fold_letters(name)],
)


def to_factor(value: Any) -> Factor:
    """Return a factor with every level that `value` holds, in sorted order."""
    if isinstance(value, Factor):
        return value
    if not isinstance(value, Numeric):
        raise OperandError("its argument must be one column")
    if value.logical_levels:
        codes, levels = np.nan_to_num(value.values, nan=-1).astype(int), value.logical_levels
        return Factor(
            np.atleast_1d(codes), Categories(levels), get_step_derivative(value), None, "numbers"
        )
    codes, distinct = pd.factorize(np.atleast_1d(value.values), sort=True)
    if len(distinct) > limits.PARAMETERS:
        raise OperandError(
            f"it has {len(distinct):,} levels; the limit is {limits.PARAMETERS:,}. Leave it out "
            "of the formula"
        )
    return Factor(
        codes, Categories(tuple(distinct.tolist())), get_step_derivative(value), None, "numbers"
    )


def get_used_categories(factor: Factor) -> Categories:
    used = np.flatnonzero(np.bincount(factor.codes + 1)[1:])
    if len(used) == len(factor.categories.levels):
        return factor.categories
    return Categories(tuple(factor.categories.levels[index] for index in used))


@dataclass(frozen=True, eq=False)
class Leveling:
    """A fitted call of `factor`, `C` or `relevel`."""

    categories: Categories
    labels: Categories
    contrasts: Contrasts | None
    has_stated_order: bool

    @property
    def domain(self) -> str:
        return f"has only the levels {listing(map(repr, self.categories.names), 20)}"

    def apply_to(self, x: Factor) -> Factor:
        codes = x.recode_to(self.categories)
        return Factor(
            codes, self.labels, x.derivative, self.contrasts, "function", self.has_stated_order
        )


@dataclass(frozen=True, eq=False)
class ContrastMatrix:
    """A fitted call such as `C(arm, [[1, 0], [0, 1], [-1, -1]])`, with a row for each level."""

    leveling: Leveling
    matrix: Array

    @classmethod
    def from_rows(cls, leveling: Leveling, rows: tuple[Any, ...]) -> "ContrastMatrix":
        vectors, count = (
            [require_numbers("a row", row) for row in rows],
            len(leveling.labels.levels),
        )
        if len(vectors) != count or len(set(map(len, vectors))) > 1 or not len(vectors[0]):
            raise OperandError(f"the contrasts need {count} rows of one length")
        return cls(leveling, np.array([*vectors, vectors[0] * np.nan]).T)

    @property
    def domain(self) -> str:
        return self.leveling.domain

    def apply_to(self, x: Factor) -> Columns:
        return Columns(self.matrix[:, self.leveling.apply_to(x).codes], x.derivative, 1, False)


def fit_factor(
    x: Factor,
    /,
    levels: Any = None,
    labels: Any = None,
    *,
    ordered: Any = False,
) -> Leveling:
    """An ordered factor spans the same columns, so `ordered` is accepted and not read."""
    categories = get_used_categories(x) if levels is None else _create_categories("levels", levels)
    names = (
        categories
        if labels is None
        else _create_categories("labels", labels, len(categories.levels))
    )
    if levels is None and labels is not None:  # the labels are matched by position
        x.check_order()
    is_unchanged = levels is None and labels is None
    contrasts = x.contrasts if is_unchanged else None
    return Leveling(categories, names, contrasts, x.has_stated_order or not is_unchanged)


def fit_contrasts(
    x: Factor, /, contrasts: Any = None, *, contr: Any = None, base: Any = None, levels: Any = None
) -> Leveling | ContrastMatrix:
    """`C`, whose `base` is a level in patsy and a position in R."""
    contrasts = contrasts or contr or x.contrasts
    if isinstance(contrasts, tuple):
        if levels is None:
            x.check_order()
        return ContrastMatrix.from_rows(fit_factor(x, levels), contrasts)
    if not isinstance(contrasts, Contrasts | None):
        raise OperandError(f"the contrasts must be a name such as contr.sum, not {contrasts!r}")
    if base is not None:
        contrasts = Contrasts(base=base)
    leveling = fit_factor(x, levels)
    if contrasts and contrasts is not x.contrasts and x.source != "numbers":  # R refuses numbers
        contrasts = replace(contrasts, base=_resolve_base(contrasts.base, leveling.categories, x))
    return replace(leveling, contrasts=contrasts)


def _resolve_base(base: Any, categories: Categories, x: Factor) -> Any:
    """Return the level that `base` is, by name or by position. If those differ, refuse it."""
    if not _is_position(base, categories) or categories.code_of(base) == base - 1:
        return base
    if categories.code_of(base) >= 0:
        raise OperandError(
            f"the baseline {base:g} could be a level or a position. Write '{base:g}' for the "
            f"level, or relevel(factor(x), ref={base:g}) for the position"
        )
    x.check_order()
    return categories.levels[int(base) - 1]


def fit_relevel(x: Factor, /, ref: Any) -> Leveling:
    """As in R, a number is a position. One that cannot be a position is a level."""
    if x.source == "numbers":  # which R refuses
        ref = _resolve_base(ref, x.categories, x)
    elif _is_position(ref, x.categories):
        x.check_order()
        ref = x.categories.levels[int(ref) - 1]
    return Leveling(x.categories, x.categories, Contrasts(base=ref), x.has_stated_order)


def _is_position(value: Any, categories: Categories) -> bool:
    return isinstance(value, float) and value in range(1, len(categories.levels) + 1)


def _create_categories(name: str, values: Any, count: int | None = None) -> Categories:
    categories = Categories(to_tuple(values))
    if not all(isinstance(level, int | float | str) for level in categories.levels):
        raise OperandError(f"{name} must be numbers or text")
    if len(set(categories.names)) != len(categories.levels):
        raise OperandError(f"{name} must be distinct")
    if count not in (None, len(categories.levels)):
        raise OperandError(f"{name} must have {count} items, not {len(categories.levels)}")
    return categories


@dataclass(frozen=True, eq=False)
class Binning:
    """A fitted call of `cut`."""

    breaks: Array
    labels: Categories
    is_right_closed: bool
    includes_lowest: bool

    @property
    def domain(self) -> str:
        names = self.labels.names
        return (
            f"has only the intervals {listing(names, 20)}. Widen the breaks, or add "
            "include.lowest=TRUE"
        )

    def apply_to(self, x: Numeric) -> Factor:
        values, last = x.values, len(self.breaks) - 2
        codes = np.digitize(values, self.breaks, self.is_right_closed) - 1
        if self.includes_lowest:
            codes[values == self.breaks[0]], codes[values == self.breaks[-1]] = 0, last
        codes[codes > last] = -1
        return Factor(codes, self.labels, get_step_derivative(x), has_stated_order=True)


def fit_cut(
    x: FittedValues,
    /,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
) -> Binning:
    include_lowest, right = (
        require_flag("include.lowest", include_lowest),
        require_flag("right", right),
    )
    if isinstance(breaks, tuple):
        cut_points = np.sort(require_numbers("breaks", breaks, is_infinite_allowed=True))
    else:
        cut_points = np.linspace(
            x.values.min(), x.values.max(), require_integer("breaks", breaks, 2) + 1
        )
        cut_points[[0, -1]] += np.array([-1, 1]) * np.ptp(x.values) / 1000
    if len(cut_points) < 2 or not (cut_points[1:] > cut_points[:-1]).all():
        raise OperandError("the breaks must be distinct, and at least two")
    if labels is False:
        raise OperandError("for the intervals' numbers, write as.numeric(cut(…)) without labels")
    if labels is None:
        labels = _format_intervals(cut_points, right, include_lowest)
    return Binning(
        cut_points, _create_categories("labels", labels, len(cut_points) - 1), right, include_lowest
    )


def _format_intervals(
    cut_points: Array, is_right_closed: bool, includes_lowest: bool
) -> tuple[str, ...]:
    candidates = ([f"{point:.{digits}g}" for point in cut_points] for digits in range(6, 18))
    texts = next(texts for texts in candidates if len(set(texts)) == len(texts))
    left, right = "(]" if is_right_closed else "[)"
    labels = [f"{left}{lower},{upper}{right}" for lower, upper in pairwise(texts)]
    if includes_lowest:
        labels[0], labels[-1] = "[" + labels[0][1:], labels[-1][:-1] + "]"
    return tuple(labels)
