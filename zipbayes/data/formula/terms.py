"""The term algebra of one part of a formula: R's `+ - : * / %in% ^`, the intercept and offsets."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import (
    Call,
    Chain,
    Group,
    Literal,
    Node,
    Unary,
    format_label,
    format_node,
    list_names,
    strip_parentheses,
)

TERM_OPERATORS = frozenset({"+", "-", ":", "*", "/", "%in%", "^"})

Term = tuple[Node, ...]  # the variables that it multiplies
# Terms as tuples of their variables' indices, in order, keyed so that a:b is b:a.
TermSet = dict[frozenset[int], tuple[int, ...]]


@dataclass(frozen=True)
class Terms:
    terms: tuple[Term, ...]  # by degree, so the intercept, (), is first if there is one
    offsets: tuple[Node, ...]
    variables: tuple[Node, ...]  # all that the text names, even in terms that it removes


def expand_terms(node: Node) -> Terms:
    algebra = TermAlgebra()
    term_set = algebra.expand_node(node, sign=1)
    return algebra.collect_terms(create_terms([()] * algebra.has_intercept) | term_set)


def is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


def format_term(term: Term) -> str:
    return ":".join(map(format_label, term)) or "Intercept"


def create_terms(terms: Iterable[tuple[int, ...]]) -> TermSet:
    term_set: TermSet = {}
    for term in terms:
        term_set.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(term_set) > limits.PARAMETERS:
            raise InputError(
                f"The formula has more than the limit of {limits.PARAMETERS:,} terms. Use fewer "
                "variables, or interactions of a lower order."
            )
    return term_set


class TermAlgebra:
    def __init__(self) -> None:
        self.variable_indices: dict[Node, int] = {}
        self.has_intercept = True
        self.product_count = 0

    def collect_terms(self, term_set: TermSet) -> Terms:
        variables = tuple(self.variable_indices)
        terms = [tuple(variables[index] for index in term) for term in term_set.values()]
        offsets = tuple(term[0] for term in terms if term and is_offset(term[0]))
        regressors = (term for term in terms if not any(map(is_offset, term)))
        return Terms(tuple(sorted(regressors, key=self.get_degree)), offsets, variables)

    def get_degree(self, term: Term) -> int:
        return len(term)

    def expand_node(self, node: Node, sign: int) -> TermSet:
        """`sign` is 1 for terms that are added, −1 for removed ones, and 0 inside a product."""
        match node:
            case Literal(0 | 1 as value, False) if sign:
                self.has_intercept = (value == 1) == (sign == 1)
                return {}
            case Unary("-", Literal() as operand):
                return self.expand_node(operand, -sign)
            case Unary("+", operand):
                return self.expand_node(operand, sign)
            case Group(Chain(operands, ("|" | "||", *_))):
                raise _create_random_effect_error(operands[-1])
            case Group(inner):
                is_variable = not _is_term_expression(inner)  # as in (x > 3)
                return (
                    self.add_variable(inner, sign) if is_variable else self.expand_node(inner, sign)
                )
            case Chain((base, exponent), ("^",)):
                return self.expand_power(base, exponent)
            case Chain() if _is_term_expression(node):
                return self.expand_chain(node, sign)
            case Chain() | Unary() | Literal():
                raise InputError(
                    f"{format_node(node)} is not a term. Between terms, + - * / : ^ add, remove "
                    "and cross them, and 0 or 1 stands alone. For arithmetic, write I(…), as in "
                    "I(x / 10)."
                )
        return self.add_variable(node, sign)

    def add_variable(self, node: Node, sign: int) -> TermSet:
        if is_offset(node) and sign != 1:
            raise InputError(
                f"{format_node(node)} cannot be removed or be in an interaction. Add it with +. "
                "To subtract it, write offset(-…)."
            )
        index = self.variable_indices.setdefault(node, len(self.variable_indices))
        return create_terms([(index,)])

    def expand_chain(self, node: Chain, sign: int) -> TermSet:
        is_sum = node.operators[0] in "+-"
        result = self.expand_node(node.operands[0], sign if is_sum else 0)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.expand_node(operand, {"+": sign, "-": -sign}.get(operator, 0))
            if not (is_sum or (result and right)):
                raise InputError(f"In {format_node(node)}, an operand of {operator} has no terms.")
            result = self.apply_operator(operator, result, right)
        return result

    def apply_operator(self, operator: str, left: TermSet, right: TermSet) -> TermSet:
        if operator == "-":
            return {key: term for key, term in left.items() if key not in right}
        if operator == ":":
            return self.multiply_terms(left, right)
        if operator == "%in%":
            return self.multiply_terms(left, _join_terms(right))
        if operator == "/":
            right = self.multiply_terms(_join_terms(left), right)
        elif operator == "*":
            right = _unite_terms(right, self.multiply_terms(left, right))
        return _unite_terms(left, right)

    def multiply_terms(self, left: TermSet, right: TermSet) -> TermSet:
        self.product_count += len(left) * len(right)
        if self.product_count > limits.TERM_PRODUCTS:
            raise InputError(
                f"The formula multiplies more than the limit of {limits.TERM_PRODUCTS:,} pairs of "
                "terms. Use interactions of a lower order."
            )
        return create_terms(a + b for a, b in product(left.values(), right.values()))

    def expand_power(self, base: Node, exponent: Node) -> TermSet:
        terms, power = self.expand_node(base, 0), f"{format_node(base)}^{format_node(exponent)}"
        match exponent:
            case Literal(int(order), False) if order >= 1 and len(terms) > 1:
                return self.raise_terms(terms, order)
        raise InputError(
            f"In a formula, {power} crosses terms with each other, as (a + b + c)^2 does. For a "
            f"power, write I({power})."
        )

    def raise_terms(self, terms: TermSet, order: int) -> TermSet:
        result = terms
        for _ in range(order - 1):
            previous, result = result, self.multiply_terms(terms, result)
            if list(result.values()) == list(previous.values()):
                break
        return result


def _is_term_expression(node: Node) -> bool:
    match strip_parentheses(node):
        case Chain(_, operators):
            return TERM_OPERATORS.issuperset(operators) or operators[0] in ("|", "||")
        case Unary(operator):
            return operator in TERM_OPERATORS
    return True


def _unite_terms(left: TermSet, right: TermSet) -> TermSet:
    """Extend `left` in place, so that a long sum takes linear time."""
    for key, term in right.items():
        left.setdefault(key, term)
    return left if len(left) <= limits.PARAMETERS else create_terms(left.values())


def _join_terms(terms: TermSet) -> TermSet:
    return create_terms([sum(terms.values(), ())])


def _create_random_effect_error(grouping: Node) -> InputError:
    group = next(iter(list_names(grouping)), "group")
    return InputError(
        f"The formula has a random effect of {group}, and random effects are not supported. For a "
        f"few groups, write C({group}), which gives each a coefficient. For many, leave the term "
        f"out and use --cluster {group}, or fit with glmmTMB or Bambi. For a logical or, write "
        "I(a | b)."
    )
