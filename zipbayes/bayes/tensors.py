"""The unknowns as tensors.

Numba takes seconds to compile the gradient of a slice or an index, so unknowns are gathered by
constant matrices, whose sums and products it compiles anyway.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zipbayes.arrays import Array


@dataclass
class Tensors:
    pieces: list[tuple[Array, Any]] = field(default_factory=list)  # indices, shaped as their tensor

    def __call__(self, indices: Array) -> Any:
        """A tensor that broadcasts to the shape of `indices`."""
        parts = []
        for known, tensor in self.pieces:
            if np.array_equal(known, indices) or (known.ndim == 0 and (indices == known).all()):
                return tensor
            # Numba caches a compiled function only if its constants are contiguous.
            choice = np.equal.outer(indices, known).astype(float, order="C")
            if choice.any():
                parts.append((choice * tensor).sum(tuple(range(indices.ndim, choice.ndim))))
        return sum(parts[1:], parts[0])


@dataclass
class BlockTensors:
    """A block's parameters, as its family reads them.

    One place gives a tensor that broadcasts to (components, rows); an array of places gives one
    of shape (components, *places.shape).
    """

    tensors: Tensors
    slots: Array
    regressed: Mapping[int, Any]  # by place
    known: Sequence[Any]

    def __getitem__(self, places: int | Array) -> Any:
        if isinstance(places, np.ndarray):
            indices = self.slots[:, places]
            return self.tensors(indices) + np.zeros(indices.shape)
        if places in self.regressed:
            return self.regressed[places]
        return column(self.tensors, self.slots[:, places])

    def __iter__(self) -> Iterator[Any]:
        yield from (self[place] for place in range(self.slots.shape[1]))
        yield from self.known


def column(tensors: Tensors, indices: Array) -> Any:
    """One value for each component, ready to broadcast against the data; a scalar if it can be."""
    tensor = tensors(indices if len(set(indices)) > 1 else np.array(indices[0]))
    return tensor[:, None] if tensor.ndim else tensor
