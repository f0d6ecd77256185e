"""Which reduced sample to use: bins for one continuous column, and otherwise a subsample.

The search ends on all the rows, so it takes set sizes. A sampler does not, so its sample doubles
until the error is small.
"""

from collections.abc import Callable

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.reduction.binning import compress
from zipbayes.reduction.subsampling import subsample
from zipbayes.reduction.verification import BINNING_ERROR, HARMLESS_ERROR, LogLik, error_range

# For the search.
COARSE_BINS = (64, 256)  # the least and the most; between them, a bin holds about eight values
FINE_BINS = 2048  # which hide only a component of under a thousandth of the rows
SUBSAMPLE_ROWS = 1500  # show a cluster of 2% of the rows, and cost about a millisecond an E-step
ROWS_PER_UNKNOWN = 10  # a large model needs more
GROWTH = 8  # from one subsample to the next; the first then adds little to the total cost

# For a sampler.
FEWEST_BINS = 16
FINEST_BINS = 8192  # as good as all the rows, for judging coarser bins
FEWEST_ROWS = 250
# Ranges of the error at typical draws. At the posterior's extremes it is several times larger.
SLIGHT_ERROR = HARMLESS_ERROR / 6
MILD_ERROR = 0.25  # reweighting then drops a few draws in a hundred
REWEIGHTING_COST = 0.04  # it takes as long as sampling on about this share of the rows


def coarse(sample: Sample, binned: bool, unknowns: int) -> Sample:
    """The first reduced sample, or `sample` itself where that is small."""
    if binned:
        return _coarse_bins(sample)
    return subsample(sample, max(SUBSAMPLE_ROWS, ROWS_PER_UNKNOWN * unknowns))


def finer(sample: Sample, binned: bool, previous: Sample, interest: Array | None = None) -> Sample:
    """The next reduced sample after `previous`. A subsample favours rows of high `interest`."""
    if binned:
        return compress(sample, FINE_BINS)
    return subsample(sample, GROWTH * len(previous), interest)


def binned_around(sample: Sample, kept: Array) -> Sample:
    """Coarse bins of one column, between which the rows `kept` stay just as they are."""
    others = np.delete(np.arange(len(sample)), kept)
    stretches = np.split(others, np.flatnonzero(np.diff(others) > 1) + 1)
    parts = [sample.take(kept), *(_coarse_bins(sample.take(rows)) for rows in stretches)]
    return Sample(*np.hstack([[part.values, part.frequencies] for part in parts])).tallied()


def _coarse_bins(sample: Sample) -> Sample:
    return compress(sample, int(np.clip(len(sample) // 8, *COARSE_BINS)))


def smallest_binning(
    loglik: LogLik, sample: Sample, probes: Array, fewest: int | None = None, whole: bool = False
) -> tuple[Sample, int]:
    """The coarsest binned column that is accurate at the fits `probes`, and its bins."""
    bins, finest = fewest or FEWEST_BINS, loglik(probes, compress(sample, FINEST_BINS))
    while (binned := compress(sample, bins, whole)) is not sample and bins < FINEST_BINS:
        if error_range(loglik(probes, binned), finest) < BINNING_ERROR / 4:
            break
        bins *= 2
    return binned, bins


def smallest_subsample(
    sample: Sample, interest: Array, error_of: Callable[[Sample], float]
) -> Sample:
    """The smallest subsample whose error is slight, or cheap to reweight. It may be `sample`."""
    rows = FEWEST_ROWS
    while (part := subsample(sample, rows, interest)) is not sample:
        error = error_of(part)
        rows_without_reweighting = rows * (error / SLIGHT_ERROR) ** 2
        reweighting_is_cheaper = rows_without_reweighting > REWEIGHTING_COST * len(sample)
        if error <= SLIGHT_ERROR or (error <= MILD_ERROR and reweighting_is_cheaper):
            break
        rows *= 2
    return part
