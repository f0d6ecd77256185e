"""The point mass at zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.families.base import (
    Family,
    Measure,
    Params,
)


@dataclass(frozen=True)
class Zero(Family):
    """A point mass at zero: the structural zeros of a zero-inflated, hurdle or two-part model.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.Mixture([zb.Zero(), zb.Poisson()]).name
    'zip'
    """

    name = "zero"
    measure = Measure.ATOM
    needs = "zero"
    formula = "δ₀(x)"
    parameters = ()
    placeholder = 0.0

    def supports(self, x: Array) -> Array:
        return x == 0

    def log_density(self, x: Array, params: Params) -> Array:
        return np.zeros((1, len(x)))

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        return 0.0

    def cdf(self, x: Array, params: Params) -> Array:
        return (x >= 0).astype(float)

    def moments(self, params: Params) -> tuple[Array, Array]:
        return np.zeros((1, 1, 1)), np.zeros((1, 1, 1, 1))

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return np.zeros(size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        return {}
