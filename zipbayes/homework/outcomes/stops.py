"""Where a right EM program may stop, when each student chooses the start.

A stopping rule ends a run short of the optimum, on whichever side the run comes from. So EM is
run from many starts on all sides, and the places at which the rule stops it are collected. They
lie mostly along the direction in which EM is slowest, and are grouped in short stretches of it:
one range around them all would also hold the results of small bugs.
"""

from itertools import islice, pairwise

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em import textbook
from zipbayes.em.result import MLE
from zipbayes.em.steps import maximize
from zipbayes.homework.assignments.assignment import CRITERIA, Statistic
from zipbayes.model.likelihood import evaluate
from zipbayes.model.relabelling import align

PATIENCE = 1_000  # steps of a run that need not converge
STARTS = (24, 500)  # the fewest and the most
STRETCHES = 12  # each then spans a few hundredths of a standard error
CELLS = 200_000  # starts × components × rows, which bounds the cost of a step
# A start is a fit to random frequencies that are worth about this many observations a component.
WORTH = (5, 10, 20, 50)
# A stop is near the optimum if its log-likelihood is this close (a third of a standard error),
NEAR = 0.05
USUAL = 4  # or within this many times the usual shortfall, where the rule is looser than that.


@quietly
def stretches(stops: Array) -> list[tuple[Array, Array]]:
    """The lowest and highest figures on each stretch, from `stops`, a table for each stop.

    Each is as thick as the stops stray from their line anywhere, so no gap is left between them.
    """
    centre = stops.mean(0)
    scaled = np.nan_to_num((stops - centre) / np.where(stops.std(0) > 0, stops.std(0), 1))
    parameters = scaled[:, Statistic.ESTIMATE, : -len(CRITERIA)]
    along = np.linalg.svd(parameters, full_matrices=False).U[:, 0]
    slope = np.tensordot(along, stops - centre, 1)
    strays = stops - np.multiply.outer(along, slope)
    found = []
    for ends in pairwise(np.linspace(along.min(), along.max(), STRETCHES + 1)):
        line = np.multiply.outer(ends, slope)
        low, high = line.min(0) + strays.min(0), line.max(0) + strays.max(0)
        found.append((np.fmax(low, stops.min(0)), np.fmin(high, stops.max(0))))
    return found


def possible_stops(mle: MLE, sample: Sample, rule: textbook.Rule) -> tuple[Array, Array]:
    """The parameters and the log-likelihoods of the MLE and of each stop near it."""
    layout = mle.problem.layout
    memberships, densities = evaluate(layout, mle.theta, sample)
    count = int(np.clip(CELLS // memberships.size, *STARTS))
    worth = np.resize(WORTH, (count, 1, 1)) * layout.n_components
    shapes = sample.frequencies * worth / sample.total
    factors = np.random.default_rng(0).gamma(shapes) / shapes
    starts = maximize(layout, memberships * factors, np.tile(mle.theta, (count, 1)), sample)

    thetas, logliks = np.full(starts.shape, np.nan), np.full(count, np.nan)
    running = np.ones(count, bool)
    steps = pairwise(textbook.iterate(layout, starts, sample))
    for before, now in islice(steps, (rule.steps or PATIENCE) - 1):
        thetas[running], logliks[running] = now.theta[running], now.loglik[running]
        running &= np.isfinite(now.loglik) & ~rule.met([before, now])
        if not running.any():
            break

    # Runs may end with their components in another order than the MLE's.
    finished = np.isfinite(logliks) & np.isfinite(thetas).all(1)
    if not finished.any():
        return mle.theta[None], np.array([mle.loglik])
    thetas, logliks = thetas[finished], logliks[finished]
    thetas = layout.relabel(
        thetas, align(layout, thetas, mle.theta, sample, layout.exchangeable, 1)
    )
    shortfalls = np.abs(densities @ sample.frequencies - logliks)
    near = shortfalls <= max(NEAR, USUAL * np.median(shortfalls))
    return np.vstack([mle.theta, thetas[near]]), np.r_[mle.loglik, logliks[near]]
