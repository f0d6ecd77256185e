"""PSIS-LOO of every row, in blocks, so that no draws × rows array is built."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zipbayes import progress
from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.data.sample import Sample
from zipbayes.display import Grid, Shown
from zipbayes.model.likelihood import BLOCK_CELLS, loglik
from zipbayes.model.problem import Problem

PARETO_K = 0.7  # past it, importance sampling is unreliable (Vehtari et al. 2024)
EXACT_ROWS = 3000  # distinct rows; on more, evaluating every draw would outlast the sampling
SAMPLED_ROWS = 1000  # which are then evaluated at every draw
SCREENING_DRAWS = 12  # and the draws at which every row is evaluated
EVEN_WEIGHTS = 4  # if no importance weight is this many times the mean, smoothing changes nothing
BLOCK_ROWS = 128


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Shown):
    """Leave-one-out cross-validation, by Pareto-smoothed importance sampling."""

    elpd: float
    se: float
    p: float  # the effective number of parameters
    worst_k: float
    unreliable: int  # observations whose Pareto k is too high
    error: float  # three standard errors of `elpd` as an estimate of every row's; 0 if it is exact
    problem: Problem
    pointwise: Array  # for each row of the problem's sample

    def figures(self) -> dict[str, float]:
        names = ("elpd", "se", "p", "worst_k", "unreliable", "error")
        return {name: getattr(self, name) for name in names} | {"looic": -2 * self.elpd}

    @property
    def sentence(self) -> str:
        sentence = (
            f"PSIS-LOO on the scale of AIC: {-2 * self.elpd:.2f} (SE {2 * self.se:.1f}), with "
            f"{self.p:.1f} effective parameters."
        )
        if self.error:
            bound = math.ceil(200 * self.error) / 100
            sentence += f" It is estimated, to within {bound:.2f} of its value on every row."
        if self.unreliable:
            sentence += f" Pareto k is too high at {self.unreliable:,} of the observations."
        return sentence

    def sections(self) -> list[str | Grid]:
        return [self.sentence]

    def se_of_difference(self, other: "Loo") -> float:
        """Of two models' `elpd`. It is NaN unless they were fitted to the same rows."""
        ours, theirs = self.problem.data.rows, other.problem.data.rows
        if not np.array_equal(ours.values, theirs.values):
            return math.nan
        seen = ours.frequencies > 0
        differences = self._of_data_rows()[seen] - other._of_data_rows()[seen]
        return _se_of_sum(differences, ours.frequencies[seen])

    def _of_data_rows(self) -> Array:
        """Models with different terms tally the rows differently, so they pair only untallied."""

        def keys(sample: Sample) -> pd.Series:
            table = pd.DataFrame(np.vstack(sample.arrays).T + 0.0)  # the sum makes −0 into 0
            return pd.util.hash_pandas_object(table, index=False)

        by_key = pd.Series(self.pointwise, keys(self.problem.sample))
        return by_key[~by_key.index.duplicated()].reindex(keys(self.problem.data.rows)).to_numpy()


@progress.stage("Leave-one-out cross-validation")
@quietly
def psis_loo(problem: Problem, draws: Array, logliks: Array) -> Loo:
    """From `draws` (draws, unknowns), and their log-likelihoods up to a constant.

    Leaving out one of several equal observations is the same whichever it is, so each distinct
    row is computed once.
    """
    sample = problem.sample
    if len(sample) > EXACT_ROWS:
        return _estimated(problem, draws, logliks)
    elpd, _, p, k = _of_rows(problem, draws, sample)
    total, frequencies = float(elpd @ sample.frequencies), sample.frequencies
    unreliable = round(frequencies[~(k <= PARETO_K)].sum())
    se = _se_of_sum(elpd, frequencies)
    return Loo(total, se, float(p @ frequencies), float(k.max()), unreliable, 0.0, problem, elpd)


def _estimated(problem: Problem, draws: Array, logliks: Array) -> Loo:
    """The mean log-likelihood of all the rows, less the penalty for leaving each out.

    A row's penalty is about half the variance of its log-likelihood. Every row is screened for
    that at a few draws. Those with a large one, such as a rare category's, are computed exactly,
    and the rest are sampled in proportion to it, as by Magnusson et al. (2019).
    """
    layout, sample, frequencies = problem.layout, problem.sample, problem.sample.frequencies
    screening = evenly_spaced(np.arange(len(draws)), SCREENING_DRAWS)
    # The posterior mean gives the steadiest pointwise values, unless it falls between modes.
    central = loglik(layout, draws.mean(0), problem.reduced) > np.mean(
        loglik(layout, draws[screening], problem.reduced)
    )
    fits = np.vstack([draws[screening], draws.mean(0)])
    totals, variances, pointwise = np.zeros(len(screening)), [], []
    for rows in sample.blocks(BLOCK_CELLS // len(fits)):
        logs = pointwise_loglik(layout, fits, rows)
        totals += logs[:-1] @ rows.frequencies
        variances.append(variance := logs[:-1].var(0, ddof=1))
        pointwise.append(logs[-1] - variance if central else logs[:-1].mean(0) - variance / 2)
    mean_loglik = logliks.mean() + (totals - logliks[screening]).mean()

    chances = _chances(frequencies * np.concatenate(variances))
    # Systematic sampling, so that the number of rows taken does not vary.
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
    elpd, mean, p, k = _of_rows(problem, draws, sample.take(chosen))
    stands_for = frequencies[chosen] / chances[chosen]
    penalties, by_chance = (mean - elpd) * stands_for, chances[chosen] < 1
    spread = penalties[by_chance].std() if by_chance.any() else 0.0
    all_rows = np.concatenate(pointwise)
    all_rows[chosen] = elpd
    return Loo(
        elpd=float(mean_loglik - penalties.sum()),
        se=_se_of_sum(all_rows, frequencies),
        p=float(p @ stands_for),
        worst_k=float(k.max()),
        unreliable=round(stands_for[~(k <= PARETO_K)].sum()),
        error=float(3 * spread * math.sqrt(by_chance.sum()) + np.ptp(totals - logliks[screening])),
        problem=problem,
        pointwise=all_rows,
    )


def _chances(sizes: Array) -> Array:
    """Each row's chance of being sampled: in proportion to its size, but none near 0 or above 1."""
    sizes = np.nan_to_num(sizes, nan=0, posinf=1e9)
    sizes += 0.1 * sizes.mean() or 1
    certain = np.zeros(len(sizes), bool)
    while True:
        # Rows that are certain come on top, so that the others' share never runs out.
        chances = np.where(certain, 1, SAMPLED_ROWS * sizes / (sizes[~certain].sum() or 1))
        if chances.max() <= 1 or certain.sum() > EXACT_ROWS:
            return np.minimum(chances, 1)
        certain |= chances >= 1


def _of_rows(problem: Problem, draws: Array, rows: Sample) -> Array:
    """Each row's elpd, mean log-likelihood, effective parameters and Pareto k: (4, rows)."""
    # Each block prepares every draw's parameters anew, which a large model must do less often.
    size = max(BLOCK_ROWS, len(problem.layout) // 2)
    blocks = (pointwise_loglik(problem.layout, draws, block) for block in rows.blocks(size))
    return np.hstack([_of_block(logs.T) for logs in blocks])


def _of_block(logs: Array) -> Array:
    """As `_of_rows`, from log-likelihoods (rows, draws)."""
    from arviz_stats.base import array_stats as stats

    least = logs.min(1)
    weights = np.exp(least[:, None] - logs)  # the largest of each row is 1
    mean_weight = weights.mean(1)
    elpd, k = least - np.log(mean_weight), np.zeros(len(logs))
    most = logs.max(1)
    lppd = most + np.log(np.exp(logs - most[:, None]).mean(1))
    for row in np.flatnonzero(
        (mean_weight < 1 / EVEN_WEIGHTS) | (mean_weight == mean_weight.min())
    ):
        # ArviZ cannot fit a tail that is constant or of under five draws. Its weights then stand.
        with suppress(ValueError):
            elpd[row], k[row], _ = stats.loo(logs[row][None])
    return np.array([elpd, logs.mean(1), lppd - elpd, k])


def _se_of_sum(values: Array, frequencies: Array) -> float:
    return float(np.sqrt(frequencies @ (values - np.average(values, weights=frequencies)) ** 2))
