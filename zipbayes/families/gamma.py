"""The gamma distribution, by its mean and its shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import digamma, gammainc, gammaln, zeta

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
from zipbayes.families.default_priors import rate_prior
from zipbayes.families.parameter import Domain, Parameter, Ties


@dataclass(frozen=True)
class Gamma(Family):
    """Positive values with the mean `mu` and the variance mu² / shape.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.Gamma()]), [1.0, 2.0, 9.0]).values["mu"], 4)
    4.0
    """

    name = "gamma"
    measure = Measure.CONTINUOUS
    needs = "positive numbers"
    formula = "(shape x / μ)^shape exp(−shape x / μ) / (x Γ(shape))"
    heavier = "lognormal"
    parameters = (
        Parameter("mu", Domain.POSITIVE, "the mean"),
        Parameter("shape", Domain.POSITIVE, "the shape: the variance is μ² / shape", spread=True),
    )

    def supports(self, x: Array) -> Array:
        return x > 0

    def log_density(self, x: Array, params: Params) -> Array:
        mean, shape = params
        constant = shape * (np.log(shape) - 1) - gammaln(shape)
        return constant - shape * _deviance(x, mean) - np.log(x)

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        mean, shape = params
        return pm.logp(pm.Gamma.dist(alpha=shape, beta=shape / mean), x)

    def cdf(self, x: Array, params: Params) -> Array:
        mean, shape = params
        return gammainc(shape, shape * x.clip(0) / mean)

    def moments(self, params: Params) -> tuple[Array, Array]:
        return scalar_moments(params[0], params[0] ** 2 / params[1])

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return rng.gamma(params[1], params[0] / params[1], size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        # Tied values reward an infinite shape, which an exponential tail rules out.
        return {"mu": rate_prior(estimates[0]), "shape": rate_prior(estimates[1])}

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        mean, shape = params
        precise = counts * shape
        mean = ties.keep(0, ties.ratio(0, total(precise, x), total(precise)), mean)
        # The shape solves ln(shape) − ψ(shape) = deviance, by Newton's method on 1 / shape.
        deviance = ties.ratio(1, total(counts, _deviance(x, mean)), total(counts))
        best = (3 - deviance + np.sqrt((deviance - 3) ** 2 + 24 * deviance)) / (12 * deviance)
        for _ in range(3):  # the start is within 1.5%
            slope = best - best**2 * zeta(2, best)
            best = 1 / (1 / best + (np.log(best) - digamma(best) - deviance) / slope)
        return mean, ties.keep(1, best, shape)

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        mean, shape = params
        across = (x - mean) / mean**2
        first = [shape * across, np.log(shape) - digamma(shape) - _deviance(x, mean)]
        along = shape * (1 - 2 * x / mean) / mean**2
        return first, [[along, across], [across, 1 / shape - zeta(2, shape)]]


def _deviance(x: Array, mean: Array) -> Array:
    """Half of each row's unit deviance."""
    ratio = x / mean
    return ratio - 1 - np.log(ratio)
