"""Links between a parameter's range and the real line, each written once for both engines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Any, Any], Any]  # of a linear predictor, and NumPy or pytensor.tensor
    slopes: Callable[[Array], tuple[Any, Any]]  # the inverse's two derivatives, at a value
    longest_step: float  # of Newton's method on the predictor; a curved link soon leaves it behind
    limit: float  # of the predictor in NumPy, so that products of the values stay finite

    def value(self, predictor: Array) -> Array:
        return self.inverse(np.clip(predictor, -self.limit, self.limit), np)

    def __reduce__(self) -> str:
        """Pickled by its name in this module, so that a copy is the same link."""
        return self.name.upper()


IDENTITY = Link("identity", lambda v: v, lambda eta, _: eta, lambda _: (1.0, 0.0), np.inf, np.inf)
LOG = Link("log", np.log, lambda eta, math: math.exp(eta), lambda v: (v, v), 3, 150)
LOGIT = Link(
    "logit",
    lambda p: np.log(p) - np.log1p(-p),
    lambda eta, math: 1 / (1 + math.exp(-eta)),
    lambda p: (p * (1 - p), p * (1 - p) * (1 - 2 * p)),
    3,
    36,
)
