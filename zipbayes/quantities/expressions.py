"""What an expression's names mean for one model and its data."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.display import counted
from zipbayes.errors import InputError, unknown
from zipbayes.expressions import arithmetic
from zipbayes.expressions.arithmetic import Numeric
from zipbayes.expressions.evaluator import Evaluator
from zipbayes.expressions.nodes import Call, Literal, Name, Node, Unary, format_label, get_children
from zipbayes.expressions.parser import parse_expression
from zipbayes.model.lookup import find_parameter_index
from zipbayes.model.problem import Problem
from zipbayes.quantities.distribution import Distribution

Expression = Callable[[Distribution], Array]  # gives a value for each theta

MOMENTS = {"mean": Distribution.mean, "sd": Distribution.sd, "variance": Distribution.variance}
# Each takes the fit, and then the expression's arguments.
DISTRIBUTION_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "density": lambda *arguments: Distribution.density(*arguments),
    "cdf": lambda *arguments: Distribution.cdf(*arguments),
    "quantile": lambda *arguments: Distribution.quantile(*arguments),
    "membership": lambda *arguments: Distribution.memberships(*arguments),
}


def expression(text: str, problem: Problem) -> Expression:
    """Every name is checked here, before anything is fitted."""
    root = parse_expression(text, limits.EXPRESSION)
    _QuantityEvaluator.check_syntax(root)
    resolver = _Resolver(problem)
    resolver.resolve_names(root)
    return lambda fit: _QuantityEvaluator(resolver, fit).evaluate_points(root)


class _QuantityEvaluator(Evaluator):
    functions: ClassVar = arithmetic.FUNCTIONS | DISTRIBUTION_FUNCTIONS

    def __init__(self, resolver: "_Resolver", fit: Distribution) -> None:
        self.resolver, self.fit = resolver, fit

    def evaluate_points(self, node: Node) -> Array:
        return self.evaluate_numeric(node).values + np.zeros(len(self.fit.thetas))

    def get_value(self, name: str) -> Numeric:
        return Numeric(self.resolver.getters[name](self.fit))

    def call_function(self, node: Call) -> Any:
        if node.function not in DISTRIBUTION_FUNCTIONS:
            return super().call_function(node)
        component = self.resolver.components.get(node)
        arguments = map(self.evaluate_points, node.arguments[component is not None :])
        values = DISTRIBUTION_FUNCTIONS[node.function](self.fit, *arguments)
        return Numeric(values if component is None else values[:, component])


class _Resolver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.getters: dict[str, Expression] = {}  # by name
        self.components: dict[Node, int] = {}  # by call of membership

    def resolve_names(self, node: Node) -> None:
        children = get_children(node)
        match node:
            case Name(name):
                self.getters[name] = self._create_getter(name)
            case Literal(str() | None):
                raise InputError(f"{format_label(node)} is not a number.")
            case Call(function) if function in DISTRIBUTION_FUNCTIONS:
                self._check_arguments(function, children)
                if function == "membership":
                    self.components[node], children = self._component(children[0]), children[1:]
        for child in children:
            self.resolve_names(child)

    def _create_getter(self, text: str) -> Expression:
        if text in _QuantityEvaluator.functions:
            raise InputError(f"{text} is a function. Write it as in {text}(0.5).")
        name, _, column = text.removesuffix("]").partition("[")
        if name in MOMENTS:
            column_index = self._column(name, column.strip())
            return lambda fit: MOMENTS[name](fit)[:, column_index]
        index = self._parameter(text)
        return lambda fit: fit.thetas[:, index]

    def _parameter(self, name: str) -> int:
        layout = self.problem.layout
        if not any(layout.unknowns[index].answers_to(name) for index in layout.reported):
            names = [layout.names[index] for index in layout.reported]
            raise unknown("parameter or moment", name, [*MOMENTS, *names])
        return find_parameter_index(layout, name)

    def _column(self, moment: str, column: str) -> int:
        columns = self.problem.data.columns
        if not column and len(columns) > 1:
            raise InputError(f"The data have several columns. Name one: {moment}[{columns[0]}].")
        if column and column not in columns:
            raise unknown("column", column, columns)
        return columns.index(column) if column else 0

    def _check_arguments(self, function: str, arguments: tuple[Node, ...]) -> None:
        column_count = len(self.problem.data.columns)
        if function in ("cdf", "quantile") and column_count > 1:
            raise InputError(f"{function} needs a fit to one column, and this has {column_count}.")
        if len(arguments) != (count := column_count + (function == "membership")):
            expected = counted(count, "argument")
            raise InputError(f"{function} takes {expected} here, not {len(arguments)}.")
        match function, arguments[0]:
            case "quantile", Literal(int(p) | float(p)) if 0 < p < 1:
                pass
            case "quantile", Literal() | Unary("-", Literal()):
                text = format_label(arguments[0])
                raise InputError(f"quantile needs a probability between 0 and 1, not {text}.")

    def _component(self, node: Node) -> int:
        """By its class, or by its number from 1."""
        labels = self.problem.layout.labels
        label = str(node.value) if isinstance(node, Literal) else format_label(node)
        for names in (list(labels), [str(j + 1) for j in range(len(labels))]):
            if label in names:
                return names.index(label)
        raise unknown("component", label, labels)
