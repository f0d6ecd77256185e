"""Boundaries that two parameters reach only together.

A zero-truncated negative binomial tends to the log-series distribution as `size` and `mu` go to 0
in a fixed ratio. No value of theta is that limit, so a fit stands at `LIMIT_VALUE` for it.
"""

from dataclasses import replace

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.model.information import Quadratic
from zipbayes.model.layout import Layout

LIMIT_VALUE = 1e-9  # the log-likelihood of a row is then within about 1e-9 of its limit


def is_at_joint_limit(layout: Layout, theta: Array) -> Array:
    """(unknowns,): True for each parameter with a `joint_limit` that has reached it."""
    return layout.has_joint_limit & (theta < 2 * LIMIT_VALUE)


@quietly
def set_parameter(layout: Layout, theta: Array, sample: Sample, index: int, value: float) -> Array:
    """A copy of `theta` with `value` at `index`.

    If that parameter has a joint limit, its family's first parameter is scaled in proportion.
    """
    result = theta.copy()
    if layout.has_joint_limit[index]:
        value = max(value, LIMIT_VALUE)
        # Above 1 the two are all but independent, and the parameter may be infinite.
        ratio = min(value, 1) / min(theta[index], 1)
        direction = _get_ridge_direction(layout, sample, index)
        scaled = np.where(direction != 0, theta * ratio, theta)
        result = np.where(layout.is_coefficient, theta + np.log(ratio) * direction, scaled)
    result[index] = value
    return result


class CurvedRidges:
    """Moves from `theta` that follow the ridges towards joint limits.

    A constant shrinks with the other parameter in a straight line, but a regression's intercept
    follows its logarithm. Straight steps would leave that ridge, and so be very short.
    """

    def __init__(self, layout: Layout, theta: Array, sample: Sample, fixed_mask: Array) -> None:
        self.theta, is_movable = theta, layout.is_coefficient & ~fixed_mask
        self.directions = {
            index: _get_ridge_direction(layout, sample, index) * is_movable
            for index in np.flatnonzero(layout.has_joint_limit & (theta < 1)).tolist()
        }

    @quietly
    def apply_moves(self, moves: Array) -> Array:
        """`theta + moves` (..., unknowns), with a correction of second order."""
        points = self.theta + moves
        for index, direction in self.directions.items():
            change = moves[..., [index]] / self.theta[index]
            points += (np.log1p(change) - change) * direction
        return points

    def add_curvature(self, near: Quadratic) -> Quadratic:
        """`near` as the expansion in such moves. At a maximum that changes nothing."""
        for index, direction in self.directions.items():
            if not (direction.any() and np.isfinite(near.directions).all()):
                continue
            change = near.directions[index] / self.theta[index]
            slope = near.gradient @ np.linalg.lstsq(near.directions, direction)[0]
            near = replace(near, information=near.information + slope * np.outer(change, change))
        return near


def _get_ridge_direction(layout: Layout, sample: Sample, index: int) -> Array:
    """The move on the link scales that adds 1 to the log of the first parameter tied to `index`."""
    direction = np.zeros(len(layout))
    for component, block, position in layout.members():
        if component not in layout.unknowns[index].components:
            continue
        if 0 in block.regressions:
            regression = block.regressions[0][position]
            direction[regression.indices] = regression.find_constant_coefficients(sample)
        else:
            direction[block.slots[position, 0]] = 1
    return direction * ~layout.held
