"""SQUAREM (Varadhan and Roland), run on many starts at once."""

from collections.abc import Callable

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.steps import step
from zipbayes.model.layout import Layout


@quietly
def accelerate(
    layout: Layout,
    starts: Array,
    sample: Sample,
    *,
    units: Array,
    collapsed: Callable[[Array], Array],
    cycles: int,
    tolerance: float,
    leader: float,
) -> tuple[Array, Array]:
    """Run EM from each of `starts` (starts, unknowns) until a cycle gains less than `tolerance`.

    `units` gives a natural size for each unknown, so that steps do not depend on the data's units.
    A run also stops when it is too slow to reach the best of these, or the log-likelihood `leader`.
    Returns the values and their log-likelihoods. A run that collapses keeps the values at which
    that was seen, with a log-likelihood of −∞.
    """
    theta, logliks = starts.copy(), np.full(len(starts), -np.inf)
    reach = np.full(len(starts), 4.0)
    running = np.arange(len(starts))
    importance = np.where(units > 0, units, np.inf) ** -2.0
    for _ in range(cycles):
        current = theta[running]
        once, before = step(layout, current, sample)
        twice, floor = step(layout, once, sample)
        change = _finite(once - current)
        bend = _finite(twice - once) - change
        ideal = np.sqrt((change**2 @ importance) / (bend**2 @ importance))
        length = np.minimum(np.fmax(ideal, 1), reach[running])[:, None]
        leap = twice + 2 * (length - 1) * change + (length**2 - 1) * bend
        # Extrapolation magnifies rounding in the sum of the weights, which would fake a gain.
        free = layout.free_weights
        leap[:, free] *= layout.free_share / leap[:, free].sum(1, keepdims=True)
        inside = ((leap >= layout.bounds[0]) & (leap <= layout.bounds[1])).all(1)
        landed, gained = step(layout, np.where(inside[:, None], leap, twice), sample)

        better = gained >= floor
        reach[running] = np.where(better & inside, reach[running] * 3, np.sqrt(length[:, 0]) + 1)
        new, now = np.where(better[:, None], landed, twice), np.where(better, gained, floor)
        broken = np.isnan(new).any(1)
        if broken.any():  # keep the last values that still show where it happened
            for earlier in (twice, once, current):
                new = np.where(np.isnan(new).any(1, keepdims=True), earlier, new)
        failed = broken | ~np.isfinite(now) | collapsed(new)
        theta[running], logliks[running] = new, np.where(failed, -np.inf, now)
        behind = max(leader, logliks.max()) - now
        hopeful = now - before > np.maximum(tolerance, behind / SETTINGS.hopeless_cycles)
        running = running[hopeful & ~failed]
        if not len(running):
            break
    return theta, logliks


def _finite(differences: Array) -> Array:
    """An unknown that sits at infinity does not move."""
    return np.where(np.isfinite(differences), differences, 0)
