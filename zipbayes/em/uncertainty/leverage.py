"""Directions in theta about which a single cluster holds all the information.

That cluster's score along such a direction is 0 at the MLE, so the sandwich gives it no variance.
"""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import CLUSTERS, Sample
from zipbayes.em.newton import pinned
from zipbayes.em.uncertainty.covariance import uncertainty_at
from zipbayes.model.information import expand
from zipbayes.model.problem import Problem

LEVERAGE_TOLERANCE = 1e-3  # the proportion of a direction's information in all the other clusters
# The proportion of an estimate's model-based variance that the sandwich may omit. An average over
# all the rows depends a little on every level, and keeps its standard error.
MAX_OMITTED_VARIANCE = 0.1


@dataclass(frozen=True)
class ClusterLeverage:
    """Both arrays have no columns if no direction rests on one cluster."""

    model_factor: Array  # (unknowns, axes): of the model-based covariance
    basis: Array  # (axes, directions): the single-cluster directions, orthonormal

    def is_unestimable(self, slopes: Array) -> Array:
        """True for estimates that have no robust variance, from `slopes` along `model_factor`."""
        omitted, total = (np.square(part).sum(-1) for part in (slopes @ self.basis, slopes))
        return np.asarray(omitted > MAX_OMITTED_VARIANCE * total)


@quietly
def compute_cluster_leverage(problem: Problem, theta: Array) -> ClusterLeverage:
    """Find the single-cluster directions at the MLE `theta`, by bisection of the clusters."""
    layout, rows = problem.layout, problem.data.rows
    empty = ClusterLeverage(np.empty((len(layout), 0)), np.empty((0, 0)))
    if problem.data.cluster is None:
        return empty
    errors = uncertainty_at(layout, theta, problem.sample)
    factor = errors.covariance_factor[:, errors.flat_axes.shape[1] :]
    if not factor.size or not np.isfinite(factor).all():
        return empty
    fixed_mask = layout.held | pinned(layout, theta)

    def find_directions(subset: Sample) -> list[Array]:
        """The directions (axes,) whose information is all in one of the clusters of `subset`."""
        near = expand(layout, theta, subset, fixed_mask)
        coordinates = _solve_scaled(near.directions, factor)
        information = np.nan_to_num(coordinates.T @ near.information @ coordinates)
        leverages, directions = np.linalg.eigh(information)
        is_exclusive = np.abs(leverages - 1) < LEVERAGE_TOLERANCE
        if is_exclusive.any() and np.ptp(subset.extras[CLUSTERS]):
            return search_halves(subset)
        return list(directions.T[is_exclusive])

    def search_halves(subset: Sample) -> list[Array]:
        clusters = subset.extras[CLUSTERS]
        is_lower = clusters <= (clusters.min() + clusters.max()) // 2
        return find_directions(subset.take(is_lower)) + find_directions(subset.take(~is_lower))

    directions = search_halves(rows.take(rows.frequencies > 0))
    return ClusterLeverage(factor, np.transpose(directions)) if directions else empty


def _solve_scaled(basis: Array, vectors: Array) -> Array:
    """The coordinates of the columns of `vectors` in `basis`, whatever the units of either."""
    units = np.linalg.norm(vectors, axis=1, keepdims=True)
    units[units == 0] = 1
    lengths = np.abs(basis / units).max(0)
    return np.linalg.lstsq(basis / units / lengths, vectors / units)[0] / lengths[:, None]
