"""The binomial distribution."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincc, betaln

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.errors import whole_number
from zipbayes.families.base import (
    Derivatives,
    Family,
    Measure,
    Params,
    is_count,
    scalar_moments,
    total,
)
from zipbayes.families.conjugacy import Beta, Conjugate
from zipbayes.families.parameter import Domain, Parameter, Ties
from zipbayes.families.poisson import TINY


@dataclass(frozen=True)
class Binomial(Family):
    """Successes among a known number of trials, each with the probability `p`.

    Parameters
    ----------
    trials : int or str
        The number of trials of every row, or the column that gives each row's.

    Examples
    --------
    >>> import zipbayes as zb
    >>> round(zb.fit_em(zb.Mixture([zb.Binomial(10)]), [2, 3, 7]).values["p"], 4)
    0.4
    """

    trials: int | str = 1

    name = "binomial"
    measure = Measure.COUNT
    needs = "counts (whole numbers from 0 up), no more than the trials"
    formula = "C(n, x) pˣ (1 − p)ⁿ⁻ˣ, for n trials"
    placeholder = 0.0
    parameters = (
        Parameter(
            "p",
            Domain.UNIT,
            "the probability of a success",
            edges={0.0: "that component never succeeds", 1.0: "that component always succeeds"},
        ),
    )

    def __post_init__(self) -> None:
        if not isinstance(self.trials, str):
            trials = whole_number("The number of trials", self.trials, 1, limits.LARGEST_COUNT)
            object.__setattr__(self, "trials", trials)

    @property
    def settings(self) -> list[str]:
        return [f"trials in {self.trials!r}" if self.extra_columns else f"{self.trials} trials"]

    @property
    def extra_columns(self) -> dict[str, str]:
        return {"trials": self.trials} if isinstance(self.trials, str) else {}

    def known(self, extras: Mapping[str, Array]) -> list[Array]:
        return [extras["trials"] if self.extra_columns else np.array([self.trials], float)]

    def supports(self, x: Array) -> Array:
        return is_count(x) if self.extra_columns else is_count(x) & (x <= int(self.trials))

    def log_density(self, x: Array, params: Params) -> Array:
        p, n = params
        n = n[..., :1, :] if n.ndim > 1 else n  # every component's, and the slow part
        ways = np.where(x <= n, -np.log1p(n) - betaln(x + 1, n - x + 1), -np.inf)
        return ways + x * np.log(p + TINY) + (n - x) * np.log(1 - p + TINY)

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pytensor.tensor as pt

        p, n = params  # pm.Binomial's own gradient is NaN where p rounds to 0 or 1
        ways = pt.gammaln(n + 1) - pt.gammaln(x + 1) - pt.gammaln(n - x + 1)
        return ways + x * pt.log(p + TINY) + (n - x) * pt.log(pt.maximum(1 - p, TINY))

    def cdf(self, x: Array, params: Params) -> Array:
        (p, n), successes = params, np.floor(x)
        inside = betaincc(successes + 1, n - successes, p)
        return np.where(successes >= n, 1.0, np.where(successes < 0, 0.0, inside))

    def moments(self, params: Params) -> tuple[Array, Array]:
        p, n = params
        return scalar_moments(n * p, n * p * (1 - p))

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        return rng.binomial(params[1].astype(int), params[0], size).astype(float)

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        return {"p": Prior("Beta", {"alpha": 1.0, "beta": 1.0})}

    @property
    def conjugates(self) -> list[Conjugate]:
        def successes_and_failures(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
            return total(counts, x), total(counts, params[1] - x)

        return [Conjugate([0], Beta, successes_and_failures)]

    def unit_errors(self, values: Array) -> Array | None:
        return None if self.extra_columns else np.sqrt(values * (1 - values) / int(self.trials))

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        p, n = params
        successes, failures = total(counts, x), total(counts, n - x)
        return [ties.keep(0, ties.ratio(0, successes, successes + failures), p)]

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        p, n = params
        p, q = p + TINY, 1 - p + TINY
        up, down = x / p, (n - x) / q
        return [up - down], [[-up / p - down / q]]
