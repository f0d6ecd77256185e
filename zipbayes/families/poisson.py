"""The Poisson distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaincc, gammaln

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    is_count,
    scalar_moments,
    total,
)
from zipbayes.families.conjugacy import Conjugate, Gamma
from zipbayes.families.default_priors import rate_prior
from zipbayes.families.parameter import Domain, Parameter, Ties

TINY = 1e-300  # in place of a mean of 0, so that 0 · log 0 is 0
LARGE_COUNT = 1e6  # past it, the usual terms are so large that they cancel to rounding error
LARGEST_RATE = 1e15  # NumPy refuses much larger ones, at which a Poisson is Gaussian anyway
MEAN_COUNT = Parameter(
    "lambda",
    Domain.POSITIVE,
    "the mean count",
    edges={0.0: "that component is a point mass at zero, as in the zip model"},
    coefficient="count",
)


@dataclass(frozen=True)
class Poisson(Family):
    """Counts whose mean and variance are both `lambda`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.Poisson()]), [0, 2, 7]).values["lambda"], 4)
    3.0
    """

    name = "poisson"
    measure = Measure.COUNT
    needs = "counts (whole numbers from 0 up)"
    formula = "λˣ exp(−λ) / x!"
    heavier = "negbin"
    parameters = (MEAN_COUNT,)

    def supports(self, x: Array) -> Array:
        return is_count(x)

    def log_density(self, x: Array, params: Params) -> Array:
        (rate,) = params
        result = x * np.log(rate + TINY) - rate - gammaln(x + 1)
        if (large := x > LARGE_COUNT).any():
            excess = (rate - x) / x
            by_stirling = x * (np.log1p(excess) - excess) - np.log(2 * np.pi * x) / 2 - 1 / (12 * x)
            return np.where(large & (rate > x / 2), by_stirling, result)
        return result

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        return pm.logp(pm.Poisson.dist(params[0]), x)

    def cdf(self, x: Array, params: Params) -> Array:
        return gammaincc(np.floor(x.clip(0)) + 1, params[0]) * (x >= 0)

    def moments(self, params: Params) -> tuple[Array, Array]:
        return scalar_moments(params[0], params[0])

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        rate = params[0]
        counts = rng.poisson(np.minimum(rate, LARGEST_RATE), size).astype(float)
        if np.any(rate > LARGEST_RATE):
            normal = np.round(rate + np.sqrt(rate) * rng.standard_normal(size))
            return np.where(rate > LARGEST_RATE, normal, counts)
        return counts

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        return {"lambda": rate_prior(estimates[0])}

    @property
    def conjugates(self) -> list[Conjugate]:
        return [Conjugate([0], Gamma, lambda x, counts, _: (total(counts, x), total(counts)))]

    def unit_errors(self, values: Array) -> Array:
        return np.sqrt(values)

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        return [ties.keep(0, ties.ratio(0, total(counts, x), total(counts)), params[0])]

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        rate = params[0] + TINY
        relative = x / rate
        return [relative - 1], [[-relative / rate]]
