"""A precedence-climbing parser for R's expression syntax, and Python's spellings of the same."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import (
    LITERALS,
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    get_children,
)

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# As in R's ?Syntax. Python's // and % keep Python's precedence.
R_PRECEDENCE = {
    "~": 10,
    **dict.fromkeys(["|", "||"], 20),
    **dict.fromkeys(["&", "&&"], 30),
    **dict.fromkeys(COMPARISONS, 50),
    **dict.fromkeys(["+", "-"], 60),
    **dict.fromkeys(["*", "/", "//", "%"], 70),
    **dict.fromkeys(["%%", "%/%", "%in%"], 80),
    ":": 90,
    "^": 110,
}
_UNARY_PRECEDENCE = {"!": 40, "+": 100, "-": 100, "~": 100}
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_SYNONYMS = {"**": "^", "−": "-", "×": "*", "as.factor": "factor"}
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_TOKEN = re.compile(
    r"""(?P<number>(?>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)(?![\w.]))
    |(?P<space>\s+|(?:splines|stats|base)::)
    |(?P<name>[\w.]+)
    |(?P<quoted>`[^`]+`)
    |(?P<string>'(?:[^'\\]|\\[nt\\'"])*'|"(?:[^"\\]|\\[nt\\'"])*")
    |(?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|[-−+*×/%^:~|&!<>=,()\[\]{}])""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # a group of _TOKEN, or "end"
    text: str
    start: int


def parse_expression(
    text: str, max_length: int, precedence: Mapping[str, int] = R_PRECEDENCE
) -> Node:
    """Return the syntax tree of `text`, or raise an InputError that quotes the invalid part."""
    if len(text) > max_length:
        raise InputError(f"The text has {len(text):,} characters; the limit is {max_length:,}.")
    parser = _Parser(text, precedence)
    node = parser.parse_operation(0, 0)
    if parser.token.kind != "end":
        raise parser.create_error("an operator")
    level, depth = [node], 0
    while level := [child for parent in level for child in get_children(parent)]:
        _check_depth(depth := depth + 1)
    return node


def _check_depth(depth: int) -> None:
    if depth > limits.EXPRESSION_DEPTH:
        raise InputError(f"The text is nested deeper than the limit of {limits.EXPRESSION_DEPTH}.")


class _Parser:
    def __init__(self, text: str, precedence: Mapping[str, int]) -> None:
        self.text, self.precedence = text, precedence
        self.tokens, self.index = list(iter_tokens(text)), 0

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    def accept_symbol(self, symbol: str) -> bool:
        is_match = self.token[:2] == ("symbol", symbol)
        self.index += is_match
        return is_match

    def create_error(self, expected: str) -> InputError:
        return _create_syntax_error(self.text, self.token.start, expected)

    def parse_operation(self, min_precedence: int, depth: int) -> Node:
        """Parse operands joined by operators whose precedence is at least `min_precedence`."""
        _check_depth(depth)
        node = self.parse_operand(depth)
        while (precedence := self.precedence.get(self.token.text, -1)) >= min_precedence:
            operands, operators = [node], list[str]()
            while self.precedence.get(operator := self.token.text) == precedence:
                if operators and operator in COMPARISONS:
                    raise self.create_error("& between two comparisons, as in a < x & x < b,")
                self.index += 1
                operators.append(operator)
                is_left_associative = operator != "^"
                operands.append(self.parse_operation(precedence + is_left_associative, depth + 1))
            node = Chain(tuple(operands), tuple(operators))
        return node

    def parse_operand(self, depth: int) -> Node:
        kind, text, _ = self.token
        if kind == "end" or (kind == "symbol" and text not in (*_UNARY_PRECEDENCE, *"([{")):
            raise self.create_error("a name or a number")
        self.index += 1
        if kind == "number":
            digits = text.removesuffix("L").replace("_", "")
            return Literal(int(digits) if digits.isdigit() and len(digits) < 30 else float(digits))
        if kind == "string":
            return Literal(re.sub(r"\\(.)", lambda match: _ESCAPES[match[1]], text[1:-1]))
        if kind == "quoted":
            return Name(text[1:-1], is_quoted=True)
        if kind == "name":
            if self.accept_symbol("("):
                return self.parse_arguments(text, ")", depth)
            return Literal(LITERALS[text], text != "None") if text in LITERALS else Name(text)
        if text in _UNARY_PRECEDENCE:
            return Unary(text, self.parse_operation(_UNARY_PRECEDENCE[text], depth + 1))
        if text != "(":
            return self.parse_arguments(text, _CLOSING_BRACKETS[text], depth)
        inner = self.parse_operation(0, depth + 1)
        if not self.accept_symbol(")"):
            raise self.create_error("')'")
        return Group(inner)

    def parse_arguments(self, function: str, closing_bracket: str, depth: int) -> Call:
        arguments, keywords = [], []
        while not self.accept_symbol(closing_bracket):
            if self.token.kind == "name" and self.tokens[self.index + 1].text == "=":
                keyword = self.token.text
                self.index += 2
                value = self.parse_operation(0, depth + 1)
                if value in (Name("T"), Name("F")):  # as in raw=T, even beside a column T
                    value = Literal(value == Name("T"), is_logical=True)
                keywords.append((keyword, value))
            else:
                arguments.append(self.parse_operation(0, depth + 1))
            if not self.accept_symbol(",") and self.token.text != closing_bracket:
                raise self.create_error(f"',' or {closing_bracket!r}")
        return Call(function, tuple(arguments), tuple(keywords))


def iter_tokens(text: str) -> Iterator[Token]:
    start = 0
    while start < len(text):
        if not (match := _TOKEN.match(text, start)):
            is_quote = text[start] in "'\"`"
            expected = "a closed quotation" if is_quote else "a name, a number or an operator"
            raise _create_syntax_error(text, start, expected)
        kind = str(match.lastgroup)
        end = _find_subscript_end(text, match.end()) if kind == "name" else match.end()
        if kind != "space":
            yield Token(kind, _SYNONYMS.get(text[start:end], text[start:end]), start)
        start = end
    yield Token("end", "", start)


def _find_subscript_end(text: str, start: int) -> int:
    """A subscript is part of a name, and may contain brackets, as in `count[site[T.b]]`."""
    if not text.startswith("[", start):
        return start
    depth = 0
    for index in range(start, len(text)):
        depth += {"[": 1, "]": -1}.get(text[index], 0)
        if depth == 0:
            return index + 1
    raise InputError(f"The bracket in {text[max(start - 30, 0) : start + 10]!r} is never closed.")


def _create_syntax_error(text: str, start: int, expected: str) -> InputError:
    location = repr(text[start : start + 20]) if start < len(text) else "the end"
    excerpt = text if len(text) <= 200 else f"…{text[max(start - 60, 0) : start + 20]}…"
    return InputError(f"Cannot read {excerpt!r}: expected {expected} at {location}.")
