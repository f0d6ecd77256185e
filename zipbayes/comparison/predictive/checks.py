"""Statistics of the data against those of samples simulated from the posterior."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array, quietly
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.predictive.replicates import RESIDUALS, Cells, tabulate

REPLICATES = 1000  # for each column, up to five, since more columns need smaller p-values
ALARM = 0.005  # in either tail, shared among the columns
TAIL = 0.02  # the share of the observations that a tail holds


@dataclass(frozen=True)
class PredictiveCheck:
    statistic: str  # dispersion, upper tail, lower tail, zeros or shape
    column: str
    observed: float
    expected: float  # the replicates' median
    p_value: float  # the share of replicates above the data, with ties split
    passed: bool


@progress.stage("Checking the fit")
@quietly
def predictive_checks(posterior: Posterior) -> list[PredictiveCheck]:
    """The mean is left out: every fit matches it by construction."""
    problem, rng = posterior.problem, np.random.default_rng(posterior.seed)
    columns, checks = problem.data.columns, []
    count, alarm = REPLICATES * min(len(columns), 5), ALARM / len(columns)
    for column, (residuals, values) in zip(columns, tabulate(posterior, rng), strict=True):
        of_residuals, of_values = (
            np.vstack([cells.observed, cells.replicates(count, rng)])
            for cells in (residuals, values)
        )
        share = max(TAIL, 1 / residuals.size)
        tail = partial(_tail, share=share)
        statistics = {
            "dispersion": of_residuals @ RESIDUALS**2 - (of_residuals @ RESIDUALS) ** 2,
            "upper tail": tail(of_residuals[:, ::-1]),
            "shape": _chi_square(of_values, values),
        }
        if problem.layout.discrete:
            statistics["zeros"] = of_values[:, 0]
        else:
            statistics["lower tail"] = tail(of_residuals)
        checks += [_check(name, column, found, alarm) for name, found in statistics.items()]
    return checks


def _check(statistic: str, column: str, values: Array, alarm: float) -> PredictiveCheck:
    """`values` has the data's first, and then the replicates'."""
    observed, others = float(values[0]), values[1:]
    p_value = float(np.where(np.isclose(others, observed, 1e-9, 0), 0.5, others > observed).mean())
    passed = p_value > alarm and (statistic == "shape" or p_value < 1 - alarm)
    return PredictiveCheck(statistic, column, observed, float(np.median(others)), p_value, passed)


def _tail(shares: Array, share: float) -> Array:
    """The mean size of the outermost residuals, from shares that start at the outermost cell."""
    within = np.diff(np.minimum(shares.cumsum(1), share), prepend=0)
    return within @ -RESIDUALS / share


def _chi_square(shares: Array, cells: Cells) -> Array:
    """Pearson's, with half an observation added so that an empty cell cannot dominate."""
    expected = cells.expected.mean(0)
    return cells.size * ((shares - expected) ** 2 / (expected + 0.5 / cells.size)).sum(1)
