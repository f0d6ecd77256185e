"""Scanning all the rows for groups that are denser than a fit allows.

The rows are put in an order along which the fit's distribution function is known. A window of
that order is then scored by the Poisson likelihood ratio of the observations in it against those
that the fit expects.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, kl_div, ndtr

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.search.settings import SETTINGS
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, evaluate


@dataclass(frozen=True, eq=False)
class Window:
    score: float
    rows: Array


@quietly
def missed_groups(
    layout: Layout,
    theta: Array,
    sample: Sample,
    rng: np.random.Generator,
    margin: float = 0,
    largest: float = np.inf,
) -> list[Array]:
    """The rows of each group, most striking first. Regressions are not scanned.

    A group has at most `largest` rows, and passes by `margin` the score that chance would give.
    """
    if sample.values.ndim > 1:
        windows = list(_in_columns(layout, theta, sample, rng))
    elif sample.is_column:
        windows = list(_in_one_column(layout, theta, sample))
    else:
        return []
    groups: list[Array] = []
    taken = np.zeros(len(sample), bool)
    windows = [window for window in windows if len(window.rows) <= largest]
    for window in sorted(windows, key=lambda window: -window.score):
        striking = window.score > np.log(len(sample) / len(window.rows)) + margin
        if striking and taken[window.rows].mean() < 0.5 and len(groups) < SETTINGS.scan_groups:
            groups.append(window.rows)
            taken[window.rows] = True
    return groups


def _in_one_column(layout: Layout, theta: Array, sample: Sample) -> Iterator[Window]:
    """The rows are sorted already. The trapezoid rule gives the distribution function."""
    rows = np.arange(len(sample))
    if layout.atom is not None:
        rows = rows[sample.values != 0]
    many = len(sample) > SETTINGS.cheap_rows and sample.total < 2 * len(sample)
    stride = SETTINGS.scan_stride if many else 1
    ends = sample.take(rows[::stride])
    density = np.exp(evaluate(layout, theta, ends)[1])
    areas = np.diff(ends.values) * (density[1:] + density[:-1]) / 2
    expected = sample.total * np.r_[0, np.cumsum(areas)]
    yield from _windows(rows, sample.frequencies[rows], expected, stride)


def _in_columns(
    layout: Layout, theta: Array, sample: Sample, rng: np.random.Generator
) -> Iterator[Window]:
    """Each row is dealt to a component by its memberships, and is standard normal once whitened."""
    memberships = evaluate(layout, theta, sample)[0]
    # By size, since rounding decides which start found the fit, and so how it is labelled.
    by_size = np.argsort(-memberships @ sample.frequencies)
    owners = (rng.random(len(sample)) > memberships[by_size[:-1]].cumsum(0)).sum(0)
    means, covariances = (moment[by_size, 0] for moment in component_moments(layout, theta, sample))
    for component in np.unique(owners):
        rows = np.flatnonzero(owners == component)
        variances, axes = np.linalg.eigh(covariances[component])
        centred = sample.values.take(rows, 1) - means[component, :, None]
        whitened = (axes / np.sqrt(variances)).T @ centred
        orderings = [
            (_z_order(whitened, rng), lambda position: position),
            (np.square(whitened).sum(0), lambda radius: chdtr(len(sample.values), radius)),
        ]
        for key, distribution in orderings:
            order = np.argsort(key)
            frequencies = sample.frequencies[rows[order]]
            expected = frequencies.sum() * distribution(key[order[:: SETTINGS.scan_stride]])
            yield from _windows(rows[order], frequencies, expected, SETTINGS.scan_stride)


def _z_order(whitened: Array, rng: np.random.Generator) -> Array:
    """Positions on a space-filling curve (Morton's), uniform from 0 to 1 if the fit is right.

    The columns' binary digits are interleaved, so rows that are close stay close.
    """
    d = len(whitened)
    digits = min(12, 52 // d)  # a float holds 52
    places = np.arange(digits)
    spread = ((np.arange(2**digits)[:, None] >> places) & 1) @ 2.0 ** (d * (places - digits))
    # A random shift keeps the curve's widest jumps from always passing through the centre.
    cells = ((ndtr(whitened) + rng.random((d, 1))) * 2**digits).astype(int) & (2**digits - 1)
    return 2.0 ** np.arange(d) @ spread[cells]


def _windows(rows: Array, frequencies: Array, expected: Array, stride: int) -> Iterator[Window]:
    """The best window of each length. `expected` is cumulative, at every `stride` of the `rows`."""
    observed = (np.cumsum(frequencies) - frequencies / 2)[::stride]
    while len(observed) > 4:
        for steps in (2, 3, 4):
            seen, due = (np.abs(each[steps:] - each[:-steps]) for each in (observed, expected))
            best = int((np.sqrt(seen) - np.sqrt(due)).argmax())  # quicker than the score itself
            score = (
                poisson_ratio(seen[best], due[best]) if seen[best] >= SETTINGS.scan_stride else 0
            )
            yield Window(float(score), rows[best * stride : (best + steps) * stride + 1])
        observed, expected, stride = observed[::2], expected[::2], 2 * stride


def poisson_ratio(seen: Array, due: Array) -> Array:
    """The log-likelihood ratio of an excess of observations over those that are due."""
    return np.where(seen > due, kl_div(seen, due + 1e-300), 0)
