"""The Gaussian distribution of one column."""

import math
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from scipy.special import (
    ndtr,
)

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.errors import validate_choice
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    scalar_moments,
    total,
)
from zipbayes.families.conjugacy import Conjugate, InverseGamma, Normal
from zipbayes.families.default_priors import mean_prior, variance_prior
from zipbayes.families.multivariate_gaussian import Form, MultivariateGaussian
from zipbayes.families.parameter import Domain, Parameter, Ties

MEAN = Parameter("mu", Domain.REAL, "the mean")
SD = Parameter("sigma", Domain.POSITIVE, "the standard deviation", spread=True, power=1)


@dataclass(frozen=True)
class Gaussian(Family):
    """Values with the mean `mu` and the sd `sigma`; on several columns, a multivariate Gaussian.

    Parameters
    ----------
    covariance : {"full", "tied", "diag", "spherical"}
        The form of the covariance matrix, as in scikit-learn.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.Gaussian()]), [1.0, 5.0]).values["sigma"], 4)
    2.0
    """

    covariance: Form = "full"

    name = "gaussian"
    measure = Measure.CONTINUOUS
    needs = "finite numbers"
    formula = "exp(−(x − μ)² / 2σ²) / (σ √2π)"
    heavier = "student"

    def __post_init__(self) -> None:
        validate_choice("covariance form", self.covariance, get_args(Form))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return MEAN, replace(SD, common=True) if self.covariance == "tied" else SD

    @property
    def settings(self) -> list[str]:
        return [] if self.covariance == "full" else [f"{self.covariance} covariance"]

    def for_columns(self, columns: tuple[str, ...]) -> Family:
        # The multivariate form would discard a subclass's methods.
        if len(columns) > 1 and type(self) is Gaussian:
            return MultivariateGaussian(columns, self.covariance)
        return super().for_columns(columns)

    def supports(self, x: Array) -> Array:
        return np.ones(len(x), bool)

    def log_density(self, x: Array, params: Params) -> Array:
        mean, sd = params
        result = x - mean  # in place from here, since this is most of EM's time
        result *= result
        result *= -0.5 / sd**2
        result -= np.log(sd * math.sqrt(2 * math.pi))
        return result

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        return pm.logp(pm.Normal.dist(*params), x)

    def cdf(self, x: Array, params: Params) -> Array:
        return ndtr((x - params[0]) / params[1])

    def moments(self, params: Params) -> tuple[Array, Array]:
        return scalar_moments(params[0], params[1] ** 2)

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return params[0] + params[1] * rng.standard_normal(size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        variances = estimates[1] ** 2
        return {"mu": mean_prior(x, variances), "sigma^2": variance_prior(variances)}

    @property
    def conjugates(self) -> list[Conjugate]:
        def of_mean(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
            return total(counts) / params[1] ** 2, total(counts, x) / params[1] ** 2

        def of_variance(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
            return total(counts), total(counts, (x - params[0]) ** 2)

        return [
            Conjugate([0], Normal, of_mean),
            Conjugate([1], InverseGamma, of_variance, squared=True),
        ]

    def unit_errors(self, values: Array) -> Array:
        return values[..., 1:] * [1, math.sqrt(0.5)]

    def scatter_between(self, first: Array, second: Array) -> Array:
        return (first - second)[..., :1] ** 2 * [0, 1]

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        mean, sd = params
        pivot = x[len(x) // 2]  # keeps the sum accurate far from zero
        # The precisions cancel unless the mean averages over rows whose sds differ.
        precise = counts / sd**2 if ties.shared[0] or sd.shape[-1] > 1 else counts
        mean = ties.keep(0, pivot + ties.ratio(0, total(precise, x - pivot), total(precise)), mean)
        variance = ties.ratio(1, total(counts, (x - mean) ** 2), total(counts))
        return mean, ties.keep(1, np.sqrt(variance), sd)

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        mean, sd = params
        precision = 1 / sd**2
        pull = (x - mean) * precision
        square = pull * pull
        across = pull * (-2 / sd)
        return [pull, square * sd - 1 / sd], [
            [-precision, across],
            [across, precision - 3 * square],
        ]
