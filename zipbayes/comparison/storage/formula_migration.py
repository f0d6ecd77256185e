"""Rewrites a formula saved up to release 0.3.1 so that it gives the design that was fitted.

Those releases read the terms by formulaic's algebra, and each variable as a Python expression on
pandas columns. The text is only parsed here, never evaluated.
"""

from collections.abc import Iterator
from contextlib import suppress

from zipbayes import limits
from zipbayes.data.formula.syntax import Formula, split_formula
from zipbayes.data.formula.terms import Term, TermAlgebra, Terms, TermSet, create_terms
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import (
    Call,
    Chain,
    Group,
    Literal,
    Node,
    Unary,
    format_node,
    strip_parentheses,
)
from zipbayes.expressions.parser import COMPARISONS, R_PRECEDENCE, parse_expression

_PRECEDENCE = R_PRECEDENCE | {"|": 55, "&": 57, "%in%": R_PRECEDENCE["*"]}
# The number of positional arguments that still mean the same, and the names of later ones.
_LATER_ARGUMENTS = {
    "poly": (2, ["raw"]),
    "bs": (5, ["lower_bound", "upper_bound", "extrapolation"]),
}


def migrate_formula(text: str, has_point_mass: bool) -> str:
    """Return `text` itself if it still means the same."""
    response_node, part_nodes = split_formula(
        parse_expression(text, limits.FORMULA, _PRECEDENCE), text
    )
    responses = _expand_part(response_node, has_intercept=False).terms
    if len(responses) != 1 or not (variables := responses[0]):
        raise InputError(f"The saved formula {text[:200]!r} does not have one response.")
    response = (
        variables[0] if len(variables) == 1 else Chain(variables, ("*",) * (len(variables) - 1))
    )
    parts = [_convert_logicals(_expand_part(node, has_intercept=True)) for node in part_nodes]
    if has_point_mass and len(parts) == 1 and parts[0].offsets:
        parts *= 2  # the zero part copied the offsets as they were
    with suppress(InputError):
        formula = Formula(text)
        if formula.response == response and list(map(_get_key, formula.parts)) == list(
            map(_get_key, parts)
        ):
            return text
    return f"{format_node(response)} ~ {' | '.join(map(_format_terms, parts))}"


def _get_key(terms: Terms) -> tuple[object, ...]:
    return terms.terms, terms.offsets, set(terms.variables)


def _format_terms(terms: Terms) -> str:
    texts = [":".join(map(format_node, term)) for term in terms.terms if term]
    texts += map(format_node, terms.offsets)
    return " + ".join(texts if () in terms.terms else ["0", *texts]) or "1"


def _expand_part(node: Node, has_intercept: bool) -> Terms:
    algebra = _FormulaicAlgebra()
    expanded = algebra.collect_terms(algebra.expand_sum(node, create_terms([()] * has_intercept)))
    terms = tuple(map(_absorb_multipliers, expanded.terms))
    return Terms(terms, expanded.offsets, (*(n for term in terms for n in term), *expanded.offsets))


def _absorb_multipliers(term: Term) -> Term:
    """`2:x` was twice x."""
    numbers = [node for node in term if isinstance(node, Literal)]
    if not numbers:
        return term
    first, *others = (node for node in term if node not in numbers)
    return Call("I", (Chain((*numbers, first), ("*",) * len(numbers)),)), *others


class _FormulaicAlgebra(TermAlgebra):
    """Here the intercept is a term like any other, 0 is −1, and `a %in% b` is `b / a`."""

    def get_degree(self, term: Term) -> int:
        return sum(not isinstance(node, Literal) for node in term)

    def expand_sum(self, node: Node, result: TermSet) -> TermSet:
        for is_added, operand in _iter_summands(node):
            result = self.apply_operator(
                "+" if is_added else "-", result, self.expand_product(operand)
            )
        return result

    def expand_product(self, node: Node) -> TermSet:
        match node:
            case Literal(1):
                return create_terms([()])
            case Group(inner):
                return self.expand_sum(inner, {})
            case Chain((base, Literal(int(order))), ("^",)):
                return self.raise_terms(self.expand_product(base), order)
            case Chain((first, *others), operators):
                result = self.expand_product(first)
                for operator, right in zip(
                    operators, map(self.expand_product, others), strict=True
                ):
                    arguments = (
                        ("/", right, result) if operator == "%in%" else (operator, result, right)
                    )
                    result = self.apply_operator(*arguments)
                return result
        return self.add_variable(_migrate_expression(node), sign=1)


def _iter_summands(node: Node, is_added: bool = True) -> Iterator[tuple[bool, Node]]:
    match node:
        case Chain(operands, ("+" | "-", *_) as operators):
            for operator, operand in zip(("+", *operators), operands, strict=True):
                yield from _iter_summands(operand, operator == "+")
        case Unary(operator, operand):
            yield from _iter_summands(operand, is_added == (operator == "+"))
        case Chain((first, *others), operators):  # -a:b was -(a:b)
            for is_first_added, unsigned in _iter_summands(first, is_added):
                yield is_first_added, Chain((unsigned, *others), operators)
        case Literal(0):
            yield not is_added, Literal(1)
        case _:
            yield is_added, node


def _convert_logicals(terms: Terms) -> Terms:
    """A logical was one column. It still is, where the rest of its term is in the model too."""
    present = set(map(frozenset, terms.terms))
    numeric = {
        node: Call("as.numeric", (node,))
        for term in terms.terms
        for node in term
        if _is_logical(node) and frozenset(term) - {node} not in present
    }
    converted = tuple(tuple(numeric.get(node, node) for node in term) for term in terms.terms)
    return Terms(converted, terms.offsets, tuple(numeric.get(n, n) for n in terms.variables))


def _is_logical(node: Node) -> bool:
    """Whether pandas gave the migrated expression the type bool."""
    match strip_parentheses(node):
        case Chain(operands, operators) if set(operators) <= {"*", "&", "|"}:
            return all(map(_is_logical, operands)) or "*" not in operators
        case Chain(_, (operator, *_)):
            return operator in COMPARISONS
        case Call("I" | "{" | "abs" | "np.abs", (operand,)) | Unary("+" | "~", operand):
            return _is_logical(operand)
        case Literal(_, is_logical):
            return is_logical
    return False


def _migrate_expression(node: Node) -> Node:
    match node:
        case Group(inner):
            return Group(_migrate_expression(inner))
        case Unary(operator, operand):
            operand = _migrate_expression(operand)
            return Unary("~" if operator == "-" and _is_logical(operand) else operator, operand)
        case Chain(operands, operators):
            return _migrate_chain(list(map(_migrate_expression, operands)), list(operators))
        case Call(function, arguments, keywords):
            keywords = tuple((name, _migrate_expression(value)) for name, value in keywords)
            return _migrate_call(
                function, list(map(_migrate_expression, arguments)), dict(keywords)
            )
    return node


def _migrate_chain(operands: list[Node], operators: list[str]) -> Node:
    while operators[:1] == ["+"] and all(map(_is_logical, operands[:2])):  # NumPy's + was an or
        operands[:2], operators = [Group(Chain(tuple(operands[:2]), ("|",)))], operators[1:]
    if operators and operators[0] in COMPARISONS:  # & and | bound more tightly than it
        operands = [
            Group(x) if isinstance(x, Chain) and x.operators[0] in "&|" else x for x in operands
        ]
    return Chain(tuple(operands), tuple(operators)) if operators else operands[0]


def _migrate_call(function: str, arguments: list[Node], keywords: dict[str, Node]) -> Call:
    if not arguments and (
        name := next((n for n in ("x", "data", "values") if n in keywords), None)
    ):
        arguments = [keywords.pop(name)]
    if function in _LATER_ARGUMENTS:
        count, names = _LATER_ARGUMENTS[function]
        arguments, keywords = (
            arguments[:count],
            dict(zip(names, arguments[count:], strict=False)) | keywords,
        )
    if function == "as.numeric":
        function = "I"
    elif function == "factor" and (arguments[1:] or keywords.keys() - {"levels"}):
        function = "C"
    # A number was always a level, never a position.
    if function in ("relevel", "contr.treatment", "contr.SAS") and arguments:
        arguments[-1] = _quote_position(arguments[-1])
    keywords |= {
        name: _quote_position(keywords[name]) for name in keywords.keys() & {"ref", "base"}
    }
    return Call(function, tuple(arguments), tuple(keywords.items()))


def _quote_position(node: Node) -> Node:
    match node:
        case Literal(int(value) | float(value), False) if value in range(1, limits.PARAMETERS + 1):
            return Literal(f"{value:.0f}")
    return node
