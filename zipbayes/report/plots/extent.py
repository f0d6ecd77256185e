"""The part of a column that a histogram shows."""

import numpy as np

from zipbayes.arrays import Array


def quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    """Of sorted values."""
    running = np.cumsum(weights)
    return values[np.searchsorted(running, np.multiply(shares, running[-1]))]


def extent(values: Array, weights: Array) -> tuple[float, float]:
    """The range of sorted values, without any so wild that the rest would share a few bins."""
    low, high = quantiles(values, weights, [0.015, 0.985])
    reach = (high - low) or np.inf
    inside = values[(values >= low - reach) & (values <= high + reach)]
    return float(inside[0]), float(inside[-1])


def totals(values: Array, weights: Array, edges: Array) -> Array:
    """The weight of the sorted values in each bin, which includes its upper edge."""
    return np.diff(np.r_[0, np.cumsum(weights)][np.searchsorted(values, edges, side="right")])
