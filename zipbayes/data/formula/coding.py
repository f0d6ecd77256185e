"""Which factors of each term get contrasts, and which get an indicator for every level.

A term spans one subspace for each subset of its factors: their contrasts, times its numeric
variables. It is coded with the subspaces that no earlier term spans, which gives full rank. This
is the method that patsy documents. R's rule gives the same span, but for the case that
`find_missing_margin` detects.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from zipbayes.data.formula.terms import Term
from zipbayes.expressions.nodes import Node

Block = dict[Node, bool]  # variables that are multiplied, and whether each takes contrasts


def iter_blocks(terms: Sequence[Term], factors: Collection[Node]) -> Iterator[tuple[Term, Block]]:
    """Yield each term's blocks. `factors` are the variables whose columns sum to 1."""
    spanned: set[frozenset[Node]] = set()
    for term in terms:
        margins = [item for item in _iter_margins(term, factors) if frozenset(item) not in spanned]
        spanned.update(map(frozenset, margins))
        blocks: list[Block] = []
        for margin in sorted(margins, key=len):
            blocks = _merge_block(blocks, {node: node in factors for node in margin})
        yield from ((term, block) for block in blocks)


def _iter_margins(term: Term, optional: Collection[Node]) -> Iterator[Term]:
    """Yield the term without each subset of its `optional` variables."""
    for choice in product(*([(node,), ()] if node in optional else [(node,)] for node in term)):
        yield sum(choice, ())


def _merge_block(blocks: list[Block], new: Block) -> list[Block]:
    """A block with a factor's contrasts and the same block without it are one with indicators."""
    for block in blocks:
        if len(block) == len(new) - 1 and block.items() <= new.items():
            (added,) = new.keys() - block.keys()
            if new[added]:
                others = [other for other in blocks if other is not block]
                return sorted(_merge_block(others, new | {added: False}), key=len)
    return [*blocks, new]


def find_missing_margin(
    terms: Sequence[Term], factors: Collection[Node]
) -> tuple[Term, Term] | None:
    """Return a term, and a margin of it that R's coding leaves out of the model, if there is one.

    R gives a factor contrasts if the rest of its term is contained in any earlier term, even one
    that does not span it, as x:z does not span x in `x:z + x:g`.
    """
    sets = [frozenset(term) for term in terms]
    first_factor = next((node for term in terms for node in term if node in factors), None)
    spanned: set[frozenset[Node]] = set()
    for index, term in enumerate(terms):
        with_indicators = {
            node
            for node in term
            if node in factors
            and len(term) > 1
            and not any(map((sets[index] - {node}).issubset, sets[:index]))
        }
        if () not in terms and first_factor in term:  # with no intercept, it has every level
            with_indicators.add(first_factor)
            first_factor = None
        spanned.update(map(frozenset, _iter_margins(term, with_indicators)))
    margins = ((term, margin) for term in terms for margin in _iter_margins(term, factors))
    return next((pair for pair in margins if frozenset(pair[1]) not in spanned), None)
