"""The likelihood-ratio test of a model against a larger one in which it is nested."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from zipbayes import limits, progress
from zipbayes.comparison.selection.nesting import nesting
from zipbayes.data.sample import Sample
from zipbayes.em.result import MLE
from zipbayes.em.search import search
from zipbayes.model.problem import Problem
from zipbayes.model.simulation import replicate

NO_GAIN = 1e-4  # a statistic this small is two searches ending at one optimum
# Besag and Clifford's (1991) rule stops at so many replicates that reach the statistic. The
# p-value stays exact, and only a small one, which needs them, costs every replicate.
ENOUGH_EXCEEDING = 10


@dataclass(frozen=True)
class LikelihoodRatio:
    """A test, or with no `p_value` the reason why there is none."""

    test: str  # the null distribution, in words
    statistic: float = math.nan
    df: int | None = None
    p_value: float = math.nan


def likelihood_ratio(first: MLE, second: MLE, replicates: int, seed: int) -> LikelihoodRatio:
    """Test the fit with fewer parameters against the other, in whichever order they are given."""
    small, large = sorted([first, second], key=lambda fit: fit.n_params)
    nested = nesting(small.problem, large.problem)
    if nested is None:
        return LikelihoodRatio("not nested")
    statistic, df = 2 * (large.loglik - small.loglik), nested.df
    statistic = statistic if statistic > NO_GAIN else 0.0
    if nested.drops_component or nested.boundaries > 1:
        # The statistic then has no χ² limit, or one that depends on the data.
        return replace(_bootstrap(small, large, statistic, replicates, seed), df=df)
    p_value = float(chdtrc(df, statistic))
    if not nested.boundaries:
        return LikelihoodRatio(f"χ²({df})", statistic, df, p_value)
    # Half the time the estimate stays on the boundary, and adds nothing (Self and Liang, 1987).
    without = float(chdtrc(df - 1, statistic)) if df > 1 else float(statistic == 0)
    return LikelihoodRatio(f"½χ²({df - 1}) + ½χ²({df})", statistic, df, (p_value + without) / 2)


def _bootstrap(
    small: MLE, large: MLE, statistic: float, replicates: int, seed: int
) -> LikelihoodRatio:
    """Both models are searched for on each sample of the smaller, as they were on the data."""
    n = small.problem.data.n
    if statistic == 0:
        return LikelihoodRatio("bootstrap", statistic, p_value=1.0)
    if n * replicates > limits.SIMULATED_VALUES:
        return LikelihoodRatio("too many rows for a bootstrap", statistic)
    rng = np.random.default_rng(seed)
    # Every observation as a row of its own, with each model's covariates.
    own_rows, rows = (fit.problem.data.rows.thinned(n, rng) for fit in (small, large))
    fitted = exceeding = 0
    for _ in progress.each("Bootstrap test", range(replicates)):
        sample = replicate(small.problem.layout, small.theta, own_rows, rng)
        same = replace(rows, values=sample.values, extras={**rows.extras, **sample.extras})
        gain = _maximum(large.problem, same, seed) - _maximum(small.problem, sample, seed)
        if math.isnan(gain):
            continue
        fitted += 1
        exceeding += 2 * gain >= statistic - NO_GAIN
        if exceeding == ENOUGH_EXCEEDING:
            return LikelihoodRatio(f"bootstrap of {fitted}", statistic, p_value=exceeding / fitted)
    if fitted < replicates / 2:
        return LikelihoodRatio("most bootstrap samples could not be fitted", statistic)
    p_value = (exceeding + 1) / (fitted + 1)
    return LikelihoodRatio(f"bootstrap of {fitted}", statistic, p_value=p_value)


def _maximum(problem: Problem, rows: Sample, seed: int) -> float:
    """The log-likelihood of the best fit to other rows; NaN if every fit is degenerate."""
    optima = search(replace(problem, data=replace(problem.data, rows=rows)), seed).optima
    return optima[0].solution.loglik if optima else math.nan
