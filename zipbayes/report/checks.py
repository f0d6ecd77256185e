"""The checks on a comparison, as tables."""

from zipbayes.comparison.comparison import Comparison
from zipbayes.comparison.predictive.checks import PredictiveCheck
from zipbayes.display import Grid, decimals, number

_OUTCOMES = {True: "passed", False: "FAILED"}


def convergence_grid(comparison: Comparison) -> Grid:
    converged = comparison.mle.converged
    em = [
        "EM",
        "converged" if converged else "stopped",
        "converged",
        _OUTCOMES[converged],
        "Whether EM went on until the likelihood had stopped rising.",
    ]
    rows = [
        [check.name, check.value, check.threshold, _OUTCOMES[check.passed], check.meaning]
        for check in comparison.posterior.checks
    ]
    return Grid(["Check", "Value", "Needs", "Result", "How to read it"], [em, *rows], numeric=False)


def predictive_grid(comparison: Comparison) -> Grid:
    several = len(comparison.problem.data.columns) > 1
    rows = [
        [
            check.statistic.capitalize() + (f" of {check.column}" if several else ""),
            *(number(value, _precision(check)) for value in (check.observed, check.expected)),
            decimals(check.p_value, 3),
            _OUTCOMES[check.passed],
        ]
        for check in comparison.predictive
    ]
    return Grid(["Statistic", "Data", "Simulated", "p", "Result"], rows)


def _precision(check: PredictiveCheck) -> float:
    """Fine enough to show a failure, which in large data can lie in the third digit."""
    usual = abs(check.expected) / 10
    return usual if check.passed else min(usual, abs(check.observed - check.expected))
