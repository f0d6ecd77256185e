"""Confidence intervals of an MLE's predictions, by the delta method, for many rows at once.

A row's predictions depend on theta only through its linear predictors and the constant parameters:
its coordinates. A prediction that reads one coordinate gets that function of the coordinate's
interval. Any other gets Wald's interval on its own link scale, which stays right where a single
coordinate is far from normal, as a weight near 0 is. Like a quantity's, the interval then widens
to the bounding points.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, ndtri

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Design, Sample
from zipbayes.em.uncertainty.covariance import uncertainty_at, wald
from zipbayes.em.uncertainty.delta import DeltaMethod, widen_limits
from zipbayes.em.uncertainty.profile import Profile
from zipbayes.families.links import IDENTITY, LOG, LOGIT
from zipbayes.model.identification import get_max_counts
from zipbayes.model.layout import Layout
from zipbayes.model.prediction import compute_expectations

if TYPE_CHECKING:
    from zipbayes.em.result import MLE

RELATIVE_STEP = 1e-4  # of a central difference, against the coordinate's scale
MAX_WALD_LOGIT_SE = 0.5  # a small weight is then two standard errors from 0


class LinearizedPredictions:
    """The predictions of `rows` at the MLE, and their slopes along the delta method's axes."""

    @quietly
    def __init__(self, mle: "MLE", rows: Sample) -> None:
        self.mle, self.rows, self.layout = mle, rows, mle.problem.layout
        self.delta, self.z = DeltaMethod(mle), ndtri((1 + mle.level) / 2)
        layout, axes = self.layout, self.delta.axes
        self.constant_indices = np.flatnonzero(~layout.is_coefficient & axes.any(1))
        # Each coordinate's slopes along the axes, (rows, axes) or (1, axes).
        self.jacobians = [r.design(rows).matrix.T @ axes[r.indices] for r in layout.regressions]
        self.jacobians += list(axes[self.constant_indices, None])
        self.values = {
            name: values[0]
            for name, values in compute_expectations(layout, mle.theta[None], rows).items()
        }
        self.gradients = self._compute_gradients()

    @quietly
    def compute_limits(self) -> dict[str, Array]:
        """Each prediction's limits (2, rows), which are NaN where the data do not give them."""
        at_coordinate_limits = self._evaluate_at_coordinate_limits()
        points = self.mle.bounding_points
        at_points = compute_expectations(self.layout, points, self.rows) if len(points) else {}
        limits = {}
        for name, value in self.values.items():
            errors, is_estimable = self._compute_errors(name)
            is_read = self.gradients[name] != 0
            monotone = widen_limits(
                np.array([value, value]),
                np.where(is_read, at_coordinate_limits[name], np.nan).reshape(-1, len(value)),
            )
            linked = self._move_on_link(name, np.outer([-self.z, self.z], errors))
            ends = np.where(is_read.sum(0) <= 1, monotone, linked)
            ends = widen_limits(ends, at_points.get(name, ends))
            limits[name] = np.where(is_estimable, ends, np.nan)
        if (weight_limits := self.mle.zero_weight_limits) is not None:
            limits["p_structural"] = np.tile(weight_limits[:, None], len(self.rows))
        return limits

    @quietly
    def draw_means(self, noise: Array) -> Array:
        """The means (draws, rows) that standard normal `noise` (draws, axes of `factor`) gives."""
        slopes = self.delta.get_random_slopes(self._compute_slopes("mean"))
        means = self._move_on_link("mean", noise @ slopes.T)
        return np.where(self._compute_errors("mean")[1], means, np.nan)

    def _compute_slopes(self, name: str) -> Array:
        """Of one prediction along the axes, (rows, axes), by the chain rule."""
        slopes = np.zeros((len(self.rows), self.delta.axes.shape[1]))
        for gradient, jacobian in zip(self.gradients[name], self.jacobians, strict=True):
            slopes += gradient[:, None] * jacobian
        return slopes

    def _compute_errors(self, name: str) -> tuple[Array, Array]:
        """One prediction's standard errors, and the mask of the rows in which they are valid."""
        errors, is_undetermined = self.delta.compute_errors(self._compute_slopes(name))
        # An infinite predictor saturates its link, which can leave no slope at all.
        is_saturated = (errors == 0) & self._has_undetermined_predictor
        return errors, ~(is_undetermined | is_saturated | np.isnan(errors))

    @cached_property
    def _has_undetermined_predictor(self) -> Array:
        predictors = self.jacobians[: len(self.layout.regressions)]
        return np.any([self.delta.compute_errors(jacobian)[1] for jacobian in predictors], axis=0)

    def _move_on_link(self, name: str, moves: Array) -> Array:
        """One prediction plus `moves` (..., rows), taken on the link scale that its range has."""
        link, unit = LOGIT, np.ones(1)
        if name == "mean" and (max_counts := get_max_counts(self.layout, self.rows)) is not None:
            unit = max_counts
        elif name == "mean":
            is_signed = any(block.family.supports(-np.ones(1))[0] for block in self.layout.blocks)
            link = IDENTITY if is_signed else LOG
        value = self.values[name] / unit
        moved = link.inverse(link.forward(value) + moves / unit / link.slopes(value)[0], np)
        return np.where(np.isnan(moved) & np.isfinite(moves), self.values[name], unit * moved)

    def _compute_gradients(self) -> dict[str, Array]:
        """Of each prediction in each coordinate, (coordinates, rows)."""
        layout, theta = self.layout, self.mle.theta
        max_scales = [regression.link.longest_step for regression in layout.regressions]
        max_scales += list(np.abs(layout.bounds - theta).min(0)[self.constant_indices])
        steps = np.empty((len(self.jacobians), len(self.rows)))
        for step, jacobian, max_scale in zip(steps, self.jacobians, max_scales, strict=True):
            step[:] = RELATIVE_STEP * np.minimum(np.linalg.norm(jacobian, axis=1), max_scale)
        predictor_steps, constant_steps = np.split(steps, [len(layout.regressions)])
        constants = theta[self.constant_indices] + np.outer([-1, 1], constant_steps[:, 0])
        return {
            name: np.where(steps == 0, 0, (above - below) / (2 * steps))
            for name, (below, above) in self._evaluate_moved(predictor_steps, constants).items()
        }

    def _evaluate_at_coordinate_limits(self) -> dict[str, Array]:
        layout, mle = self.layout, self.mle
        predictors = self.jacobians[: len(layout.regressions)]
        half_widths = [self.z * self.delta.compute_errors(jacobian)[0] for jacobian in predictors]
        ends = wald(layout, mle.theta, self.delta.compute_errors(self.delta.axes)[0], mle.level)
        for index in layout.estimated:
            estimate = mle.parameters[layout.names[index]]
            ends[:, index] = estimate.lower, estimate.upper
        if len(weights := layout.free_weights) == 2:  # the first stands for both
            ends[:, weights[1]] = layout.free_share - ends[:, weights[0]]
        return self._evaluate_moved(np.array(half_widths), ends[:, self.constant_indices])

    def _evaluate_moved(self, shifts: Array, constants: Array) -> dict[str, Array]:
        """Each prediction (2, coordinates, rows), with one coordinate at a time moved each way.

        The predictors move by ∓`shifts` (regressions, rows), and the constants are set to
        `constants` (2, constants).
        """
        layout, theta = self.layout, self.mle.theta
        designs = {
            str(number): Design(shift[None], regression.predictor(theta, self.rows))
            for number, (regression, shift) in enumerate(
                zip(layout.regressions, np.nan_to_num(shifts), strict=True)
            )
        }
        indices = [*(r.indices[0] for r in layout.regressions), *self.constant_indices]
        centre = np.where(layout.is_coefficient, 0, theta)
        points = np.tile(centre, (2, len(indices), 1))
        signs = np.outer([-1, 1], np.ones(len(designs)))
        points[:, np.arange(len(indices)), indices] = np.hstack([signs, constants])
        # The unmoved point goes first, so that there is one even if no coordinate is free.
        expectations = compute_expectations(
            _reduce_to_one_term(layout),
            np.vstack([centre, *points]),
            replace(self.rows, designs=designs),
        )
        return {
            name: values[1:].reshape(2, -1, len(self.rows)) for name, values in expectations.items()
        }


@quietly
def profile_zero_weight(mle: "MLE") -> Array | None:
    """The profile limits (2,) of a zero-inflation weight that is an intercept alone, and near 0.

    There Wald's interval of its logit spans nearly 0 to 1. None for any other fit.
    """
    layout, sample = mle.problem.layout, mle.problem.sample
    regression = layout.zero_regression
    if regression is None or not layout.zero_inflated or layout.n_components > 2:
        return None
    index, design = int(regression.indices[0]), regression.design(sample)
    if len(regression.indices) > 1 or regression.intercept is None or design.offset.any():
        return None
    estimate, design_effect = mle.parameters[layout.names[index]], 1.0
    if layout.held[index] or not mle.converged or estimate.se < MAX_WALD_LOGIT_SE:
        return None
    if mle.problem.data.cluster is not None:
        design_effect = (estimate.se / uncertainty_at(layout, mle.theta, sample).se[index]) ** 2
    if np.isnan(design_effect):
        return None
    # The standard error sets the first step of the search, and here may be huge or NaN.
    estimate = replace(estimate, se=MAX_WALD_LOGIT_SE)
    estimate = Profile(layout, sample, mle.theta, index).apply_to(
        estimate, mle.level, design_effect
    )
    return np.asarray(expit([estimate.lower, estimate.upper]))


def _reduce_to_one_term(layout: Layout) -> Layout:
    """`layout` in which regression number i has one coefficient, and reads the design `str(i)`."""
    reduced = {
        regression: replace(regression, part=str(number), indices=regression.indices[:1])
        for number, regression in enumerate(layout.regressions)
    }
    blocks = tuple(
        replace(
            block,
            regressions={
                position: tuple(reduced[regression] for regression in regressions)
                for position, regressions in block.regressions.items()
            },
        )
        for block in layout.blocks
    )
    log_odds = {j: reduced[regression] for j, regression in layout.weight_model.regressions.items()}
    return replace(
        layout, blocks=blocks, weight_model=replace(layout.weight_model, regressions=log_odds)
    )
