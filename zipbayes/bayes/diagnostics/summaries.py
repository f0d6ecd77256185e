"""Summaries of the draws and the checks on them. ArviZ computes every statistic."""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.display import decimals, number
from zipbayes.threads import WARNING_FILTERS_LOCK

LARGEST_R_HAT, LEAST_ESS = 1.01, 400  # after Vehtari et al. (2021)


@dataclass(frozen=True)
class Summary:
    mean: float
    sd: float
    median: float
    lower: float  # of the equal-tailed interval
    upper: float
    r_hat: float
    ess_bulk: float
    ess_tail: float
    mcse_mean: float

    @property
    def converged(self) -> bool:
        sizes = self.ess_bulk, self.ess_tail
        return self.r_hat <= LARGEST_R_HAT and all(size >= LEAST_ESS for size in sizes)

    def diagnostic_cells(self) -> list[str]:
        sizes = [decimals(size, 0) for size in (self.ess_bulk, self.ess_tail)]
        return [decimals(self.r_hat, 3), *sizes, number(self.mcse_mean, self.mcse_mean)]


@dataclass(frozen=True)
class Check:
    name: str
    value: str
    threshold: str
    passed: bool
    meaning: str


@quietly
def summarize(draws: Array, level: float) -> list[Summary]:
    """One for each parameter of `draws` (chains, draws, parameters)."""
    from arviz_stats.base import array_stats as stats

    values = np.moveaxis(draws, -1, 0)
    mean, sd = values.mean((1, 2)), values.std((1, 2), ddof=1)
    # ArviZ takes a range below 1e-15 for a constant, which tiny units would trip.
    z = (values - mean[:, None, None]) / np.where(sd > 0, sd, 1)[:, None, None]
    columns = [
        mean,
        sd,
        *np.quantile(values, [0.5, (1 - level) / 2, (1 + level) / 2], axis=(1, 2)),
        r_hat(z),
    ]
    with WARNING_FILTERS_LOCK:
        columns += [
            stats.ess(z, method="bulk"),
            stats.ess(z, method="tail", prob=(0.05, 0.95)),
            stats.mcse(z, method="mean") * sd,
        ]
    return [Summary(*row) for row in np.column_stack(columns).tolist()]


@quietly
def r_hat(values: Array) -> Array:
    """Of `values` (..., chains, draws)."""
    from arviz_stats.base import array_stats as stats

    return np.asarray(stats.rhat(values))


def least_bfmi(energy: Array) -> float:
    """`energy` (chains, transitions) must be unthinned: thinning makes a low BFMI look high."""
    from arviz_stats.base import array_stats as stats

    return float(np.min(stats.bfmi(energy)))


def mixing_checks(summaries: list[Summary], subject: str) -> list[Check]:
    """R-hat and ESS at the worst of `summaries`. Each comparison is written so that NaN fails."""
    worst = float(np.max([summary.r_hat for summary in summaries]))
    bulk = float(np.min([summary.ess_bulk for summary in summaries]))
    tail = float(np.min([summary.ess_tail for summary in summaries]))
    return [
        Check(
            "R-hat",
            decimals(worst, 3),
            f"≤ {LARGEST_R_HAT}",
            worst <= LARGEST_R_HAT,
            f"Near 1 when the chains agree with each other on {subject}; the worst is shown.",
        ),
        Check(
            "Bulk ESS",
            decimals(bulk, 0),
            f"≥ {LEAST_ESS}",
            bulk >= LEAST_ESS,
            "How many independent draws the means are worth.",
        ),
        Check(
            "Tail ESS",
            decimals(tail, 0),
            f"≥ {LEAST_ESS}",
            tail >= LEAST_ESS,
            "How many independent draws the ends of the intervals are worth.",
        ),
    ]
