"""Quantities at thousands of draws, without a pass over all the rows for each.

A weighted subsample gives each draw's values. All the rows then correct them, exactly up to the
first order in theta, and judge what is left at the most extreme draws. If that is too much, the
subsample grows.
"""

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.data.sample import Sample
from zipbayes.model.likelihood import block_rows
from zipbayes.model.prediction import row_means
from zipbayes.quantities.base import Quantities
from zipbayes.reduction.subsampling import weighted_choice

FIRST_ROWS = 250
LARGEST_SHARE = 0.25  # of the rows; a larger subsample saves too little to be worth trying
TOLERANCE = 0.05  # in posterior sds, at the worst draws: under the Monte Carlo error of a tail
CHECKED_CELLS = 200_000  # draws × rows of the exact check; more rows make the functions straighter
FEWEST_CHECKS, MOST_CHECKS = 2, 40
SCREENED_CELLS = 1_000_000  # draws × rows, in looking for the rows that matter
FEWEST_SCREENS, MOST_SCREENS = 2, 300


@progress.stage("Working out quantities at the draws")
@quietly
def at_draws(quantities: Quantities, draws: Array) -> Array:
    """From `draws` (draws, unknowns) to (draws, quantities)."""
    rows, size = quantities.rows, FIRST_ROWS
    if not quantities.definitions or size >= LARGEST_SHARE * len(rows):
        return quantities(draws)
    centre = draws.mean(0)
    axes, coordinates = _principal_axes(draws - centre)
    values, slopes = quantities.linearized(centre, axes)
    linear, influence = values + coordinates @ slopes.T, _influence(quantities, draws)
    # The draws at which the last subsample was checked. They are a quick first test of the next.
    worst, exact, sd = np.empty(0, int), linear[:0], linear[0]
    while size < LARGEST_SHARE * len(rows):
        few = quantities.on(*weighted_choice(rows.frequencies, size, influence))
        own_values, own_slopes = few.linearized(centre, axes)
        correction = linear - own_values - coordinates @ own_slopes.T
        size *= 2
        if len(worst) and not _close(few(draws[worst]) + correction[worst], exact, sd):
            continue
        found = few(draws) + correction
        sd = found.std(0) + 1e-9 * np.abs(found).mean(0)  # a constant still has rounding error
        worst = _worst_draws(found, linear, sd, len(rows))
        exact = quantities(draws[worst])
        if _close(found[worst], exact, sd):
            return found
    return quantities(draws)


def _principal_axes(centred: Array) -> tuple[Array, Array]:
    """Directions one sd long (unknowns, axes), and each draw's coordinates along them."""
    sd = centred.std(0)
    sd[np.ptp(centred, axis=0) == 0] = 0
    standardized = centred / np.where(sd > 0, sd, np.inf)
    variances, vectors = np.linalg.eigh(standardized.T @ standardized / len(centred))
    used = variances > 1e-13  # not across fixed values, or off the sum of the weights
    lengths, vectors = np.sqrt(variances[used]), vectors[:, used]
    return sd[:, None] * vectors * lengths, standardized @ vectors / lengths


def _influence(quantities: Quantities, draws: Array) -> Array:
    """How far each row's mean bends on the way to the draws. What is straight gets corrected."""
    rows, centre = quantities.rows, draws.mean(0)
    count = int(np.clip(SCREENED_CELLS // len(rows), FEWEST_SCREENS, MOST_SCREENS))
    ends = evenly_spaced(draws, count)
    points = np.vstack([centre, (centre + ends) / 2, ends])

    def bends(block: Sample) -> Array:
        means = row_means(quantities.layout, points, block)
        halfway, there = np.split(means[1:], 2)
        return np.abs(means[0] - 2 * halfway + there).max(0)

    blocks = rows.blocks(block_rows(quantities.layout, points))
    return np.nan_to_num(np.concatenate(list(map(bends, blocks))), posinf=0)


def _worst_draws(found: Array, linear: Array, sd: Array, rows: int) -> Array:
    """Where the quantities are most extreme, and where they are least straight."""
    count = int(np.clip(CHECKED_CELLS // rows, FEWEST_CHECKS, MOST_CHECKS))
    distances = (
        np.nan_to_num(np.abs(found - each) / sd).max(1) for each in (found.mean(0), linear)
    )
    return np.unique([np.argsort(each)[-(count // 2) :] for each in distances])


def _close(found: Array, exact: Array, sd: Array) -> bool:
    return bool(((np.abs(exact - found) <= TOLERANCE * sd) | ~np.isfinite(exact)).all())
