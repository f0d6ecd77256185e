"""A linear predictor that takes the place of a parameter, or of a weight's log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.aliasing import ALIASING_TOLERANCE, compute_residual_proportions
from zipbayes.data.sample import Design, Sample
from zipbayes.families import Link, Parameter

MAX_VARIANCE_INFLATION = 1e4  # past it, as for powers of a year, terms are orthogonalized


@dataclass(frozen=True, eq=False)
class Regression:
    name: str  # of its coefficients, as in count[x]
    label: str  # of its component, where the coefficients' names carry one
    part: str | None  # the sample's design that it reads; None for an intercept alone
    parameter: Parameter  # the one that it replaces
    indices: Array  # of its coefficients in theta
    intercept: int | None  # its place among them
    centre: Array  # the mean and the sd of each term
    scale: Array
    triangular_factor: Array  # R, where R'R holds the mean cross-products of the terms

    @property
    def link(self) -> Link:
        return self.parameter.link

    def design(self, sample: Sample) -> Design:
        if self.part is None:
            return Design(np.ones((1, len(sample))), np.zeros(len(sample)))
        return sample.designs[self.part]

    def predictor(self, theta: Array, sample: Sample) -> Array:
        """The linear predictor, (..., rows)."""
        design = self.design(sample)
        return theta[..., self.indices] @ design.matrix + design.offset

    def find_constant_coefficients(self, sample: Sample) -> Array:
        """The coefficients whose linear predictor is 1 in every row, or else the nearest to it."""
        if self.intercept is not None:
            return np.eye(len(self.indices))[self.intercept]
        return np.asarray(np.linalg.lstsq(self.design(sample).matrix.T, np.ones(len(sample)))[0])

    def restrict_factor(self, term_mask: Array) -> Array:
        """Return the triangular factor of the terms in `term_mask` alone."""
        return np.asarray(np.linalg.qr(self.triangular_factor[:, term_mask], "r"))

    def compute_residual_sds(self, term_mask: Array) -> Array:
        """The root mean square of each term in `term_mask`, after regression on the others."""
        factor = self.restrict_factor(term_mask)
        return np.asarray(1 / np.linalg.norm(np.linalg.inv(factor), axis=1))

    @cached_property
    def is_ill_conditioned(self) -> bool:
        residual_sds = self.triangular_factor.diagonal()
        is_inflated = (
            self.scale[: len(residual_sds)] ** 2 > MAX_VARIANCE_INFLATION * residual_sds**2
        )
        return bool(is_inflated.any())

    def standardizing(self, held: Array) -> Array:
        """The matrix from coefficients of centred and scaled terms to those of the given terms.

        The free terms of an ill-conditioned design are also made orthogonal.
        """
        matrix, is_free = np.diag(1 / self.scale), ~held[self.indices]
        if self.is_ill_conditioned and is_free.any():
            factor = self.restrict_factor(is_free)
            if (compute_residual_proportions(factor) > ALIASING_TOLERANCE).all():
                matrix[np.ix_(is_free, is_free)] = np.linalg.inv(factor) * np.sign(
                    factor.diagonal()
                )
                return matrix
        if self.intercept is not None and is_free[self.intercept]:
            matrix[self.intercept] = -self.centre / self.scale
            matrix[self.intercept, self.intercept] = 1
        return matrix
