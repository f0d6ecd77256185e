"""What both engines ask of a set of quantities."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout

DIFFERENCE = 1e-3  # of a direction, which is about a standard error long


class Quantities(ABC):
    """Named functions of theta. Where rows have distributions of their own, they may read them."""

    unbounded: ClassVar[bool] = False  # whether they are known to range over the whole line

    layout: Layout
    rows: Sample

    @property
    @abstractmethod
    def definitions(self) -> dict[str, str]:
        """What each is, by its name."""

    @abstractmethod
    def __call__(self, thetas: Array) -> Array:
        """From (points, unknowns) to (points, quantities), by every row."""

    @abstractmethod
    def on(self, chosen: Array, frequencies: Array) -> "Quantities":
        """The same functions, as some of the rows give them."""

    @quietly
    def linearized(self, theta: Array, directions: Array) -> tuple[Array, Array]:
        """The values at `theta`, and their slopes (quantities, directions) along each column."""
        room = np.abs(self.layout.bounds - theta).min(0)[:, None] / np.abs(directions)
        steps = np.fmin(DIFFERENCE, np.fmin.reduce(room) / 10)[:, None]
        moves = steps * directions.T
        values = self(np.vstack([theta, theta + moves, theta - moves]))
        above, below = np.split(values[1:], 2)
        return values[0], ((above - below) / (2 * steps)).T
