"""The negative binomial distribution, by its mean and its size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import (
    betaincc,
    betaln,
    digamma,
    zeta,
)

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
from zipbayes.families.default_priors import rate_prior
from zipbayes.families.parameter import Domain, Parameter, Ties
from zipbayes.families.poisson import LARGE_COUNT, MEAN_COUNT, TINY, Poisson

POISSON_LIKE = 1e5  # past this multiple of the mean, the score of the size is lost in rounding
MEAN = replace(MEAN_COUNT, name="mu")
SIZE = Parameter(
    "size",
    Domain.POSITIVE,
    "the size: the variance is μ + μ² / size",
    edges={math.inf: "the counts vary no more than Poisson counts do, so Poisson fits as well"},
)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Overdispersed counts with the mean `mu`. They are Poisson at an infinite `size`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.NegativeBinomial()]), [0, 1, 11]).values["mu"], 4)
    4.0
    """

    name = "negbin"
    measure = Measure.COUNT
    needs = Poisson.needs
    formula = "Γ(x + size) / (Γ(size) x!) · size^size μˣ / (size + μ)^(x + size)"
    parameters = (MEAN, SIZE)

    def supports(self, x: Array) -> Array:
        return is_count(x)

    def log_density(self, x: Array, params: Params) -> Array:
        mean, size = params[0] + TINY, _finite(params[1])
        ways = _by_count(lambda count: -betaln(count + 1, size) - np.log(count + size), x, size)
        log_failure = -np.log1p(mean / size)
        log_success = np.log(mean / size) + log_failure
        if (x > LARGE_COUNT).any():
            log_success = np.where(mean > size, -np.log1p(size / mean), log_success)
        result = ways + x * log_success + size * log_failure
        if (poisson := np.isinf(params[1])).any():
            return np.where(poisson, Poisson().log_density(x, params[:1]), result)
        return result

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm

        mean, size = params
        return pm.logp(pm.NegativeBinomial.dist(n=size, p=size / (mean + size)), x)

    def cdf(self, x: Array, params: Params) -> Array:
        mean, size = params[0], _finite(params[1])
        result = betaincc(np.floor(x.clip(0)) + 1, size, mean / (mean + size)) * (x >= 0)
        if (poisson := np.isinf(params[1])).any():
            return np.where(poisson, Poisson().cdf(x, params), result)
        return result

    def moments(self, params: Params) -> tuple[Array, Array]:
        mean, size = params
        return scalar_moments(mean, mean + mean**2 / size)

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        mean, shape = params[0], np.minimum(params[1], 1e30)
        return Poisson().draw(rng, [rng.gamma(shape, mean / shape, size)], size)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        # Only the size relative to the mean shows in data, so larger counts allow larger sizes.
        centre = math.log1p(float(estimates[0].mean())) / 2
        size = Prior("LogNormal", {"mu": centre, "sigma": 2.0})
        return {"mu": rate_prior(estimates[0]), "size": size}

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        mean, size = params
        precise = counts / (1 + mean / size)  # matters only to a mean that is shared
        mean = ties.keep(0, ties.ratio(0, total(precise, x), total(precise)), mean)
        return mean, ties.keep(1, _best_size(x, counts, mean, size, ties), size)

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        mean, size = params[0] + TINY, params[1]
        dispersion = 1 + mean / size
        relative = x / mean
        first = (relative - 1) / dispersion
        second = -relative / mean / dispersion - first / (size + mean)
        across = (x - mean) / (mean + size) ** 2
        size_first, size_second = np.isfinite(size) * _size_derivatives(x, mean, _finite(size))
        return [first, size_first], [[second, across], [across, size_second]]


def _finite(size: Array) -> Array:
    """With any size in place of an infinite one, whose results the caller then replaces."""
    return np.where(np.isinf(size), 1.0, size)


def _by_count(function: Callable[[Array], Array], x: Array, size: Array) -> Array:
    """A slow function of the count, computed once for each count where that saves work."""
    if size.shape[-1] > 1 or not 0 <= x.min() <= x.max() < len(x) / 2:
        return function(x)
    return function(np.arange(x.max() + 1))[..., x.astype(int)]


def _size_derivatives(x: Array, mean: Array, size: Array) -> Array:
    first = _by_count(lambda count: digamma(count + size) - digamma(size), x, size)
    second = _by_count(lambda count: zeta(2, count + size) - zeta(2, size), x, size)
    both = mean + size
    excess = (x - mean) / both
    return np.array(
        [first - np.log1p(mean / size) - excess, second + (mean / size + excess) / both]
    )


def _best_size(x: Array, counts: Array, mean: Array, size: Array, ties: Ties) -> Array:
    """Newton's method on the log size; infinite when the counts vary no more than Poisson's."""
    if ties.held[:, 1].all():
        return size
    by_moments = ties.ratio(1, total(counts, mean**2), total(counts, (x - mean) ** 2 - x))
    limit = POISSON_LIKE * (1 + ties.ratio(1, total(counts, mean), total(counts)))
    dispersed = (by_moments > 0) & (by_moments < limit)
    size = np.where(dispersed, np.where(np.isinf(size), by_moments, size), 1.0)
    for _ in range(30):
        first, second = _size_derivatives(x, mean, size)
        slope = ties.pool(1, total(counts, first)) * size
        bend = ties.pool(1, total(counts, second)) * size**2 + slope
        step = np.where(dispersed, np.clip(slope / np.abs(bend), -1.5, 1.5), 0)
        size = size * np.exp(step)
        if not (np.abs(step) > 1e-4).any():
            break
    return np.where(dispersed, size, np.inf)
