"""Bases of several columns: R's `poly`, `bs` and `ns`, and the cubic splines `cr` and `cc`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.formula.arguments import (
    FittedValues,
    require_flag,
    require_integer,
    require_number,
    require_numbers,
)
from zipbayes.expressions.arithmetic import Numeric, OperandError, apply_chain_rule

EXTRAPOLATIONS = ("raise", "na", "extend", "clip", "zero")


@dataclass(frozen=True, eq=False)
class Columns:
    """The value of a basis."""

    values: Array  # (columns, rows)
    derivative: Array | None
    first_number: int  # that of the first column, in coefficients' names
    spans_intercept: bool


class Basis(ABC):
    first_number = 1
    spans_intercept = False

    @abstractmethod
    def compute_columns(self, x: Array, order: int) -> Array:
        """Return the basis (`order` 0) or its derivative (1), as (columns, rows)."""

    def apply_to(self, x: Numeric) -> Columns:
        derivative = apply_chain_rule([x], lambda: [self.compute_columns(x.values, 1)])
        columns = self.compute_columns(x.values, 0)
        return Columns(columns, derivative, self.first_number, self.spans_intercept)


@dataclass(frozen=True, eq=False)
class Polynomials(Basis):
    """By the recurrence p[k + 1] = ((x − shifts[k]) p[k] − couplings[k] p[k − 1]) / norms[k]."""

    constant: float  # p[0]
    shifts: Array
    couplings: Array
    norms: Array

    def compute_columns(self, x: Array, order: int) -> Array:
        columns = np.zeros((order + 1, len(self.shifts) + 2, len(x)))
        columns[0, 1] = self.constant
        steps = zip(self.shifts, self.couplings, self.norms, strict=True)
        for k, (shift, coupling, norm) in enumerate(steps, 1):
            columns[:, k + 1] = (x - shift) * columns[:, k] - coupling * columns[:, k - 1]
            columns[1:, k + 1] += columns[0, k]
            columns[:, k + 1] /= norm
        return columns[order, 2:]


def fit_poly(x: FittedValues, /, degree: Any = 1, *, raw: Any = False) -> Polynomials:
    degree = require_integer("degree", degree, 1)
    x.check_column_count(degree)
    shifts, norms = np.zeros(degree), np.ones(degree)
    if require_flag("raw", raw):
        return Polynomials(1.0, shifts, np.zeros(degree), norms)
    if degree >= (distinct_count := len(np.unique(x.values))):
        raise OperandError(f"degree must be less than the {distinct_count} distinct values")
    previous, current = np.zeros(len(x.values)), np.full(len(x.values), x.count**-0.5)
    for k in range(degree):
        shifts[k] = x.values * current**2 @ x.frequencies
        following = (x.values - shifts[k]) * current - norms[k - 1] * previous
        norms[k] = np.sqrt(following**2 @ x.frequencies)
        previous, current = current, following / norms[k]
    return Polynomials(x.count**-0.5, shifts, np.r_[0, norms[:-1]], norms)


@dataclass(frozen=True, eq=False)
class Spline(Basis):
    curves: Any  # SciPy's piecewise polynomial, with a vector of values
    boundary: tuple[float, float]
    extrapolation: str  # one of EXTRAPOLATIONS, or "linear"
    first_number: int = 1
    spans_intercept: bool = False
    is_continuous: bool = True

    @property
    def domain(self) -> str:
        return "covers only {:.15g} to {:.15g}".format(*self.boundary)

    def compute_columns(self, x: Array, order: int) -> Array:
        nearest = x if self.extrapolation == "extend" else x.clip(*self.boundary)
        columns, is_outside = self.curves(nearest, order).T, x != nearest
        if self.extrapolation == "linear" and not order:
            columns[:, is_outside] += (x - nearest)[is_outside] * self.curves(
                nearest[is_outside], 1
            ).T
        elif self.extrapolation == "zero" or (self.extrapolation == "clip" and order):
            columns[:, is_outside & ~np.isnan(x)] = 0
        elif self.extrapolation in ("raise", "na"):
            columns[:, is_outside] = np.nan
        return columns if self.is_continuous or not order else columns * np.nan


def fit_bs(
    x: FittedValues,
    /,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    boundary_knots: Any = None,
    *,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    extrapolation: Any = "raise",
) -> Spline:
    from scipy.interpolate import BSpline  # slow to import

    degree = require_integer("degree", degree, 0)
    intercept = require_flag("intercept", intercept or include_intercept)
    boundary = _get_boundary(x, boundary_knots, lower_bound, upper_bound)
    # As in R, the knots are quantiles of the values inside the boundary, unless asked to extend.
    inside = x if extrapolation == "extend" else x.restrict_to(*boundary)
    all_knots = _create_knots(inside, df, knots, degree + intercept, boundary, degree)
    curves = BSpline(all_knots, np.eye(len(all_knots) - degree - 1)[:, 1 - intercept :], degree)
    if _require_extrapolation(extrapolation) == "raise":  # fitted rows may lie outside, as in R
        boundary = min(boundary[0], x.values.min()), max(boundary[1], x.values.max())
    is_continuous = _is_continuous(all_knots, degree)
    return Spline(curves, boundary, extrapolation, 1 - intercept, intercept, is_continuous)


def fit_ns(
    x: FittedValues,
    /,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    boundary_knots: Any = None,
) -> Spline:
    from scipy.interpolate import BSpline

    intercept, boundary = require_flag("intercept", intercept), _get_boundary(x, boundary_knots)
    all_knots = _create_knots(x.restrict_to(*boundary), df, knots, 1 + intercept, boundary, 3)
    coefficients = np.eye(len(all_knots) - 4)[:, 1 - intercept :]
    second_derivatives = BSpline(all_knots, coefficients, 3)(boundary, 2)
    curves = BSpline(all_knots, _apply_constraints(coefficients, second_derivatives), 3)
    is_continuous = _is_continuous(all_knots, 3)
    return Spline(curves, boundary, "linear", 1, intercept, is_continuous)


def fit_cubic_spline(
    is_cyclic: bool,
    x: FittedValues,
    /,
    df: Any = None,
    knots: Any = None,
    lower_bound: Any = None,
    upper_bound: Any = None,
    constraints: Any = None,
    *,
    extrapolation: Any = "extend",
) -> Spline:
    """The basis of mgcv and patsy, in which a coefficient is the spline's value at a knot."""
    from scipy.interpolate import CubicSpline

    if constraints not in (None, "center") or (df is None and knots is None):
        raise OperandError("give df or knots, and as constraints at most 'center'")
    is_centered, boundary = bool(constraints), _get_boundary(x, None, lower_bound, upper_bound)
    distinct = FittedValues(
        values := np.unique(x.restrict_to(*boundary).values), np.ones(len(values))
    )
    nodes = np.unique(_create_knots(distinct, df, knots, 2 - is_cyclic - is_centered, boundary, 0))
    x.check_column_count(len(nodes))
    if _require_extrapolation(extrapolation) == "extend" and not is_cyclic:
        extrapolation = "linear"

    def interpolate_values(coefficients: Array) -> Any:
        return CubicSpline(nodes, coefficients, bc_type="periodic" if is_cyclic else "natural")

    identity = np.eye(len(nodes) - is_cyclic)
    coefficients = np.vstack([identity, identity[: int(is_cyclic)]])
    spline = Spline(interpolate_values(coefficients), boundary, extrapolation, 1, not is_centered)
    if is_centered:
        means = np.nan_to_num(spline.compute_columns(x.values, 0)) @ x.frequencies / x.count
        return replace(
            spline, curves=interpolate_values(_apply_constraints(coefficients, means[None]))
        )
    return spline


def _get_boundary(
    x: FittedValues, boundary_knots: Any, lower: Any = None, upper: Any = None
) -> tuple[float, float]:
    if boundary_knots is not None:
        if len(bounds := require_numbers("Boundary.knots", boundary_knots)) != 2:
            raise OperandError(f"Boundary.knots must be two numbers, not {len(bounds)}")
        lower, upper = sorted(bounds.tolist())
    lower = float(x.values.min()) if lower is None else require_number("lower_bound", lower)
    upper = float(x.values.max()) if upper is None else require_number("upper_bound", upper)
    if not lower < upper:
        raise OperandError(f"its range, {lower:g} to {upper:g}, is empty")
    return lower, upper


def _create_knots(
    x: FittedValues, df: Any, knots: Any, base_df: int, boundary: tuple[float, float], degree: int
) -> Array:
    """Return the whole knot vector. `base_df` counts the columns with no interior knot."""
    if knots is not None:  # as in R, df is then not read
        interior = np.sort(require_numbers("knots", knots))
    else:
        count = 0 if df is None else require_integer("df", df, max(base_df, 1)) - base_df
        interior = x.compute_quantiles(np.linspace(0, 1, count + 2)[1:-1])
    x.check_column_count(base_df + len(interior))
    if not ((boundary[0] < interior) & (interior < boundary[1])).all():
        raise OperandError(
            f"its knots must lie strictly between {boundary[0]:g} and {boundary[1]:g}. Give "
            "other knots, or a smaller df"
        )
    return np.r_[[boundary[0]] * (degree + 1), interior, [boundary[1]] * (degree + 1)]


def _is_continuous(all_knots: Array, degree: int) -> bool:
    """A B-spline jumps at an interior knot that is repeated more than `degree` times."""
    repeats = np.unique(all_knots[degree + 1 : -degree - 1], return_counts=True)[1]
    return bool(repeats.max(initial=0) <= degree)


def _apply_constraints(coefficients: Array, constraints: Array) -> Array:
    """Return the combinations of the columns of `coefficients` that each constraint maps to 0."""
    return coefficients @ np.linalg.qr(constraints.T, "complete")[0][:, len(constraints) :]


def _require_extrapolation(value: Any) -> str:
    if value not in EXTRAPOLATIONS:
        raise OperandError(f"extrapolation must be one of {EXTRAPOLATIONS}, not {value!r}")
    return str(value)
