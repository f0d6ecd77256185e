"""Standard errors from the observed information, and Wald intervals inside each range."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.newton import FLAT, Solution, pinned
from zipbayes.model.information import expand
from zipbayes.model.layout import Layout

# The information, on standardized terms, of a coefficient that has run off towards infinity.
RUNAWAY = 1e-4


@dataclass(frozen=True)
class Uncertainty:
    # The covariance is factor @ factor.T, (unknowns, free). It is huge where undetermined.
    covariance_factor: Array
    se: Array  # NaN where there is none
    undetermined: Array  # which unknowns the likelihood is flat in
    flat_axes: Array  # (unknowns, axes): where it is flat; these are the factor's first columns


@quietly
def uncertainty(layout: Layout, solution: Solution, n: float) -> Uncertainty:
    directions = solution.near.directions
    if not np.isfinite(solution.near.information).all():
        nothing = np.full(len(layout), np.nan)
        return Uncertainty(
            directions * np.nan, nothing, np.zeros(len(layout), bool), directions[:, :0]
        )
    values, vectors = np.linalg.eigh(solution.near.information)
    flat = values < (min(FLAT * 100, RUNAWAY / n) if layout.regressions else FLAT)
    axes = directions @ vectors
    undetermined = np.linalg.norm(axes[:, flat], axis=1) > 1e-3 * np.linalg.norm(axes, axis=1)
    factor = axes / np.sqrt(np.maximum(values, 1e-16))
    se = np.linalg.norm(factor[:, ~flat], axis=1)
    se[undetermined | pinned(layout, solution.theta) | (se == 0)] = np.nan
    return Uncertainty(factor, se, undetermined, axes[:, flat])


def uncertainty_at(layout: Layout, theta: Array, sample: Sample) -> Uncertainty:
    """For a fit that comes without its curvature."""
    near = expand(layout, theta, sample, layout.held | pinned(layout, theta))
    return uncertainty(layout, Solution(theta, near, True), sample.total)


def wald(layout: Layout, theta: Array, se: Array, level: float) -> Array:
    """(2, unknowns)"""
    return layout.along_links(theta, np.outer([-1, 1], ndtri((1 + level) / 2) * se))
