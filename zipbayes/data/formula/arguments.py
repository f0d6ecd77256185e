"""The fitted rows of a function's first argument, and checks of its constant arguments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.expressions.arithmetic import OperandError


@dataclass(frozen=True, eq=False)
class FittedValues:
    """A row counts as often as its frequency says, so a tally gives what its rows would."""

    values: Array  # finite
    frequencies: Array  # positive

    @property
    def count(self) -> float:
        return float(self.frequencies.sum())

    def compute_mean(self) -> float:
        mean = np.average(self.values, weights=self.frequencies)
        # The second pass removes rounding error, which would decide x > mean(x) for a tie.
        return float(mean + np.average(self.values - mean, weights=self.frequencies))

    def compute_sd(self, center: float, ddof: float = 1) -> float:
        return float(np.sqrt((self.values - center) ** 2 @ self.frequencies / (self.count - ddof)))

    def compute_quantiles(self, probabilities: Array) -> Array:
        """R's default (type 7), operation for operation, since `cut` compares values with them."""
        order = np.argsort(self.values)
        values, ranks = self.values[order], np.cumsum(self.frequencies[order])
        rank = 1 + (self.count - 1) * probabilities
        lower, upper = (values[np.searchsorted(ranks, f(rank))] for f in (np.floor, np.ceil))
        return np.where(lower == upper, lower, (1 - rank % 1) * lower + rank % 1 * upper)

    def restrict_to(self, lower: float, upper: float) -> "FittedValues":
        is_inside = (lower <= self.values) & (self.values <= upper)
        if not is_inside.any():
            raise OperandError(f"no value lies between {lower:g} and {upper:g}")
        return FittedValues(self.values[is_inside], self.frequencies[is_inside])

    def check_column_count(self, column_count: int) -> None:
        if column_count > get_max_column_count(len(self.values)):
            raise OperandError(
                f"it has {column_count:,} columns; the limits are {limits.PARAMETERS:,} columns "
                f"and {limits.DESIGN_CELLS:,} rows × columns"
            )


def get_max_column_count(row_count: int) -> int:
    return min(limits.PARAMETERS, limits.DESIGN_CELLS // row_count)


def require_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise OperandError(f"{name} must be TRUE or FALSE, not {value!r}")
    return bool(value)


def require_number(name: str, value: Any) -> float:
    if not isinstance(value, int | float) or not np.isfinite(value):
        raise OperandError(f"{name} must be one finite number, not {value!r}")
    return float(value)


def require_integer(name: str, value: Any, minimum: int) -> int:
    if require_number(name, value) % 1 or not minimum <= value <= limits.PARAMETERS:
        raise OperandError(
            f"{name} must be a whole number from {minimum} to the limit of "
            f"{limits.PARAMETERS:,}, not {value:g}"
        )
    return int(value)


def require_numbers(name: str, value: Any, *, is_infinite_allowed: bool = False) -> Array:
    items = to_tuple(value)
    if not all(isinstance(item, int | float) and not np.isnan(item) for item in items) or (
        not is_infinite_allowed and np.isinf(items).any()
    ):
        raise OperandError(f"{name} must be finite numbers, as in c(1, 2), not {value!r}")
    return np.array(items, float)


def to_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
