"""Confusing a parameter with a function of it, which can happen on top of any other mistake."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.model.layout import Layout

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Slip:
    code: str
    indices: list[int]
    change: Function
    undo: Function
    slope: Function  # the size of the change's derivative

    def made(self, theta: Array) -> Array:
        return self._through(self.change, theta)

    def undone(self, theta: Array) -> Array:
        return self._through(self.undo, theta)

    @quietly
    def _through(self, function: Function, values: Array) -> Array:
        changed = values.copy()
        changed[..., self.indices] = function(values[..., self.indices])
        return changed


def slips(layout: Layout) -> list[Slip]:
    """Those that this model leaves room for."""
    weights = layout.weight_indices.tolist() if layout.n_components == 2 else []
    powers = np.array([unknown.parameter.power for unknown in layout.unknowns])
    sds, rates = (np.flatnonzero(powers == power).tolist() for power in (1, -1))
    possible = [
        Slip("swapped-weight", weights, lambda w: 1 - w, lambda w: 1 - w, np.ones_like),
        Slip("variance-for-sd", sds, np.square, np.sqrt, lambda sd: 2 * sd),
        Slip("rate-for-scale", rates, np.reciprocal, np.reciprocal, lambda rate: rate**-2),
    ]
    return [slip for slip in possible if slip.indices]
