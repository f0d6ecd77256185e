"""A formula's text, `y ~ terms | terms of the weights`, parsed and checked without any data."""

from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass, field
from itertools import accumulate

from zipbayes import limits
from zipbayes.data.formula.evaluator import CONSTANTS, FACTOR_TRANSFORMS, FormulaEvaluator
from zipbayes.data.formula.terms import expand_terms
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import (
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    format_label,
    get_children,
    iter_nodes,
    list_names,
    strip_parentheses,
)
from zipbayes.expressions.parser import COMPARISONS, iter_tokens, parse_expression


@dataclass(frozen=True)
class ColumnUses:
    """The names that a formula uses in each way, which decides how their cells are read."""

    term: set[str] = field(default_factory=set)  # as a term of its own
    factor: set[str] = field(default_factory=set)  # as in C(year)
    text: set[str] = field(default_factory=set)  # as in survived == 'Yes'
    number: set[str] = field(default_factory=set)  # in any other expression, or as the response

    @classmethod
    def merge_all(cls, uses: Iterable["ColumnUses"]) -> "ColumnUses":
        return cls(*(set().union(*sets) for sets in zip(*map(astuple, uses), strict=True)))

    @property
    def identifiers(self) -> set[str]:
        """Those whose values are only labels, so that every digit of them counts."""
        return (self.factor | self.text) - self.number - self.term

    @property
    def numbers_only(self) -> set[str]:
        """Those that must be numbers, even where a file gives their values labels."""
        return self.number - self.term - self.text

    def add_names(self, node: Node, use: set[str]) -> None:
        """Record the names in `node`, which itself has the given `use`."""
        children = get_children(node := strip_parentheses(node))
        uses = [self.number] * len(children)
        match node:
            case Name(name):
                use.add(name)
            case Call("I"):
                uses[0] = use
            case Call(function) if function in FACTOR_TRANSFORMS:
                uses[0] = self.factor
            case Chain((_, _), ("==" | "!=" | "%in%",)) if any(map(_is_text, children)):
                uses = [self.text, self.text]
        for child, child_use in zip(children, uses, strict=True):
            self.add_names(child, child_use)


class Formula:
    """A name such as `pi` is a constant, unless it is among the table's `column_names`."""

    def __init__(self, text: str, column_names: Collection[str] = ()) -> None:
        if not isinstance(text, str):
            raise InputError(f"The formula must be text, such as 'y ~ x', not {text!r}.")
        self.text = text
        self.response, self.part_nodes = split_formula(parse_expression(text, limits.FORMULA), text)
        _refuse_unsupported_idioms(self.response, *self.part_nodes)
        self.parts = tuple(map(expand_terms, self.part_nodes))
        variables = [variable for part in self.parts for variable in part.variables]
        for node in (self.response, *variables):
            FormulaEvaluator.check_syntax(node)

        self.uses = ColumnUses()
        self.uses.add_names(self.response, self.uses.number)
        for node in variables:
            self.uses.add_names(node, self.uses.term)
        bare_names = {node.name for node in (self.response, *variables) if isinstance(node, Name)}
        self.constants = self.uses.numbers_only.intersection(CONSTANTS)
        self.constants -= {*column_names, *bare_names, *self.categories}
        self.response_columns = self.list_columns([self.response])
        self.covariates = self.list_columns(variables)
        self.variables = list(dict.fromkeys([*self.response_columns, *self.covariates]))
        if not self.response_columns:
            raise InputError(f"The response {self.response_label} reads no column.")

    @property
    def response_label(self) -> str:
        return format_label(self.response)

    @property
    def has_compared_response(self) -> bool:
        node = self.response
        while isinstance(node, Group) or (isinstance(node, Call) and node.function == "I"):
            (node,) = get_children(node)
        if isinstance(node, Chain):
            return node.operators[0] in (*COMPARISONS, "&", "|", "%in%")
        return isinstance(node, Unary) and node.operator in "!~"

    @property
    def has_weight_part(self) -> bool:
        return len(self.parts) == 2

    @property
    def without_weight_part(self) -> str:
        tokens = [token for token in iter_tokens(self.text) if token.kind == "symbol"]
        depths = accumulate((token.text in "([{") - (token.text in ")]}") for token in tokens)
        starts = (
            t.start for t, depth in zip(tokens, depths, strict=True) if t.text == "|" and not depth
        )
        return self.text[: next(starts, None)].strip()

    @property
    def categories(self) -> set[str]:
        """The columns that the formula itself declares categorical, as in `C(year)`."""
        return self.uses.factor

    def list_columns(self, nodes: Iterable[Node]) -> list[str]:
        names = dict.fromkeys(name for node in nodes for name in list_names(node))
        return [name for name in names if name not in self.constants]


def split_formula(root: Node, text: str) -> tuple[Node, tuple[Node, ...]]:
    """Return the response, and the parts before and after any `|`."""
    match root:
        case Chain((response, Chain(parts, ("|",))), ("~",)):
            return strip_parentheses(response), parts
        case Chain((response, part), ("~",)) if not (
            isinstance(part, Chain) and part.operators[0] in ("|", "||")
        ):
            return strip_parentheses(response), (part,)
    raise InputError(
        f"The formula {text[:200]!r} needs one response and at most one '|'. Write it as "
        "'y ~ x + offset(t) | z'."
    )


def _refuse_unsupported_idioms(*roots: Node) -> None:
    for node in (node for root in roots for node in iter_nodes(root)):
        match node:
            case Name(".", False):
                raise InputError("A formula cannot use '.' for the other columns. List them.")
            case Name(name, False) if name.endswith("]"):
                raise InputError(
                    f"A formula cannot use the subscript in {name}. If that is a column's name, "
                    f"write `{name}`."
                )
            case Call("max" | "min" as function, (_, _, *_)):
                raise InputError(
                    f"{format_label(node)} would be one number for all the rows. For a value in "
                    f"each row, write p{function}."
                )
            case Call("C", (_, Name("sum" | "helmert" | "poly" | "treatment" | "SAS" as kind), *_)):
                raise InputError(f"In {format_label(node)}, write contr.{kind} for {kind}.")
            case Call("contr.treatment" | "contr.SAS", (_,), (("base", _),)):
                raise InputError(f"In {format_label(node)}, leave out the number of levels.")
            case Call("poly", (_, _, *_), keywords) if "degree" in dict(keywords):
                raise InputError(
                    f"{format_label(node)} has several columns, and poly takes one. Write the "
                    "terms out, as in poly(x, 2) + poly(z, 2) + x:z."
                )
            case Call("ordered" | "as.ordered"):
                raise InputError(f"For {format_label(node)}, write C(x, contr.poly, levels=c(…)).")
            case Call("cbind"):
                raise InputError(
                    "The response is one column. For cbind(successes, failures), give the "
                    "successes as the response, and a column of their totals as --trials."
                )


def _is_text(node: Node) -> bool:
    if isinstance(node, Call) and node.function in ("c", "["):
        return any(map(_is_text, node.arguments))
    return isinstance(node, Literal) and isinstance(node.value, str)
