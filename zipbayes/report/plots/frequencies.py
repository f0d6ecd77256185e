"""Counts in bins: how many were seen, and how many each engine expects."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr

from zipbayes.arrays import Array
from zipbayes.comparison.predictive.replicates import one_by_one, shares
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import cdf
from zipbayes.model.simulation import draw
from zipbayes.report.plots.choice import band, some_draws
from zipbayes.report.plots.extent import extent, totals
from zipbayes.report.plots.inputs import FitResult, get_fits

MOST_BINS = 45
EXACT_CELLS = 300_000  # rows × bins; past it, simulating every row is quicker than summing
SIMULATED = 2_000_000  # values, at least; and at least four for each row


@dataclass(frozen=True)
class Frequencies:
    """Zero has its own bin. The next takes all from 1, and the last all above the rest."""

    lasts: Array  # the highest count of each bin but the last
    width: int
    observed: Array
    em: Array
    posterior: Array | None
    band: Array | None  # rows with distributions of their own have too few draws for one
    poisson: Array | None  # what a plain Poisson of the same mean expects


def frequencies(comparison: FitResult) -> Frequencies:
    mle, posterior = get_fits(comparison)
    layout, sample, tally = mle.problem.layout, mle.problem.sample, mle.problem.data.marginal
    lasts, width = _bins(tally)
    observed = totals(tally.values, tally.frequencies, np.r_[-1, lasts, np.inf])

    def in_bins(below: Array) -> Array:
        return tally.total * np.diff(below, prepend=0, append=1).clip(0)

    mean = interval = poisson = None
    if not sample.is_column:
        em = in_bins(_mean_cdf(layout, mle.theta[None], sample, lasts))
        if posterior:
            mean = in_bins(_mean_cdf(layout, some_draws(posterior, 40), sample, lasts))
        return Frequencies(lasts, width, observed, em, mean, interval, poisson)
    em = in_bins(cdf(layout, mle.theta, Sample.at(lasts)))
    if posterior:
        drawn = in_bins(cdf(layout, some_draws(posterior, 200), Sample.at(lasts)))
        mean, interval = drawn.mean(0), band(posterior, drawn)
    if len(layout.reported) > 1 and not any(block.family.known({}) for block in layout.blocks):
        poisson = in_bins(pdtr(lasts, tally.values @ tally.frequencies / tally.total))
    return Frequencies(lasts, width, observed, em, mean, interval, poisson)


def _mean_cdf(layout: Layout, draws: Array, sample: Sample, counts: Array) -> Array:
    """P(X ≤ count), averaged over every row and over the draws."""
    below = np.zeros(len(counts))
    if len(sample) * len(counts) > EXACT_CELLS:
        rng, rows = np.random.default_rng(0), one_by_one(sample)
        rounds = max(4, SIMULATED // len(rows))
        for turn in range(rounds):
            bins = np.searchsorted(counts, draw(layout, draws[turn % len(draws)], rows, rng))
            below += shares(bins, rows, len(counts) + 1).cumsum()[:-1] / rounds
        return below
    # Many rows are dealt out among the draws, so that each is evaluated only once or a few times.
    hands = max(1, min(len(draws), len(sample) // 50))
    total = 0.0
    for turn, theta in enumerate(draws):
        own = np.arange(turn % hands, len(sample), hands)
        rows = sample.take(np.tile(own, len(counts))).with_values(np.repeat(counts, len(own)))
        turns = len(range(turn % hands, len(draws), hands))
        share = sample.frequencies[own] / turns
        below += cdf(layout, theta, rows).reshape(len(counts), -1) @ share
        total += share.sum()
    return below / total


def _bins(tally: Sample) -> tuple[Array, int]:
    """The highest count of each bin, and the bins' width."""
    positive = tally.take(tally.values > 0)
    low, high = extent(positive.values, positive.frequencies) if len(positive) else (1, 1)
    low = 1 if low <= max(MOST_BINS, high / 5) else low
    most: float = MOST_BINS
    if high - low >= MOST_BINS:
        most = np.clip(2 * math.sqrt(positive.total), 12, MOST_BINS)
    least = (high - low + 1) / most
    power = 10 ** max(0, math.floor(math.log10(least)))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
    multiples = np.arange(math.ceil(low / width), math.ceil(high / width) + 1, dtype=float)
    return np.r_[0, multiples * width], width
