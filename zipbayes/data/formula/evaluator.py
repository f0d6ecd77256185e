"""The value of a formula's variable on a table's rows, and every function that it may call."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from zipbayes.arrays import Array
from zipbayes.data.formula import factors, splines, summaries
from zipbayes.data.formula.arguments import FittedValues, require_numbers, to_tuple
from zipbayes.data.formula.contrasts import CONTRASTS, Contrasts
from zipbayes.data.formula.factors import Factor, to_factor
from zipbayes.data.formula.splines import Columns
from zipbayes.errors import InputError
from zipbayes.expressions import arithmetic
from zipbayes.expressions.arithmetic import Numeric, OperandError, create_logical, create_scalar
from zipbayes.expressions.evaluator import Evaluator, get_keywords
from zipbayes.expressions.nodes import Call, Node, format_label, format_node

Value = Numeric | Factor | Columns
CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["pi", "np.pi"], np.pi),
    **dict.fromkeys(["Inf", "np.inf"], np.inf),
    "NULL": None,
    **{name: create_contrasts() for name, create_contrasts in CONTRASTS.items()},
}
# These are fitted once, to their first argument. All their other arguments are constants.
FACTOR_TRANSFORMS: dict[str, Callable] = {
    "factor": factors.fit_factor,
    "C": factors.fit_contrasts,
    "relevel": factors.fit_relevel,
}
_TRANSFORMS: dict[str, Callable] = {
    **FACTOR_TRANSFORMS,
    **summaries.SUMMARIES,
    **summaries.SCALINGS,
    "cut": factors.fit_cut,
    "poly": splines.fit_poly,
    "bs": splines.fit_bs,
    "ns": splines.fit_ns,
    "cr": partial(splines.fit_cubic_spline, False),
    "cc": partial(splines.fit_cubic_spline, True),
}
_CONSTANT_FUNCTIONS: dict[str, Callable] = {
    "c": summaries.concatenate_values,
    "[": lambda *others: others,
    "seq": summaries.create_sequence,
    **CONTRASTS,
}


def to_numeric(value: Any) -> Numeric:
    if isinstance(value, Factor):
        value = value.to_logical() or value
    elif isinstance(value, Columns) and len(value.values) == 1:
        value = Numeric(
            value.values[0], None if value.derivative is None else value.derivative.squeeze()
        )
    if isinstance(value, Numeric):
        return value
    kinds = {Factor: "a categorical variable", Columns: "several columns", tuple: "a vector"}
    raise OperandError(f"it needs a number for each row, not {kinds.get(type(value), repr(value))}")


def get_missing_mask(value: Value) -> Array:
    if isinstance(value, Factor):
        return value.codes < 0
    return np.isnan(np.atleast_2d(value.values)).any(0)


def _to_constant(value: Any) -> Any:
    if isinstance(value, Numeric) and value.values.ndim == 0:
        return bool(value.values) if value.logical_levels else float(value.values)
    if isinstance(value, Value):
        raise OperandError("it needs a constant where it has a column")
    return value


def _from_constant(value: Any) -> Any:
    return create_scalar(value) if isinstance(value, float | bool) else value


def _convert_to_numbers(x: Any) -> Numeric:
    x = (x.to_logical() or x.to_codes()) if isinstance(x, Factor) else to_numeric(x)
    return Numeric(x.values, x.derivative)


def _compare_equality(operator: str, left: Any, right: Any) -> Numeric:
    left, right = (right, left) if isinstance(right, Factor) else (left, right)
    if not isinstance(left, Factor) or (left.to_logical() and not isinstance(right, str)):
        return arithmetic.OPERATORS[operator](to_numeric(left), to_numeric(right))
    if isinstance(right, tuple | Contrasts | None):
        raise OperandError(f"{operator} takes one value. For several, write %in%")
    return left.compare_with(
        right if isinstance(right, Factor) else _to_constant(right), operator == "=="
    )


def _find_membership(left: Any, right: Any) -> Numeric:
    """As in R, a missing value is in no set."""
    members = to_tuple(_to_constant(right))
    if isinstance(left, Factor):
        return create_logical(left.find_values(members), False, left)
    if not all(isinstance(member, int | float) for member in members):
        raise OperandError("numbers can be compared only with numbers")
    return create_logical(np.isin(to_numeric(left).values, members), False, left)


def _create_range(left: Any, right: Any) -> Any:
    return _from_constant(summaries.create_sequence(_to_constant(left), _to_constant(right)))


# These take values of any type.
_GENERIC_OPERATORS: dict[str, Callable] = {
    "==": partial(_compare_equality, "=="),
    "!=": partial(_compare_equality, "!="),
    "%in%": _find_membership,
    ":": _create_range,
}
_GENERIC_FUNCTIONS: dict[str, Callable] = {
    **dict.fromkeys(["I", "{"], lambda x: x),
    **dict.fromkeys(["as.numeric", "offset"], _convert_to_numbers),
}


class FormulaEvaluator(Evaluator):
    """Evaluates variables on `columns`, whose rows have the labels `index`.

    `transforms` holds each fitted call, such as a spline with its knots. One that is not yet there
    is fitted with `frequencies` and added. Only the rows in `required_mask` must have a value.
    """

    operators: ClassVar = arithmetic.OPERATORS | _GENERIC_OPERATORS
    functions: ClassVar = (
        arithmetic.FUNCTIONS | _TRANSFORMS | _CONSTANT_FUNCTIONS | _GENERIC_FUNCTIONS
    )

    def __init__(
        self,
        columns: Mapping[str, Value],
        index: pd.Index,
        transforms: dict[Node, Any],
        frequencies: Array | None = None,
        required_mask: Array | bool = True,
    ) -> None:
        self.columns, self.index, self.transforms = columns, index, transforms
        self.frequencies, self.required_mask = frequencies, required_mask
        self._variables: dict[Node, Value] = {}

    def with_column(self, name: str, value: Value) -> "FormulaEvaluator":
        return FormulaEvaluator({**self.columns, name: value}, self.index, self.transforms)

    def evaluate_variable(self, node: Node) -> Value:
        if node not in self._variables:
            with np.errstate(all="ignore"):  # a result that is not finite is refused with its row
                value = self.evaluate(node)
            if not isinstance(value, Value):
                raise InputError(f"{format_node(node)} is a constant, not a value for each row.")
            self._variables[node] = value
        return self._variables[node]

    def evaluate_column(self, node: Node) -> Numeric:
        try:
            return to_numeric(self.evaluate_variable(node))
        except OperandError as error:
            raise InputError(f"{format_node(node)} cannot be used: {error}.") from None

    def get_value(self, name: str) -> Any:
        return self.columns[name] if name in self.columns else _from_constant(CONSTANTS[name])

    def to_numeric(self, value: Any) -> Numeric:
        return to_numeric(value)

    def apply_operator(self, operator: str, left: Any, right: Any) -> Any:
        if operator in _GENERIC_OPERATORS:
            return _GENERIC_OPERATORS[operator](left, right)
        if isinstance(left, tuple) != isinstance(right, tuple):  # as in 1:3 / 4
            left, right = (
                Numeric(require_numbers("a vector", _to_constant(x))) for x in (left, right)
            )
            return tuple(super().apply_operator(operator, left, right).values.tolist())
        return super().apply_operator(operator, left, right)

    def call_function(self, node: Call) -> Any:
        if node.function in _TRANSFORMS:
            return self._apply_transform(node)
        if node.function in _CONSTANT_FUNCTIONS:
            return _from_constant(self.call_with(node, self._evaluate_constant))
        is_generic = node.function in _GENERIC_FUNCTIONS
        return self.call_with(node, self.evaluate if is_generic else self.evaluate_numeric)

    def _evaluate_constant(self, node: Node) -> Any:
        return _to_constant(self.evaluate(node))

    def _apply_transform(self, node: Call) -> Any:
        convert = to_factor if node.function in FACTOR_TRANSFORMS else to_numeric
        argument = self.evaluate(node.arguments[0])
        if isinstance(argument, Numeric) and argument.values.ndim == 0:
            raise OperandError("its first argument must read a column")
        x: Any = convert(argument)
        if node not in self.transforms:
            keywords = {k: self._evaluate_constant(v) for k, v in get_keywords(node).items()}
            arguments = map(self._evaluate_constant, node.arguments[1:])
            fit_transform = _TRANSFORMS[node.function]
            self.transforms[node] = fit_transform(self._get_fitted_rows(x), *arguments, **keywords)
        transform = self.transforms[node]
        if node.function in summaries.SUMMARIES:
            return _from_constant(transform)
        result = transform.apply_to(x)
        if hasattr(transform, "domain"):
            self.check_domain(
                node, node.arguments[0], x, get_missing_mask(result), transform.domain
            )
        return result

    def _get_fitted_rows(self, x: Numeric | Factor) -> FittedValues | Factor:
        assert self.frequencies is not None
        if isinstance(x, Factor):
            return replace(x, codes=np.where(self.frequencies > 0, x.codes, -1))
        is_used = np.isfinite(x.values) & (self.frequencies > 0)
        if not is_used.any():
            raise OperandError("no row has a finite value")
        return FittedValues(x.values[is_used], self.frequencies[is_used])

    def check_domain(
        self, node: Node, argument: Node, x: Numeric | Factor, is_undefined: Array, domain: str
    ) -> None:
        """Refuse the first row in which `argument` has the value `x` and `node` has none."""
        for row in np.flatnonzero(is_undefined & ~get_missing_mask(x) & self.required_mask)[:1]:
            if isinstance(x, Factor):
                text = repr(x.categories.names[x.codes[row]])
            else:
                text = f"{x.values[row]:.15g}"
            raise InputError(
                f"Row {self.index[row]} of {format_label(argument)!r} holds {text}, but "
                f"{format_node(node)} {domain}. Correct the row, or leave it out."
            )
