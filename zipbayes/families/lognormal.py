"""The log-normal distribution."""

from dataclasses import dataclass, replace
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
)
from zipbayes.families.conjugacy import Conjugate
from zipbayes.families.gaussian import MEAN, SD, Gaussian
from zipbayes.families.parameter import Ties

OF_LOGS = Gaussian()


@dataclass(frozen=True)
class LogNormal(Family):
    """Positive values whose logarithms are Gaussian, with the mean `mu` and the sd `sigma`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.LogNormal()]), [0.5, 2.0, 20.0]).values["mu"], 4)
    0.9986
    """

    name = "lognormal"
    measure = Measure.CONTINUOUS
    needs = "positive numbers"
    formula = "exp(−(ln x − μ)² / 2σ²) / (x σ √2π)"
    parameters = (replace(MEAN, meaning="the mean of ln x"), replace(SD, meaning="the sd of ln x"))

    def supports(self, x: Array) -> Array:
        return x > 0

    def log_density(self, x: Array, params: Params) -> Array:
        logs = np.log(x)
        return OF_LOGS.log_density(logs, params) - logs

    def log_jacobian(self, x: Array) -> Array:
        return -np.log(x)

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        return pm.logp(pm.LogNormal.dist(*params), x)

    def cdf(self, x: Array, params: Params) -> Array:
        return OF_LOGS.cdf(np.log(x.clip(0)), params)

    def moments(self, params: Params) -> tuple[Array, Array]:
        mu, sigma = params
        mean = np.exp(mu + sigma**2 / 2)
        return scalar_moments(mean, mean**2 * np.expm1(sigma**2))

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return np.exp(OF_LOGS.draw(rng, params, size))

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        return OF_LOGS.default_priors(np.log(x), estimates)

    @property
    def conjugates(self) -> list[Conjugate]:
        def of_logs(conjugate: Conjugate) -> Conjugate:
            return replace(conjugate, sums=lambda x, *rest: conjugate.sums(np.log(x), *rest))

        return [of_logs(conjugate) for conjugate in OF_LOGS.conjugates]

    def unit_errors(self, values: Array) -> Array:
        return OF_LOGS.unit_errors(values)

    def scatter_between(self, first: Array, second: Array) -> Array:
        return OF_LOGS.scatter_between(first, second)

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        return OF_LOGS.update(np.log(x), counts, params, ties)

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        return OF_LOGS.derivatives(np.log(x), params)
