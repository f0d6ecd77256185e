"""One continuous column as a few weighted points."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample


def compress(sample: Sample, bins: int, whole: bool = False) -> Sample:
    """Replace each bin of a sorted column by two points with its count and first three moments.

    That is Gaussian quadrature, so the log-likelihood's error falls with the fourth power of
    the bins' width. With `whole`, the points' frequencies are whole numbers, as drawing indicators
    needs, and the third moment is kept only as nearly as they allow.
    """
    x, frequencies = sample.values, sample.frequencies
    if len(x) <= 3 * bins:
        return sample
    firsts = _bin_starts(x, bins)
    sizes = np.diff(firsts, append=len(x))
    low, high = x[firsts], x[firsts + sizes - 1]
    count = np.add.reduceat(frequencies, firsts)
    residual = x - np.repeat(low, sizes)
    term = frequencies * residual
    moments = []
    for _ in range(3):
        moments.append(np.add.reduceat(term, firsts) / count)
        term *= residual
    mean, second, third = moments
    variance = np.maximum(second - mean**2, 0)
    single = variance == 0
    lean = (third - 3 * mean * variance - mean**3) / (2 * np.where(single, 1, variance))
    reach = np.sqrt(lean**2 + variance)
    upper_share = np.where(single, 1, (reach - lean) / (2 * np.where(single, 1, reach)))
    upper = count * np.clip(upper_share, 0, 1)
    offsets = lean + np.outer([-1, 1], reach)
    if whole:
        upper = np.where(single, count, np.clip(upper.round(), 1, count - 1))
        odds = np.where(single, 1, upper / np.maximum(count - upper, 1))
        offsets = np.array([-np.sqrt(variance * odds), np.sqrt(variance / odds)])
    points, shares = np.clip(low + mean + offsets, low, high), np.array([count - upper, upper])
    kept = shares.T > 0
    return Sample(points.T[kept], shares.T[kept])


def _bin_starts(x: Array, bins: int) -> Array:
    """Equal-count bins resolve narrow components; equal-width ones, the gaps between them."""
    half = bins // 2
    by_rank = np.arange(0, len(x), len(x) / half).astype(int)
    # Bins of doubling size from each end keep the tails and any wild values apart.
    tails = np.geomspace(1, len(x) / half, 2 + bins // 12).astype(int)
    edges = [np.linspace(x[0], x[-1], half)]
    if x[0] >= 0:  # densities of positive data are smooth in log x
        edges.append(np.geomspace(x[1], x[-1], half if x[-1] > 10 * x[1] else 1))
    by_value = np.searchsorted(x, np.concatenate(edges))
    zero = np.flatnonzero(x == 0)  # it may be a point mass, so it gets a bin to itself
    starts = np.unique(np.concatenate([by_rank, by_value, tails, len(x) - tails, zero, zero + 1]))
    return starts[starts < len(x)]
