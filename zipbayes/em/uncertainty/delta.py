"""A quantity's MLE, its standard error by the delta method, and an interval inside its range.

The interval holds the values that the quantity takes as theta moves `z` standard errors each way,
in the direction that changes it fastest. Theta stays in its range, so the quantity stays in its
own, and a monotone function of one parameter gets that function of the parameter's interval.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from zipbayes.arrays import Array, quietly
from zipbayes.em.uncertainty.estimate import Estimate
from zipbayes.model.layout import Layout
from zipbayes.quantities import Quantities, at_draws

if TYPE_CHECKING:
    from zipbayes.em.result import MLE

PATH = np.linspace(-1, 1, 17)  # of the way to each end; the extremes may lie between the ends
WIDER = 1.25  # than Wald's interval, beyond which a normal p-value does not describe it
DEPENDS = 1e-3  # a slope along a flat axis, against the standard error, that is not rounding


class DeltaMethod:
    """The `axes` (unknowns, axes) along which to take slopes, and the errors that those give."""

    def __init__(self, mle: "MLE") -> None:
        self._leverage, self._flat_count = mle.cluster_leverage, mle.flat_axes.shape[1]
        self._factor_end = mle.covariance_factor.shape[1]
        self.factor = self.get_random_slopes(mle.covariance_factor)
        self.axes = np.hstack([mle.flat_axes, self.factor, self._leverage.model_factor])

    def get_random_slopes(self, slopes: Array) -> Array:
        """Those of `slopes` (..., axes) that are along `factor`, the covariance's square root."""
        return slopes[..., self._flat_count : self._factor_end]

    def compute_errors(self, slopes: Array) -> tuple[Array, Array]:
        """From `slopes` (..., axes): standard errors, and the mask of undetermined estimates.

        An error is NaN where the estimate rests on a single cluster.
        """
        errors = np.linalg.norm(self.get_random_slopes(slopes), axis=-1)
        drifts = np.linalg.norm(slopes[..., : self._flat_count], axis=-1)
        is_unestimable = self._leverage.is_unestimable(slopes[..., self._factor_end :])
        return np.where(is_unestimable, np.nan, errors), drifts > DEPENDS * errors


def widen_limits(limits: Array, values: Array) -> Array:
    """`limits` (2, ...), widened to hold those of `values` (points, ...) that are not NaN."""
    lower = np.minimum(limits[0], np.fmin.reduce(values, initial=np.inf))
    upper = np.maximum(limits[1], np.fmax.reduce(values, initial=-np.inf))
    return np.array([lower, upper])


@quietly
def delta_estimates(mle: "MLE", quantities: Quantities) -> dict[str, Estimate]:
    if not quantities.definitions:
        return {}
    delta, z = DeltaMethod(mle), ndtri((1 + mle.level) / 2)
    values, slopes = quantities.linearized(mle.theta, delta.axes)
    errors, undetermined = delta.compute_errors(slopes)
    factor, slopes = delta.factor, delta.get_random_slopes(slopes)
    points = mle.bounding_points
    at_points = quantities(points) if len(points) else np.empty((0, len(values)))

    found = {}
    for place, name in enumerate(quantities.definitions):
        value, se, method = values[place], errors[place], "delta"
        if undetermined[place] or not np.isfinite(value):
            # Along a flat axis, coefficients are on their way to infinity.
            value = np.nan if undetermined[place] and mle.runaway_axes.any() else value
            found[name] = Estimate(float(value), np.nan, np.nan, np.nan, method)
            continue
        if quantities.unbounded or np.isnan(se):
            ends = value + z * se * np.array([-1, 1])
        elif se > 0:
            ends = _span(quantities(_path(mle, z * factor @ slopes[place] / se))[:, place])
        else:  # it moves in steps, as a count's quantile does, or not at all
            tails, method = [(1 - mle.level) / 2, (1 + mle.level) / 2], "simulated"
            draws = at_draws(quantities, mle.plausible())[:, place]
            ends = np.quantile(draws, tails, method="nearest")
        lower, upper = widen_limits(ends, at_points[:, place])
        method = "profile" if lower < ends[0] or upper > ends[1] else method
        found[name] = Estimate(
            float(value), float(se or np.nan), float(lower), float(upper), method
        )
    return found


def add_p_value(effect: Estimate, level: float) -> Estimate:
    """`effect` with the p-value that its interval implies: Wald's, if the interval is Wald's.

    The standard error is read from the limit on the side of 0. An interval that is much wider
    than Wald's is far from normal, and implies no p-value.
    """
    z = ndtri((1 + level) / 2)
    below, above = effect.estimate - effect.lower, effect.upper - effect.estimate
    if not max(below, above) <= WIDER * z * effect.se:
        return effect
    implied_se = (below if effect.estimate > 0 else above) / z
    return replace(effect, p_value=replace(effect, se=implied_se).tested().p_value)


def _span(values: Array) -> Array:
    """Of the values along a path on which they rise. An end where they are undefined is NaN."""
    defined = values[~np.isnan(values)]
    turns = np.diff(defined)[1:] * np.diff(defined)[:-1] < 0
    if (turns[1:] & turns[:-1] & (defined[1:-2] * defined[2:-1] < 0)).any():
        return np.array([-np.inf, np.inf])  # a ratio whose denominator passes zero
    return np.where(np.isnan(values[[0, -1]]), np.nan, [defined.min(), defined.max()])


def _path(mle: "MLE", move: Array) -> Array:
    """Points (PATH, unknowns) from theta − move to theta + move, bent to stay in range."""
    layout, theta, moves = mle.problem.layout, mle.theta, np.outer(PATH, move)
    path = layout.along_links(theta, moves)
    _keep_positive_definite(layout, theta, move, path)
    for index in layout.estimated:
        own = mle.parameters[layout.names[index]]
        # Near an edge, a link would magnify the move without bound.
        if own.interval == "profile" and not np.isnan(own.lower):
            path[:, index] = (theta[index] + moves[:, index]).clip(own.lower, own.upper)
    return with_whole_weights(layout, path)


def with_whole_weights(layout: Layout, points: Array) -> Array:
    """`points` (points, unknowns) whose weights, each moved on its own, sum to 1 again."""
    weights = layout.free_weights
    if len(weights) == 2:  # the first stands for both
        points[:, weights[1]] = layout.free_share - points[:, weights[0]]
    elif len(weights):
        points[:, weights] *= layout.free_share / points[:, weights].sum(1, keepdims=True)
    return points


def _keep_positive_definite(layout: Layout, theta: Array, move: Array, path: Array) -> None:
    """Move each covariance matrix on the scale of its matrix logarithm."""
    for readers in {u.components for u in layout.unknowns if u.parameter.is_covariance}:
        own = {
            index: u.parameter.columns
            for index, u in enumerate(layout.unknowns)
            if u.parameter.spread and u.components == readers
        }
        columns = list(dict.fromkeys(name for pair in own.values() for name in pair))
        a, b = np.array([list(map(columns.index, pair)) for pair in own.values()]).T
        table = np.empty((len(columns), len(columns)), int)
        table[a, b] = table[b, a] = list(own)
        if not move[table].any() or not np.isfinite(move[table]).all():
            continue
        factor = np.linalg.cholesky(theta[table])
        whitened = np.linalg.solve(factor, np.linalg.solve(factor, move[table]).T)
        rates, vectors = np.linalg.eigh(whitened)
        axes = factor @ vectors
        path[:, table] = (axes * np.exp(np.outer(PATH, rates))[:, None]) @ axes.T
