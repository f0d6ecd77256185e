"""Student's t distribution, with a location and a scale."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import (
    betaln,
    digamma,
    stdtr,
    zeta,
)

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    scalar_moments,
)
from zipbayes.families.gaussian import MEAN, SD, Gaussian
from zipbayes.families.parameter import Domain, Parameter, Ties

GAUSSIAN_NU = 1e15  # in place of infinity; the density is then Gaussian to rounding
INITIAL_NU = 5.0  # heavy enough tails that outliers do not decide the first steps


@dataclass(frozen=True)
class StudentT(Family):
    """Heavy-tailed values with the centre `mu` and the scale `sigma`. Components share `nu`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> x = [-1.0, -0.5, 0.0, 0.5, 1.0, 40.0]
    >>> abs(zb.fit_em(zb.Mixture([zb.StudentT()], fixed={"nu": 3}), x).values["mu"]) < 0.1
    True
    """

    name = "student"
    measure = Measure.CONTINUOUS
    needs = "finite numbers"
    formula = "(1 + (x − μ)² / νσ²)^−(ν + 1)/2 / (σ √ν B(½, ν/2))"
    parameters = (
        replace(MEAN, meaning="the centre"),
        replace(SD, meaning="the scale"),
        Parameter(
            "nu",
            Domain.POSITIVE,
            "the degrees of freedom: fewer give heavier tails",
            edges={math.inf: "the tails are no heavier than a Gaussian's, so that fits as well"},
            common=True,
        ),
    )

    def supports(self, x: Array) -> Array:
        return np.ones(len(x), bool)

    def log_density(self, x: Array, params: Params) -> Array:
        centre, scale, nu = _finite(params)
        constant = np.log(scale * np.sqrt(nu)) + betaln(0.5, nu / 2)
        return -(nu + 1) / 2 * np.log1p(((x - centre) / scale) ** 2 / nu) - constant

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        centre, scale, nu = params
        return pm.logp(pm.StudentT.dist(nu=nu, mu=centre, sigma=scale), x)

    def cdf(self, x: Array, params: Params) -> Array:
        centre, scale, nu = _finite(params)
        return stdtr(nu, (x - centre) / scale)

    def moments(self, params: Params) -> tuple[Array, Array]:
        """The centre stands for the mean even where nu ≤ 1 leaves none."""
        centre, scale, nu = params
        return scalar_moments(centre, np.where(nu > 2, scale**2 / (1 - 2 / nu), np.inf))

    def extent(self, params: Params) -> tuple[Array, Array]:
        return scalar_moments(params[0], params[1] ** 2)

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        centre, scale, nu = _finite(params)
        return centre + scale * rng.standard_t(nu, size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        # Juárez and Steel's (2010) prior, which spans Cauchy-like and nearly Gaussian tails.
        nu = Prior("Gamma", {"alpha": 2.0, "beta": 0.1})
        return Gaussian().default_priors(x, estimates) | {"nu": nu}

    def initial(self, x: Array, counts: Array) -> Params:
        centre, scale = Gaussian().fit(x, counts, {})
        return centre, scale, np.full_like(scale, INITIAL_NU)

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        """One cycle of ECME (Liu and Rubin): a Gaussian's step with far rows weighted down."""
        centre, scale, nu = _finite(params)
        discounted = counts * (nu + 1) / (nu + ((x - centre) / scale) ** 2)
        centre, scale = Gaussian().update(x, discounted, [centre, scale], ties)
        return centre, scale, self.maximize_one(2, x, counts, [centre, scale, params[2]], ties)

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        centre, scale, nu = _finite(params)
        z = (x - centre) / scale
        square, inverse = z * z, 1 / (nu + z * z)
        discount, leverage = (nu + 1) * inverse, square * inverse
        gammas = digamma((nu + 1) / 2) - digamma(nu / 2)
        first = [
            discount * z / scale,
            (discount * square - 1) / scale,
            (gammas - np.log1p(square / nu) + 1 - discount) / 2,
        ]
        centre_scale = -2 * discount * z * (1 - leverage) / scale**2
        centre_nu = z * (square - 1) * inverse**2 / scale
        scale_scale = (1 - discount * square * (3 - 2 * leverage)) / scale**2
        nu_nu = (zeta(2, (nu + 1) / 2) - zeta(2, nu / 2)) / 4
        nu_nu = nu_nu + (leverage / nu - (square - 1) * inverse**2) / 2
        return first, [
            [discount * (2 * leverage - 1) / scale**2, centre_scale, centre_nu],
            [centre_scale, scale_scale, centre_nu * z],
            [centre_nu, centre_nu * z, nu_nu],
        ]


def _finite(params: Params) -> Params:
    return params[0], params[1], np.minimum(params[2], GAUSSIAN_NU)
