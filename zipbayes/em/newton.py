"""Newton's method, which finishes what EM approaches slowly and proves that it is a maximum."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.model.information import Quadratic, expand
from zipbayes.model.joint_limits import CurvedRidges
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import loglik

# Gains are in log-likelihood.
SETTLED = 1e-8  # the gain still to be had, at which the ascent ends
CLOSE = 1e-3  # below this gain, steps are trusted unchecked and rounding may stall them
NOTICEABLE = 0.05  # a gain that moves estimates by a third of a standard error
FLAT = 1e-7  # the share of the complete-data information below which a direction is flat
EMPTY = 1e-6  # expected observations, within which of an edge an unknown is exactly on it
STEPS = 300
# A spare component makes a curved ridge that is all but level, where steps must be short. So many
# short steps, with so little gain in all, show that its points fit equally well.
RIDGE_STEPS, RIDGE_GAIN = 10, 0.02

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Solution:
    theta: Array
    near: Quadratic
    converged: bool

    @property
    def loglik(self) -> float:
        return self.near.loglik


@quietly
def newton_ascent(
    layout: Layout,
    theta: Array,
    sample: Sample,
    *,
    held: Array | None = None,
    penalty: Function | None = None,
    collapsed: Function | None = None,
    settled: float = SETTLED,
    least_information: float = 0,
) -> Solution:
    """Maximize the log-likelihood, plus any `penalty`, over the unknowns that are not `held`.

    Directions with less than `least_information`, as a share of the complete data's, are left.
    """
    held = layout.held if held is None else held

    def objective(moves: Array) -> Array:
        trial = ridges.apply_moves(moves)
        return loglik(layout, trial, sample) + (penalty(trial) if penalty else 0)

    previous = math.inf
    crawl: list[float] = []  # the log-likelihoods before each step that had to be cut short
    for _ in range(STEPS):
        theta = _snap(layout, theta, held, sample)
        ridges = CurvedRidges(layout, theta, sample, held)
        near = ridges.add_curvature(expand(layout, theta, sample, held | pinned(layout, theta)))
        if penalty:
            near = _penalized(near, theta, penalty)
        finite = math.isfinite(near.loglik) and np.isfinite(near.information).all()
        if not finite or (collapsed and collapsed(theta)):
            break
        if len(crawl) >= RIDGE_STEPS and near.loglik < crawl[-RIDGE_STEPS] + RIDGE_GAIN:
            return Solution(theta, near, True)

        # Along each axis of the information, go uphill by the slope over the curvature's size.
        curvatures, axes = np.linalg.eigh(near.information)
        used = np.abs(curvatures) >= least_information
        curvatures, axes = curvatures[used], axes[:, used]
        slopes = near.gradient @ axes
        lengths = slopes / np.maximum(np.abs(curvatures), 1e-14)
        gain, saddle = float(lengths @ slopes) / 2, (curvatures < -FLAT).any()
        if not saddle and (gain < settled or 0.9 * previous < gain < CLOSE):
            return _last_step(layout, theta, near, axes @ np.where(curvatures > FLAT, lengths, 0))
        if saddle and gain < CLOSE:
            lengths[0] = math.copysign(1 / math.sqrt(-curvatures[0]), slopes[0])
        move = near.directions @ (axes @ lengths)
        room = _room(layout, theta, move)
        previous = gain if room == 1 else math.inf

        trusted = gain < CLOSE and (curvatures > FLAT).all() and not penalty
        fraction = 1 if trusted else _backtrack(objective, room * move, near.loglik)
        if not fraction:
            return Solution(theta, near, gain < CLOSE + 1e-13 * abs(near.loglik))
        if fraction < 1 and not trusted:
            crawl.append(near.loglik)
        theta = ridges.apply_moves(fraction * room * move)
    return Solution(theta, near, False)


def _last_step(layout: Layout, theta: Array, near: Quadratic, delta: Array) -> Solution:
    """So near the optimum the quadratic is exact, and needs no new expansion."""
    move = near.directions @ delta
    if _room(layout, theta, move) < 1:
        return Solution(theta, near, True)
    gain = float(near.gradient @ delta) / 2
    return Solution(theta + move, replace(near, loglik=near.loglik + gain), True)


def pinned(layout: Layout, theta: Array) -> Array:
    """The unknowns on an edge of their domain, and those that only empty components read."""
    still = layout.on_edge(theta)
    for component in np.flatnonzero(still[layout.weight_indices]).tolist():
        still[layout.own_indices(component)] = True
    return still


def inward(layout: Layout, theta: Array, sample: Sample) -> Array:
    """`theta` moved a little off any edge, where it would otherwise stay."""
    small, large = 0.1 / sample.total, 100 * (1 + np.abs(sample.values).max())
    inside = np.where(np.isinf(theta), large, np.abs(theta - small))
    moved = np.where(layout.on_edge(theta) & ~layout.held, inside, theta)
    return rebalanced(layout, moved, layout.held)


def rebalanced(layout: Layout, theta: Array, held: Array) -> Array:
    """With the weights that are not held rescaled, so that all sum to 1."""
    moving = layout.weight_indices[~held[layout.weight_indices]]
    theta = theta.copy()
    share = 1 - theta[layout.weight_indices[held[layout.weight_indices]]].sum()
    theta[moving] *= share / (theta[moving].sum() or 1)
    return theta


def _snap(layout: Layout, theta: Array, held: Array, sample: Sample) -> Array:
    """`theta` with each value that is all but on an edge set to it, unless that lowers the fit.

    It does where only the ratio of two small values matters, as near a joint limit.
    """
    edges = layout.nearest_edges(theta)
    arrived = (np.abs(theta - edges) * sample.total < EMPTY) & (theta != edges) & ~held
    for index in np.flatnonzero(arrived):
        snapped = rebalanced(layout, np.where(np.arange(len(theta)) == index, edges, theta), held)
        if not loglik(layout, snapped, sample) < loglik(layout, theta, sample) - NOTICEABLE:
            theta = snapped
    return theta


def _room(layout: Layout, theta: Array, move: Array) -> float:
    """How much of a move leaves each unknown a hundredth of its distance from a bound."""
    distances = np.where(move < 0, layout.bounds[0], layout.bounds[1]) - theta
    moving = (move != 0) & (distances != 0)
    return float(np.nanmin(0.99 * distances[moving] / move[moving], initial=1))


def _backtrack(objective: Function, move: Array, start: float) -> float:
    """A fraction of the move that raises the objective above `start`, or 0."""
    for fractions in ([1], [0.5, 0.2], [0.09, 0.03, 0.01], 0.3 ** np.arange(5, 22)):
        gains = objective(np.outer(fractions, move)) - start
        if (gains > 0).any():
            return float(fractions[np.nanargmax(gains)])
    return 0


def _penalized(near: Quadratic, theta: Array, penalty: Function) -> Quadratic:
    """Add a penalty by central differences. Its cross terms are left out, which only slows."""
    width = 0.01
    offsets = width * near.directions.T
    values = penalty(theta + np.concatenate([offsets, -offsets, 0 * theta[None]]))
    centre, (up, down) = values[-1], values[:-1].reshape(2, -1)
    usable = np.isfinite(up + down)
    slope = np.where(usable, up - down, 0) / (2 * width)
    bend = np.where(usable, 2 * centre - up - down, 0) / width**2
    information = near.information + np.diag(bend)
    return Quadratic(near.loglik + centre, near.directions, near.gradient + slope, information)
