"""The syntax tree of an expression, and its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

LITERALS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "None": None}
_RESERVED = {*LITERALS, "as.factor"}
_IDENTIFIER = re.compile(r"[^\W\d][\w.]*")
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\t": r"\t"})


@dataclass(frozen=True)
class Literal:
    value: float | str | bool | None
    is_logical: bool = False  # keeps TRUE distinct from 1, which Python takes as equal


@dataclass(frozen=True)
class Name:
    name: str
    is_quoted: bool = field(default=False, compare=False)  # written in backticks


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()


@dataclass(frozen=True)
class Unary:
    operator: str
    operand: "Node"


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, applied from left to right. A long sum is one shallow node."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Group:
    """An expression in parentheses."""

    inner: "Node"


Node = Literal | Name | Call | Unary | Chain | Group


def get_children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call(_, arguments, keywords):
            return (*arguments, *(value for _, value in keywords))
        case Chain(operands, _):
            return operands
        case Unary(_, child) | Group(child):
            return (child,)
    return ()


def iter_nodes(node: Node) -> Iterator[Node]:
    """Yield `node` and its descendants, in the order of the text."""
    yield node
    for child in get_children(node):
        yield from iter_nodes(child)


def list_names(node: Node) -> list[str]:
    return list(dict.fromkeys(item.name for item in iter_nodes(node) if isinstance(item, Name)))


def strip_parentheses(node: Node) -> Node:
    return strip_parentheses(node.inner) if isinstance(node, Group) else node


def format_node(node: Node) -> str:
    """Return text that parses to `node`, in the spelling that names coefficients."""
    match node:
        case Literal(str(text)):
            quote = '"' if "'" in text and '"' not in text else "'"
            return quote + text.translate(_ESCAPES).replace(quote, f"\\{quote}") + quote
        case Literal(value):
            return repr(value).replace("inf", "1e999")
        case Name(name):
            return name if _IDENTIFIER.fullmatch(name) and name not in _RESERVED else f"`{name}`"
        case Call(function, arguments, keywords):
            texts = [*map(format_node, arguments)]
            texts += [f"{name}={format_node(value)}" for name, value in keywords]
            joined = ", ".join(texts)
            return {"[": f"[{joined}]", "{": f"{{{joined}}}"}.get(function, f"{function}({joined})")
        case Unary(operator, operand):
            return operator + format_node(operand)
        case Chain((first, *others), operators):
            separators = [{":": ":", "^": " ** "}.get(item, f" {item} ") for item in operators]
            return format_node(first) + "".join(
                map(str.__add__, separators, map(format_node, others))
            )
        case Group(inner):
            return f"({format_node(inner)})"
    raise AssertionError(node)


def format_label(node: Node) -> str:
    """Like `format_node`, but a name that stands alone has no backticks."""
    node = strip_parentheses(node)
    return node.name if isinstance(node, Name) else format_node(node)
