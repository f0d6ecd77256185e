"""Counts without their zeros. Beside a point mass at zero they make a hurdle model."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    is_count,
    scalar_moments,
)
from zipbayes.families.negative_binomial import MEAN, SIZE, NegativeBinomial
from zipbayes.families.poisson import MEAN_COUNT, TINY, Poisson

BEFORE_TRUNCATION: dict[str, Any] = {
    "meaning": "the mean count before zeros are ruled out",
    "edges": {0.0: "that component's counts are all 1"},
}
LOG_SERIES = (
    "the positive counts have so heavy a tail that the log-series distribution, in which "
    "P(x) is proportional to pˣ / x with p = mu / (mu + size), fits best"
)


class ZeroTruncated(Family):
    """f(x) / (1 − f(0)) from 1 up, for the count family `whole`."""

    whole: ClassVar[Family]
    measure = Measure.COUNT
    needs = "counts (whole numbers from 1 up)"

    @abstractmethod
    def log_zero(self, params: Any, math: Any = np) -> Any:
        """ln f(0), exact even where it is nearly 0. `math` is NumPy or pytensor.tensor."""

    @abstractmethod
    def draw_jumps(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        """The sizes of the jumps, when `whole` is seen as a compound Poisson process."""

    def positive_share(self, params: Params) -> Array:
        return -np.expm1(self.log_zero(params))

    def supports(self, x: Array) -> Array:
        return is_count(x) & (x > 0)

    def log_density(self, x: Array, params: Params) -> Array:
        return self.whole.log_density(x, params) - np.log(self.positive_share(params))

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pytensor.tensor as pt

        return self.whole.pymc_log_density(x, params) - pt.log1mexp(self.log_zero(params, pt))

    def cdf(self, x: Array, params: Params) -> Array:
        above = (1 - self.whole.cdf(x, params)) / self.positive_share(params)
        return (1 - above).clip(0, 1) * (x >= 1)

    def moments(self, params: Params) -> tuple[Array, Array]:
        mean, variance = self.whole.moments(params)
        mean, variance = mean[..., 0] + TINY, variance[..., 0, 0] + TINY
        share = self.positive_share(params)
        return scalar_moments(mean / share, (variance + mean**2) / share - (mean / share) ** 2)

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        """The first jump, given that one comes in unit time, and then the rest of that time."""
        time = np.log1p(-rng.random(size) * self.positive_share(params)) / self.log_zero(params)
        rest = self.whole.draw(rng, [value * (1 - time) for value in params], size)
        return self.draw_jumps(rng, params, size) + rest

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        # The fitted mean may be near 0 while the counts are not, so their own mean sets the scale.
        return self.whole.default_priors(x, [self.moments(estimates)[0][..., 0], *estimates[1:]])

    def initial(self, x: Array, counts: Array) -> Params:
        return self.whole.fit(x, counts, {})

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        first, second = self.whole.derivatives(x, params)
        at_zero, bend_at_zero = self.whole.derivatives(np.zeros(1), params)
        odds, places = 1 / np.expm1(-self.log_zero(params)), range(len(first))

        def bend(a: int, b: int) -> Array:
            return odds * (bend_at_zero[a][b] + (1 + odds) * at_zero[a] * at_zero[b])

        return (
            [first[a] + odds * at_zero[a] for a in places],
            [[second[a][b] + bend(a, b) for b in places] for a in places],
        )


@dataclass(frozen=True)
class TruncatedPoisson(ZeroTruncated):
    """A Poisson count with the mean `lambda`, given that it is not zero.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.Mixture([zb.Zero(), zb.TruncatedPoisson()]).name
    'hurdle'
    """

    name = "truncated-poisson"
    formula = "λˣ exp(−λ) / (x! (1 − exp(−λ))), from 1 up"
    heavier = "truncated-negbin"
    whole = Poisson()
    parameters = (replace(MEAN_COUNT, **BEFORE_TRUNCATION),)

    def log_zero(self, params: Any, math: Any = np) -> Any:
        return -(params[0] + TINY)

    def draw_jumps(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return np.ones(size)


@dataclass(frozen=True)
class TruncatedNegativeBinomial(ZeroTruncated):
    """A negative binomial count with `mu` and `size`, given that it is not zero.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.Mixture([zb.Zero(), zb.TruncatedNegativeBinomial()]).name
    'hurdle-negbin'
    """

    name = "truncated-negbin"
    formula = "NB(x; μ, size) / (1 − NB(0; μ, size)), from 1 up"
    whole = NegativeBinomial()
    parameters = (replace(MEAN, **BEFORE_TRUNCATION), replace(SIZE, joint_limit=LOG_SERIES))

    def log_zero(self, params: Any, math: Any = np) -> Any:
        # An infinite size is Poisson's, as is any that dwarfs the mean.
        mean, size = params[0] + TINY, math.minimum(params[1], 1e20 * params[0] + 1e6)
        return -size * math.log1p(mean / size)

    def draw_jumps(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return rng.logseries(np.minimum(params[0] / (params[0] + params[1]), 1 - 1e-16), size)
