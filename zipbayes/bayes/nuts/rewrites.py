"""Changes to a PyTensor graph that keep its value, and avoid what PyTensor does slowly."""

from collections.abc import Callable
from functools import reduce
from typing import Any

DIGAMMA_SHIFT = 8  # from there on, the asymptotic series below is right to 1e-11
DIGAMMA_SERIES = (1 / 240, -1 / 252, 1 / 120, -1 / 12)  # in 1 / x², the highest power first


def in_pairs(outputs: list[Any]) -> list[Any]:
    """With sums and products of two terms only. Of more, its NumPy mode loops over the cells."""
    import pytensor.tensor as pt

    def pairwise(node: Any) -> Any:
        return reduce(node.op, node.inputs) if len(node.inputs) > 2 else None

    return _rewritten(outputs, [pt.add, pt.mul], pairwise)


def without_digamma(outputs: list[Any]) -> list[Any]:
    """With a series for it. PyTensor 2 calls SciPy's, and cannot cache a model that does."""
    import pytensor.tensor as pt

    def series(node: Any) -> Any:
        x = node.inputs[0]
        far = x + DIGAMMA_SHIFT
        tail = reduce(lambda total, coefficient: (total + coefficient) / far**2, DIGAMMA_SERIES, 0)
        return pt.log(far) - 0.5 / far + tail - sum(1 / (x + j) for j in range(DIGAMMA_SHIFT))

    return _rewritten(outputs, [pt.psi], series)


def _rewritten(outputs: list[Any], ops: list[Any], replacement: Callable[[Any], Any]) -> list[Any]:
    """`replacement` gives what takes the place of a node of one of `ops`, or None to leave it."""
    from pytensor.graph import node_rewriter, rewrite_graph
    from pytensor.graph.rewriting.basic import in2out

    @node_rewriter(ops)
    def rewrite(_: Any, node: Any) -> list[Any] | None:
        new = replacement(node)
        return None if new is None else [new.astype(node.outputs[0].dtype)]

    return list(rewrite_graph(outputs, include=(), custom_rewrite=in2out(rewrite)))
