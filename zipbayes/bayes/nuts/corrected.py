"""A subsample of the rows, corrected to have the slope and the curvature of them all.

What it still gets wrong is of third order, and so shrinks as the data grow.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array, quietly
from zipbayes.bayes.nuts.density import Density, LogDensity
from zipbayes.bayes.nuts.geometry import Function, Whitening, whitening_at_mode
from zipbayes.bayes.nuts.reciprocals import Reciprocals
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.model.problem import Problem
from zipbayes.reduction.policy import smallest_subsample
from zipbayes.reduction.verification import PROBES, error_range

DIFFERENCE_STEP = 0.01  # in posterior sds


class Expansion(NamedTuple):
    """A function to second order, about the centre of a whitening and along its axes."""

    value: float
    slope: Array
    curvature: Array

    @classmethod
    def of(
        cls, function: Function, whitening: Whitening, step: float = DIFFERENCE_STEP
    ) -> "Expansion":
        along, size = whitening.pull_back(function), len(whitening.centre)
        value, slope = along(np.zeros(size))
        changes = np.array([along(move)[1] - slope for move in step * np.eye(size)]) / step
        return cls(value, slope, (changes + changes.T) / 2)

    def less(self, other: "Expansion") -> "Expansion":
        return Expansion(
            self.value - other.value, self.slope - other.slope, self.curvature - other.curvature
        )


class Corrected(Density):
    """A subsample's density, plus the quadratic that gives it the `target` expansion."""

    def __init__(
        self, priors: Priors, sample: Sample, whitening: Whitening, target: Expansion
    ) -> None:
        super().__init__(priors, sample)
        self._reciprocals = Reciprocals.about(whitening.centre, priors)
        own = Expansion.of(self._reciprocals.of_reciprocals(super().function()), whitening)
        self._centre, self._inverse = whitening.centre, np.linalg.inv(whitening.axes)
        self._missing = target.less(own)

    def function(self) -> Function:
        (constant, slope, curvature), centre, inverse = self._missing, self._centre, self._inverse
        trusted_radius_squared = (10 + 2 * len(centre) ** 0.5) ** 2

        def correction(point: Array) -> tuple[float, Array]:
            z = inverse.dot(point - centre)
            pull = slope + curvature.dot(z)
            value = constant + z.dot(slope + pull) / 2
            # Far out the quadratic may rise for ever, and a long step of warm-up can land there.
            if (beyond := z.dot(z) - trusted_radius_squared) > 0:
                value, pull = value - beyond**2 / 4, pull - beyond * z
            return value, pull.dot(inverse)

        return added(super().function(), self._reciprocals.of_variables(correction))


def added(first: Function, second: Function) -> Function:
    def value_and_gradient(point: Array) -> tuple[float, Array]:
        (value, gradient), (more, pull) = first(point), second(point)
        return value + more, gradient + pull

    return value_and_gradient


@progress.stage("Compiling the model and choosing a subsample")
@quietly
def corrected_subsample(problem: Problem, priors: Priors, theta: Array) -> Density:
    """The density of the smallest subsample that serves near `theta`. It may be of all the rows."""
    whole, start = Density(priors, problem.sample), priors.unconstrained(theta)
    if problem.reduced is problem.sample:
        return whole
    exact = whole.function()
    if not np.isfinite(np.hstack(exact(start))).all():
        return whole
    whitening = _rough_whitening(Density(priors, problem.reduced), exact, start)
    reciprocals = Reciprocals.about(whitening.centre, priors)
    target = Expansion.of(reciprocals.of_reciprocals(exact), whitening)
    error_of = error_near([whitening], whole)
    interest = third_order(whole, whitening)
    part = smallest_subsample(
        problem.sample, interest, lambda part: error_of(Corrected(priors, part, whitening, target))
    )
    return whole if part is problem.sample else Corrected(priors, part, whitening, target)


def error_near(modes: Sequence[Whitening], whole: Density) -> Callable[[LogDensity], float]:
    """A measure of how far other densities are from `whole`, at trial draws about its `modes`."""
    probes, exact = np.vstack([m.centre + _typical_moves(m) for m in modes]), whole.function()
    # An error is harmless where the posterior has no mass, as beyond a separation.
    floor = exact(modes[0].centre)[0] - probes.shape[1] - 20

    def at_probes(function: Function) -> Array:
        return np.fmax([function(point)[0] for point in probes], floor)

    wanted = at_probes(exact)
    return lambda density: error_range(at_probes(density.function()), wanted)


def _typical_moves(mode: Whitening) -> Array:
    return np.random.default_rng(0).standard_normal((PROBES, mode.axes.shape[1])) @ mode.axes.T


def _rough_whitening(rough: Density, exact: Function, start: Array) -> Whitening:
    """The whitening of a subsample that is only tilted, to have the exact slope at `start`."""
    function, reciprocals = rough.function(), Reciprocals.about(start, rough.priors)
    slope = exact(start)[1] - function(start)[1]
    tilt = reciprocals.of_variables(lambda point: (slope.dot(point - start), slope.copy()))
    return whitening_at_mode(added(function, tilt), start)


@quietly
def third_order(density: Density, whitening: Whitening) -> Array:
    """How far each row's log-likelihood is from a quadratic, by third differences."""
    centre, moves = whitening.centre, _typical_moves(whitening)[:4]
    points = centre + np.array([-1.5, -0.5, 0.5, 1.5])[:, None, None] * moves
    theta = density.constrain(points.reshape(-1, len(centre)))[1].reshape(4, len(moves), -1)
    differences = (
        np.tensordot([-1, 3, -3, 1], pointwise_loglik(density.priors.layout, theta, rows), 1)
        for rows in density.sample.blocks(4096)
    )
    sizes = np.concatenate([np.linalg.norm(each, axis=0) for each in differences])
    # A row this far from quadratic is sure to be chosen, and must not crowd out the rest.
    return np.fmin(sizes, 1)
