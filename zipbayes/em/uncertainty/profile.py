"""The profile likelihood: the best fit with one parameter held at each value in turn."""

import math
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import chdtrc, chdtri

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.joint_limits import maximize_with_joint_limits
from zipbayes.em.newton import NOTICEABLE, Solution, inward, rebalanced
from zipbayes.em.uncertainty.covariance import uncertainty_at
from zipbayes.em.uncertainty.estimate import Estimate, compute_alpha
from zipbayes.model.joint_limits import is_at_joint_limit, set_parameter
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import loglik


@dataclass
class Profile:
    layout: Layout
    sample: Sample
    theta: Array  # the MLE
    index: int
    higher: list[Array] = field(default_factory=list)  # any points that it finds above the MLE
    _solved: list[Array] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._top = float(loglik(self.layout, self.theta, self.sample))
        self._held = self.layout.held | (np.arange(len(self.layout)) == self.index)
        self._guard = DegeneracyCheck(self.layout, self.sample)

    @cached_property
    def _ridge(self) -> Array:
        """How a coefficient's companions follow it. Left behind, they would start on a plateau."""
        layout, ridge = self.layout, np.zeros(len(self.layout))
        for indices in (r.indices for r in layout.regressions if self.index in r.indices):
            errors = uncertainty_at(layout, self.theta, self.sample)
            factor = errors.covariance_factor
            if not errors.undetermined[self.index]:  # the flat axes would only magnify rounding
                factor = factor[:, errors.flat_axes.shape[1] :]
            ridge[indices] = (
                factor[indices] @ factor[self.index] / (factor[self.index] @ factor[self.index])
            )
        return ridge

    def fit_at(self, value: float) -> Solution | None:
        """The best fit with the parameter fixed at `value`; None if it is degenerate."""
        # Starting from the nearest solution keeps the components' labels.
        nearest = min([*self._solved, self.theta], key=lambda t: _gap(t[self.index], value))
        start = inward(self.layout, nearest, self.sample)
        start += self._ridge * (value - start[self.index])
        start = set_parameter(self.layout, start, self.sample, self.index, value)
        start = rebalanced(self.layout, start, self._held)
        solution = maximize_with_joint_limits(
            self.layout,
            start,
            self.sample,
            self._held,
            collapsed=self._guard.collapsed,
            settled=1e-4,
        )
        if not math.isfinite(solution.loglik) or self._guard.collapsed(solution.theta):
            return None
        self._solved.append(solution.theta)
        if solution.loglik > self._top + NOTICEABLE:
            self.higher.append(solution.theta)
        return solution

    def drop(self, value: float) -> float:
        """How far the log-likelihood falls when the parameter is held at `value`."""
        solution = self.fit_at(value)
        return math.inf if solution is None else self._top - solution.loglik

    def curve(self, values: Array) -> Array:
        """`drop` at each value, working outward from the MLE."""
        drops = np.empty(len(values))
        for i in np.argsort([_gap(value, self.theta[self.index]) for value in values]):
            drops[i] = self.drop(values[i])
        return drops

    def apply_to(self, estimate: Estimate, level: float, design_effect: float = 1) -> Estimate:
        """`estimate` with the likelihood-ratio interval and, for a coefficient, that test of 0.

        The statistic is divided by `design_effect`, which is Rao and Scott's correction.
        """
        cutoff = design_effect * chdtri(1, 1 - level) / 2
        with progress.stage(f"Profiling {self.layout.names[self.index]}"):
            lower, upper = (float(self._end(side, estimate.se, cutoff)) for side in (-1, 1))
            estimate = replace(estimate, lower=lower, upper=upper, interval="profile")
            if not self.layout.is_coefficient[self.index]:
                return estimate
            p_value = float(chdtrc(1, 2 * max(self.drop(0), 0) / design_effect))
        # The interval is the connected set around the MLE. Beyond it a mixture's profile can rise
        # again, where components exchange labels, and that is no support for 0.
        alpha = compute_alpha(level)
        if lower <= 0 <= upper:
            return replace(estimate, p_value=max(p_value, alpha))
        return replace(estimate, p_value=min(p_value, math.nextafter(alpha, 0)))

    def _end(self, side: int, se: float, cutoff: float) -> float:
        from scipy.optimize import brentq  # slow to import, and most fits need no profile

        @cache  # a later ascent could end elsewhere, and the root finder needs signs that hold
        def excess(value: float) -> float:
            return math.sqrt(min(max(self.drop(value), 0), 1e6)) - math.sqrt(cutoff)

        layout, index = self.layout, self.index
        limit = float(layout.bounds[(side + 1) // 2, index])
        limit = layout.free_share if limit == 1 and index in layout.weight_indices else limit
        at_joint_limit = is_at_joint_limit(layout, self.theta)[index]
        if limit == (0 if at_joint_limit else self.theta[index]):
            return limit
        centre = inward(layout, self.theta, self.sample)
        if at_joint_limit:
            centre[index] = 0.1 / self.sample.total
        inner, positive = float(centre[index]), layout.bounds[0, index] == 0
        stride = np.fmin(se, np.abs(layout.bounds[:, index] - inner).min() / 2)
        if excess(inner) > 0:  # the interval ends between the edge and the step away from it
            edge = self.theta[index] if math.isfinite(self.theta[index]) else 1e6 * inner
            return float(brentq(excess, edge, inner, rtol=1e-6)) if excess(edge) < 0 else edge
        for reach in 1.5 * 1.4 ** np.arange(14):
            move = np.full(len(layout), side * reach * stride)
            outer = float(layout.along_links(centre, move)[index])
            if not math.isfinite(outer) or (positive and not 1e-9 < outer / centre[index] < 1e9):
                break
            if excess(outer) > 0:
                return float(brentq(excess, inner, outer, xtol=1e-6 * abs(outer - inner)))
            inner = outer
        return limit


def _gap(a: float, b: float) -> float:
    return abs(a - b) if math.isfinite(a - b) else 1e300 / (1 + min(a, b))
