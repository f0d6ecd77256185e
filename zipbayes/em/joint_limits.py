"""Newton's method where the maximum may be a joint limit, which it would only approach."""

from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.newton import Solution, newton_ascent, pinned
from zipbayes.model.information import expand
from zipbayes.model.joint_limits import LIMIT_VALUE, is_at_joint_limit, set_parameter
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import loglik

PROBE_VALUE = 1e-4  # near enough to the limit that the log-likelihood there shows its slope


def maximize_with_joint_limits(
    layout: Layout, theta: Array, sample: Sample, fixed_mask: Array, **options: Any
) -> Solution:
    """`newton_ascent` with those `options`, which can also reach or leave each joint limit."""
    indices = np.flatnonzero(layout.has_joint_limit & ~fixed_mask).tolist()

    def run_newton(start: Array) -> Solution:
        # The likelihood is too flat at a limit for Newton's method to move along the ridge.
        mask = fixed_mask | is_at_joint_limit(layout, start)
        return newton_ascent(layout, start, sample, held=mask, **options)

    solution = run_newton(theta)
    for index in indices:
        if is_at_joint_limit(layout, theta)[index]:
            probe = set_parameter(layout, solution.theta, sample, index, PROBE_VALUE)
            if loglik(layout, np.where(fixed_mask, theta, probe), sample) > solution.loglik:
                solution = run_newton(np.where(fixed_mask, theta, probe))
        elif solution.theta[index] < 1:
            start = set_parameter(layout, solution.theta, sample, index, LIMIT_VALUE)
            limit = run_newton(np.where(fixed_mask, theta, start))
            if limit.loglik > solution.loglik - LIMIT_VALUE * sample.total:
                solution = limit
    if not is_at_joint_limit(layout, solution.theta)[indices].any():
        return solution
    near = expand(layout, solution.theta, sample, fixed_mask | pinned(layout, solution.theta))
    return Solution(solution.theta, near, solution.converged)
