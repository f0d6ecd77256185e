"""Evaluation of a syntax tree. It can call nothing but the entries of two tables."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar

from zipbayes.errors import InputError, unknown
from zipbayes.expressions import arithmetic
from zipbayes.expressions.arithmetic import Numeric, OperandError, create_scalar
from zipbayes.expressions.nodes import (
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    format_node,
    iter_nodes,
)

_get_signature = cache(inspect.signature)


class Evaluator(ABC):
    """A subclass says what names mean, and may add operators, functions and types of value."""

    operators: ClassVar[Mapping[str, Callable]] = arithmetic.OPERATORS
    functions: ClassVar[Mapping[str, Callable]] = arithmetic.FUNCTIONS

    @classmethod
    def check_syntax(cls, root: Node) -> None:
        """Refuse any operator, function or argument that is not in the tables. It needs no data."""
        for node in iter_nodes(root):
            if isinstance(node, Call):
                cls._check_call(node)
            elif isinstance(node, Chain):
                for operator in (item for item in node.operators if item not in cls.operators):
                    raise InputError(
                        f"The operator {operator} is not supported in {format_node(node)}. "
                        f"Choose from: {' '.join(cls.operators)}."
                    )

    @classmethod
    def get_function(cls, name: str) -> Callable:
        if name.removeprefix("np.") in arithmetic.FUNCTIONS:
            name = name.removeprefix("np.")
        if name not in cls.functions:
            names = sorted((item for item in cls.functions if item[0].isalpha()), key=str.lower)
            raise unknown("function", name, names, max_count=len(names))
        return cls.functions[name]

    @classmethod
    def _check_call(cls, node: Call) -> None:
        signature = _get_signature(cls.get_function(node.function))
        keywords = get_keywords(node)
        try:
            if len(keywords) < len(node.keywords):
                raise TypeError("an argument is repeated")
            signature.bind(*node.arguments, **keywords)
        except TypeError as error:
            names = ", ".join(signature.parameters).replace("others", "…")
            raise InputError(
                f"Invalid arguments in {format_node(node)}: {error}. The arguments of "
                f"{node.function} are: {names}."
            ) from None

    @abstractmethod
    def get_value(self, name: str) -> Any: ...

    def evaluate(self, node: Node) -> Any:
        try:
            match node:
                case Literal(value):
                    return create_scalar(value) if isinstance(value, int | float) else value
                case Name(name):
                    return self.get_value(name)
                case Group(inner):
                    return self.evaluate(inner)
                case Unary(operator, operand):
                    return arithmetic.UNARY_OPERATORS[operator](self.evaluate_numeric(operand))
                case Chain((first, *others), operators):
                    result = self.evaluate(first)
                    for operator, operand in zip(operators, others, strict=True):
                        result = self.apply_operator(operator, result, self.evaluate(operand))
                    return result
                case Call():
                    return self.call_function(node)
        except OperandError as error:
            raise InputError(f"{format_node(node)} cannot be used: {error}.") from None

    def evaluate_numeric(self, node: Node) -> Numeric:
        return self.to_numeric(self.evaluate(node))

    def to_numeric(self, value: Any) -> Numeric:
        if not isinstance(value, Numeric):
            raise OperandError(f"{value!r} is not a number")
        return value

    def apply_operator(self, operator: str, left: Any, right: Any) -> Any:
        return self.operators[operator](self.to_numeric(left), self.to_numeric(right))

    def call_function(self, node: Call) -> Any:
        return self.call_with(node, self.evaluate_numeric)

    def call_with(self, node: Call, convert_argument: Callable[[Node], Any]) -> Any:
        keywords = {name: convert_argument(value) for name, value in get_keywords(node).items()}
        return self.get_function(node.function)(*map(convert_argument, node.arguments), **keywords)


def get_keywords(node: Call) -> dict[str, Node]:
    """Return the keyword arguments under Python's names: `Boundary.knots` as `boundary_knots`."""
    return {name.replace(".", "_").lower(): value for name, value in node.keywords}
