"""The one check of a reduced sample: its log-likelihood against that of all the rows."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from zipbayes import progress
from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.data.sample import Sample
from zipbayes.threads import one_blas_thread

LogLik = Callable[[Array, Sample], Array]  # draws (draws, unknowns) and rows → (draws,)

# An error of this range across the posterior moves a mean by about 0.002 sd, a seventh of the
# Monte Carlo error of 4,000 independent draws.
BINNING_ERROR = 0.01
HARMLESS_ERROR = 0.05  # does as little if it is of third order, and so lies in the far tails
REWEIGHTABLE_ERROR = 5.0  # past it, the chains may have left part of the posterior unvisited
BATCH_CELLS = 20_000_000  # draws × rows that a thread does at once; Ctrl-C waits for them
PROBES = 12  # draws at which all the rows are evaluated


@dataclass(frozen=True)
class Reduction:
    """The reduced sample that a sampler ran on, and how far it was from all the rows."""

    bins: int | None  # None for a subsample
    points: int  # 0 where an expansion stood for them all
    error: float  # the range, across the posterior, of the log-likelihood's error

    @property
    def limit(self) -> float:
        """Finer bins cost less than reweighting, so a binned column is never reweighted."""
        return BINNING_ERROR if self.bins else REWEIGHTABLE_ERROR

    @property
    def passed(self) -> bool:
        return self.error <= self.limit

    @property
    def reweighted(self) -> bool:
        return self.passed and self.error > HARMLESS_ERROR


def verify(
    loglik: LogLik,
    sample: Sample,
    draws: Array,
    reduced_logliks: Array,
    bins: int | None,
    size: int,
) -> tuple[Reduction, Array | None]:
    """Hold draws that were made on `size` reduced rows against all of `sample`.

    Where they must be reweighted, also gives the exact log-likelihood of each.
    """
    probes = extremes(draws, reduced_logliks)
    error = error_range(reduced_logliks[probes], loglik(draws[probes], sample))
    reduction = Reduction(bins, size, error)
    if not reduction.reweighted:
        return reduction, None
    exact = _on_all_cores(loglik, draws, sample)
    reduction = replace(reduction, error=error_range(reduced_logliks, exact))
    return reduction, exact if reduction.reweighted else None


@quietly
def error_range(logliks: Array, exact: Array) -> float:
    """A constant error cancels in the posterior, so only its range counts."""
    errors = (logliks - exact)[np.isfinite(logliks) | np.isfinite(exact)]
    return float(np.ptp(errors)) if len(errors) > 1 and np.isfinite(errors).all() else math.inf


def extremes(draws: Array, logliks: Array) -> Array:
    """Which few draws span the posterior: the best, the worst and the parameters' ends."""
    ends = np.unique(np.r_[draws.argmin(0), draws.argmax(0)])
    spaced = evenly_spaced(ends, PROBES - 2)
    return np.array([logliks.argmax(), logliks.argmin(), *spaced])


def resample(log_weights: Array, rng: np.random.Generator) -> Array:
    """Which draws to keep, as places in the flattened `log_weights` (chains, draws).

    Systematic resampling keeps each chain in order, so R-hat and ESS still apply to the result.
    """
    chains, draws = log_weights.shape
    reached = softmax(log_weights, 1).cumsum(1)[:, :-1] * draws
    kept = [np.searchsorted(ends, np.arange(draws) + rng.random(), "right") for ends in reached]
    return (np.array(kept) + draws * np.arange(chains)[:, None]).ravel()


def _on_all_cores(loglik: LogLik, draws: Array, sample: Sample) -> Array:
    size = int(np.clip(BATCH_CELLS // len(sample), 1, 32))
    batches = np.array_split(draws, math.ceil(len(draws) / size))
    # The products are too small for BLAS to share out, and its idle threads would hold the cores.
    with one_blas_thread():
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            pending = [pool.submit(loglik, batch, sample) for batch in batches]
            waited = progress.each("Reweighting by all the rows", pending)
            return np.concatenate([each.result() for each in waited])
        finally:
            pool.shutdown(cancel_futures=True)
