"""Weighted sums of log(1 + eˣ) over linear predictors, at about a nanosecond a row.

A loop that calls `exp` and `log` takes one row at a time. With series in their place, in single
precision, the processor takes many at once, and each term is still right to about five digits.
"""

import math

import numba
import numpy as np
from numpy import float32

from zipbayes.arrays import Array

HALVINGS = 6  # eˣ is e^(x / 2⁶) squared six times, and that series is short
LOWEST = -25.0  # a row further out adds under 1e-10
# The highest power's coefficient comes first.
EXP_SERIES = tuple(float32(1 / math.factorial(power)) for power in range(5, -1, -1))
ATANH_SERIES = tuple(float32(1 / power) for power in range(11, 0, -2))

# Slopes (coordinates, rows), offsets and weights, all float32. The slopes may leave out the last
# coordinates. Numba cannot cache a function of a named tuple.
Predictors = tuple[Array, Array, Array]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def quadratic_and_softplus(
    point: Array,
    centre: Array,
    inverse: Array,
    constant: float,
    slope: Array,
    curvature: Array,
    blocks: tuple[Predictors, ...],
) -> tuple[float, Array]:
    """A quadratic in z, plus Σ weights × softplus(z @ slopes + offsets); and its gradient.

    z is `inverse @ (point − centre)`. All is one call, so that threads seldom want Python's lock.
    """
    z, one = np.dot(inverse, point - centre), float32(1)
    gradient = slope + np.dot(curvature, z)
    total = constant + np.dot(z, slope + gradient) / 2
    for slopes, offsets, weights in blocks:
        values = np.dot(z[: len(slopes)].astype(float32), slopes)
        pulls = np.empty_like(values)
        for row in range(len(values)):
            x = values[row] + offsets[row]
            odds = _series(EXP_SERIES, max(-abs(x), float32(LOWEST)) / float32(2**HALVINGS))
            for _ in range(HALVINGS):
                odds *= odds
            u = odds / (odds + one + one)  # log(1 + odds) is 2 atanh(u)
            values[row] = max(x, float32(0)) + (u + u) * _series(ATANH_SERIES, u * u)
            pulls[row] = weights[row] * (one if x > 0 else odds) / (one + odds)
        total += np.dot(values, weights)
        for axis, pull in enumerate(np.dot(slopes, pulls)):
            gradient[axis] += pull
    return total, np.dot(gradient, inverse)


@numba.njit(inline="always")
def _series(coefficients: tuple[float32, ...], x: float32) -> float32:
    total = float32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
