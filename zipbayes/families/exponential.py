"""The exponential distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    scalar_moments,
    total,
)
from zipbayes.families.conjugacy import Conjugate, Gamma
from zipbayes.families.default_priors import rate_prior
from zipbayes.families.parameter import Domain, Parameter, Ties


@dataclass(frozen=True)
class Exponential(Family):
    """Waiting times with the rate `lambda`, and so the mean 1 / lambda.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.Exponential()]), [1.0, 2.0, 9.0]).values["lambda"], 4)
    0.25
    """

    name = "exponential"
    measure = Measure.CONTINUOUS
    needs = "numbers from 0 up"
    formula = "λ exp(−λx)"
    heavier = "gamma"
    parameters = (
        Parameter("lambda", Domain.POSITIVE, "the rate, or 1 / mean", spread=True, power=-1),
    )

    def supports(self, x: Array) -> Array:
        return x >= 0

    def log_density(self, x: Array, params: Params) -> Array:
        (rate,) = params
        return np.log(rate) - rate * x

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        return pm.logp(pm.Exponential.dist(lam=params[0]), x)

    def cdf(self, x: Array, params: Params) -> Array:
        return -np.expm1(-params[0] * x.clip(0))

    def moments(self, params: Params) -> tuple[Array, Array]:
        return scalar_moments(1 / params[0], 1 / params[0] ** 2)

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return rng.exponential(1 / params[0], size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        return {"lambda": rate_prior(estimates[0])}

    @property
    def conjugates(self) -> list[Conjugate]:
        return [Conjugate([0], Gamma, lambda x, counts, _: (total(counts), total(counts, x)))]

    def unit_errors(self, values: Array) -> Array:
        return values

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        return [ties.keep(0, ties.ratio(0, total(counts), total(counts, x)), params[0])]

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        (rate,) = params
        return [1 / rate - x], [[-1 / rate**2]]
