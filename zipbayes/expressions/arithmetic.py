"""Numbers with exact derivatives, and the operators and functions on them, with R's semantics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.errors import InputError

LOGICAL_LEVELS = (False, True)


class OperandError(InputError):
    """An invalid operand or argument. The evaluator adds the expression in which it stands."""


@dataclass(frozen=True, eq=False)
class Numeric:
    """A scalar, or a value for each row. NaN is a missing value, and a logical is 0 or 1."""

    values: Array
    # In one chosen variable: None if the values do not depend on it, NaN for a step function.
    derivative: Array | None = None
    logical_levels: tuple[Any, Any] | None = None  # the labels of 0 and 1, if it is logical


def create_scalar(value: float) -> Numeric:
    levels = LOGICAL_LEVELS if isinstance(value, bool) else None
    return Numeric(np.asarray(value, float), logical_levels=levels)


def apply_chain_rule(operands: Sequence[Any], partials: Callable[[], Sequence[Any]]) -> Any:
    """Return the derivative of a function with these partial derivatives in its `operands`."""
    if all(operand.derivative is None for operand in operands):
        return None
    return sum(
        np.where(operand.derivative == 0, 0, partial_derivative * operand.derivative)
        for operand, partial_derivative in zip(operands, partials(), strict=True)
        if operand.derivative is not None
    )


def get_step_derivative(*operands: Any) -> Any:
    """Return the derivative of a step function of `operands`."""
    return None if all(operand.derivative is None for operand in operands) else np.asarray(np.nan)


def create_logical(is_true: Array, is_missing: Array | bool, *operands: Any) -> Numeric:
    values = np.where(is_missing, np.nan, is_true)
    return Numeric(values, get_step_derivative(*operands), LOGICAL_LEVELS)


def _create_unary(function: Callable, derivative: Callable) -> Callable[[Numeric], Numeric]:
    def apply_function(x: Numeric) -> Numeric:
        return Numeric(function(x.values), apply_chain_rule([x], lambda: [derivative(x.values)]))

    return apply_function


def _create_binary(function: Callable, partials: Callable) -> Callable[..., Numeric]:
    def apply_operator(a: Numeric, b: Numeric) -> Numeric:
        derivative = apply_chain_rule([a, b], lambda: partials(a.values, b.values))
        return Numeric(function(a.values, b.values), derivative)

    return apply_operator


def _create_step(function: Callable) -> Callable[[Numeric], Numeric]:
    return lambda x: Numeric(function(x.values), get_step_derivative(x))


def _apply_step_operator(function: Callable, a: Numeric, b: Numeric) -> Numeric:
    return Numeric(function(a.values, b.values), get_step_derivative(a, b))


def _compare_values(function: Callable, a: Numeric, b: Numeric) -> Numeric:
    is_missing = np.isnan(a.values) | np.isnan(b.values)
    return create_logical(function(a.values, b.values), is_missing, a, b)


def _combine_logicals(dominant: bool, a: Numeric, b: Numeric) -> Numeric:
    """Three-valued `&` or `|`: an operand that is `dominant` decides, beside a missing one too."""
    is_decided = [~np.isnan(x.values) & ((x.values != 0) == dominant) for x in (a, b)]
    is_dominant = is_decided[0] | is_decided[1]
    is_missing = ~is_dominant & (np.isnan(a.values) | np.isnan(b.values))
    return create_logical(is_dominant == dominant, is_missing, a, b)


def _negate_logical(x: Numeric) -> Numeric:
    return create_logical(x.values == 0, np.isnan(x.values), x)


def _select_extreme(function: Callable, *operands: Numeric) -> Numeric:
    """Tied operands share the derivative, which is then the mean of the one-sided ones."""
    values = reduce(function, (operand.values for operand in operands))

    def compute_partials() -> list[Array]:
        is_selected = [operand.values == values for operand in operands]
        return [mask / sum(is_selected) for mask in is_selected]

    return Numeric(values, apply_chain_rule(operands, compute_partials))


def _select_branch(test: Numeric, yes: Numeric, no: Numeric) -> Numeric:
    if test.values.ndim < max(yes.values.ndim, no.values.ndim):
        raise OperandError("the test must read a column")
    values = np.where(np.isnan(test.values), np.nan, np.where(test.values, yes.values, no.values))
    derivative = get_step_derivative(test)
    if derivative is None and get_step_derivative(yes, no) is not None:
        branches = [0.0 if branch.derivative is None else branch.derivative for branch in (yes, no)]
        derivative = np.where(test.values, *branches)
    return Numeric(values, derivative, yes.logical_levels and no.logical_levels)


_compute_natural_log = _create_unary(np.log, np.reciprocal)


def _compute_log(x: Numeric, base: Numeric | None = None) -> Numeric:
    if base is None:
        return _compute_natural_log(x)
    # These are exact at the powers of their base, which floor(log(x, 10)) depends on.
    if base.values.ndim == 0 and base.values in (2, 10):
        return FUNCTIONS[f"log{base.values:.0f}"](x)
    return OPERATORS["/"](_compute_natural_log(x), _compute_natural_log(base))


OPERATORS: dict[str, Callable[[Numeric, Numeric], Numeric]] = {
    "+": _create_binary(np.add, lambda a, b: (1, 1)),
    "-": _create_binary(np.subtract, lambda a, b: (1, -1)),
    "*": _create_binary(np.multiply, lambda a, b: (b, a)),
    "/": _create_binary(np.divide, lambda a, b: (1 / b, -a / b**2)),
    "^": _create_binary(
        np.power,
        lambda a, b: (np.where(b, b * a ** (b - 1), 0), np.where(a, a**b * np.log(a), 0)),
    ),
    **dict.fromkeys(["%/%", "//"], partial(_apply_step_operator, np.floor_divide)),
    **dict.fromkeys(["%%", "%"], partial(_apply_step_operator, np.mod)),
    "<": partial(_compare_values, np.less),
    "<=": partial(_compare_values, np.less_equal),
    ">": partial(_compare_values, np.greater),
    ">=": partial(_compare_values, np.greater_equal),
    "==": partial(_compare_values, np.equal),
    "!=": partial(_compare_values, np.not_equal),
    "&": partial(_combine_logicals, False),
    "|": partial(_combine_logicals, True),
}
UNARY_OPERATORS: dict[str, Callable[[Numeric], Numeric]] = {
    "+": _create_unary(np.positive, lambda x: 1),
    "-": _create_unary(np.negative, lambda x: -1),
    **dict.fromkeys(["!", "~"], _negate_logical),
}
FUNCTIONS: dict[str, Callable[..., Numeric]] = {
    "log": _compute_log,
    "log2": _create_unary(np.log2, lambda x: 1 / (x * np.log(2))),
    "log10": _create_unary(np.log10, lambda x: 1 / (x * np.log(10))),
    "log1p": _create_unary(np.log1p, lambda x: 1 / (1 + x)),
    "exp": _create_unary(np.exp, np.exp),
    "sqrt": _create_unary(np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "abs": _create_unary(np.abs, np.sign),
    "sin": _create_unary(np.sin, np.cos),
    "cos": _create_unary(np.cos, lambda x: -np.sin(x)),
    "floor": _create_step(np.floor),
    "ceiling": _create_step(np.ceil),
    "round": _create_step(np.rint),
    "pmax": lambda x, y, /, *others: _select_extreme(np.maximum, x, y, *others),
    "pmin": lambda x, y, /, *others: _select_extreme(np.minimum, x, y, *others),
    "ifelse": _select_branch,
}
