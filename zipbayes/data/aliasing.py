"""Columns of a design that follow from earlier ones, and the rows that are then not estimable."""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array

# A column is aliased if the earlier ones leave at most this proportion of its norm, as in glm.
ALIASING_TOLERANCE = 1e-11
ESTIMABILITY_TOLERANCE = 1e-6  # relative; the relations among columns carry rounding error
MIN_CHOLESKY_PIVOT = 1e-4  # below it, the cross-products have lost half of the digits


def compute_triangular_factor(matrix: Array, weights: Array) -> Array:
    """Return an upper triangular R whose R'R holds the weighted cross-products of the rows."""
    products = (matrix * weights) @ matrix.T
    try:
        factor = np.linalg.cholesky(products).T
        if (factor.diagonal() > MIN_CHOLESKY_PIVOT * np.sqrt(products.diagonal())).all():
            return factor
    except np.linalg.LinAlgError:
        pass
    return np.asarray(np.linalg.qr((matrix * np.sqrt(weights)).T, "r"))


def compute_residual_proportions(factor: Array) -> Array:
    """Return the proportion of each column's norm that the earlier columns leave unexplained."""
    norms = np.linalg.norm(factor, axis=0)
    columns = factor.T / np.where(norms, norms, 1)[:, None]
    proportions = np.zeros(len(columns))
    proportions[: len(factor)] = np.abs(columns.diagonal())
    if (proportions > ALIASING_TOLERANCE).all():
        return proportions
    # After a dependent column the diagonal is arbitrary, so orthogonalize without that column.
    basis, rank = np.empty_like(columns), 0
    for index, residual in enumerate(columns):
        for _ in range(2):  # the second pass removes the first one's rounding error
            residual = residual - basis[:rank] @ residual @ basis[:rank]
        proportions[index] = np.linalg.norm(residual)
        if proportions[index] > ALIASING_TOLERANCE:
            basis[rank], rank = residual / proportions[index], rank + 1
    return proportions


@dataclass(frozen=True, eq=False)
class Aliasing:
    """The linear relations that the columns satisfy on the fitted rows."""

    indices: Array  # of the aliased columns
    relations: Array  # (aliased, columns); each row maps a fitted row to 0
    scales: Array  # (aliased,): the size of a relation's largest term on the fitted rows

    @classmethod
    def from_matrix(
        cls, matrix: Array, weights: Array, is_free: Array, is_candidate: Array
    ) -> "Aliasing":
        """Find which candidates follow from the free columns before them."""
        factor = np.zeros((1, len(matrix)))
        is_aliased = np.zeros(len(matrix), bool)
        if is_candidate.any():
            free_factor = compute_triangular_factor(matrix[is_free], weights / weights.sum())
            factor = np.zeros((len(free_factor), len(matrix)))
            factor[:, is_free] = free_factor
            is_aliased = compute_residual_proportions(factor) <= ALIASING_TOLERANCE
        indices, norms = (
            np.flatnonzero(is_aliased & is_candidate & is_free),
            np.linalg.norm(factor, axis=0),
        )
        relations = np.zeros((len(indices), len(matrix)))
        if len(indices):
            basis = factor[:, ~is_aliased] / norms[~is_aliased]
            solution = np.linalg.lstsq(basis, factor[:, indices], rcond=0)[0]
            relations[:, ~is_aliased] = -solution.T / norms[~is_aliased]
            relations[np.arange(len(indices)), indices] = 1
        return cls(indices, relations, (np.abs(relations) * norms).max(1, initial=0))

    def find_violations(self, matrix: Array) -> Array:
        """Return (aliased, rows): where a row's predictor depends on which column was dropped."""
        if not len(self.indices):
            return np.zeros((0, matrix.shape[1]), bool)
        sizes = np.abs(self.relations) @ np.abs(matrix) + 1e-6 * self.scales[:, None]
        return np.abs(self.relations @ matrix) > ESTIMABILITY_TOLERANCE * sizes
