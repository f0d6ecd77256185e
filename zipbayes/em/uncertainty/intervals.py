"""Each parameter's estimate, with the kind of interval that suits it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from zipbayes.arrays import Array
from zipbayes.em.newton import Solution
from zipbayes.em.uncertainty.bootstrap import (
    bootstrap,
    compute_percentile_intervals,
    compute_percentile_p_values,
)
from zipbayes.em.uncertainty.covariance import Uncertainty, wald
from zipbayes.em.uncertainty.estimate import Estimate
from zipbayes.em.uncertainty.profile import Profile
from zipbayes.errors import checked_level, unknown
from zipbayes.findings import Finding
from zipbayes.model.joint_limits import is_at_joint_limit
from zipbayes.model.layout import Layout
from zipbayes.model.problem import Problem

Intervals = Literal["wald", "profile", "bootstrap"]
LOST_REPLICATES = 0.05  # a larger share of collapsed bootstrap fits may bias the intervals
REPLICATES = 500  # of the bootstrap, by default


@dataclass(frozen=True)
class IntervalPlan:
    kind: Intervals
    level: float
    replicates: int = REPLICATES
    seed: int = 0

    def __post_init__(self) -> None:
        checked_level(self.level)
        if self.kind not in get_args(Intervals):
            raise unknown("kind of interval", self.kind, get_args(Intervals))


@dataclass(frozen=True)
class Estimates:
    parameters: dict[str, Estimate] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    higher: list[Array] = field(default_factory=list)  # points that profiles found above the fit


def estimate(
    problem: Problem, solution: Solution, errors: Uncertainty, plan: IntervalPlan
) -> Estimates:
    layout, theta, result = problem.layout, solution.theta, Estimates()
    p_values = np.full(len(layout), np.nan)  # `MLE` fills in those of Wald's test
    if plan.kind == "bootstrap":
        draws = bootstrap(problem, theta, plan.replicates, plan.seed)
        ends = compute_percentile_intervals(draws, plan.level)
        p_values = np.where(layout.is_coefficient, compute_percentile_p_values(draws), np.nan)
        if (lost := plan.replicates - len(draws)) > LOST_REPLICATES * plan.replicates:
            message = f"{lost} of {plan.replicates} bootstrap fits collapsed and were left out."
            result.findings.append(Finding("degenerate", message))
    else:
        ends = wald(layout, theta, errors.se, plan.level)
    at_joint_limit = is_at_joint_limit(layout, theta)
    for index in layout.reported:
        value, se = float(theta[index]), float(errors.se[index])
        row = Estimate(value, se, math.nan, math.nan, plan.kind)
        if layout.held[index]:
            row = replace(row, interval="fixed")
        elif errors.undetermined[index] and not at_joint_limit[index]:
            if layout.is_coefficient[index]:
                row = replace(row, estimate=math.nan)  # it is on its way to infinity
        elif plan.kind == "profile" or (
            plan.kind == "wald"
            and solution.converged
            and (at_joint_limit[index] or _near_edge(layout, theta, index, se))
        ):
            profile = Profile(layout, problem.binned, theta, index)
            row = profile.apply_to(row, plan.level)
            result.higher.extend(profile.higher[-1:])
        else:
            lower, upper = ends[:, index].tolist()
            row = replace(row, lower=lower, upper=upper, p_value=float(p_values[index]))
        result.parameters[layout.names[index]] = row
    return result


def _near_edge(layout: Layout, theta: Array, index: int, se: float) -> bool:
    """Whether the likelihood is so far from quadratic that Wald's interval would mislead."""
    value, edge = theta[index], layout.nearest_edges(theta)[index]
    if value == edge:
        return True
    # A component with a small weight has no profile at 0, where its other parameters vanish.
    of_atom = layout.unknowns[index].components == (layout.atom,)
    if index in layout.weight_indices and not of_atom:
        return False
    return bool(se > (value if math.isinf(edge) else abs(value - edge)) / 2)
