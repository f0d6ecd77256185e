"""The prior of correlation matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from zipbayes.arrays import Array
from zipbayes.bayes.priors.terms.base import Lookup, Pieces, Stated, Term
from zipbayes.model.layout import Layout


@dataclass(frozen=True, eq=False)
class Correlations(Term):
    """LKJ priors on correlation matrices; the indices are the covariances off their diagonals.

    The variables are partial correlations with Beta priors: the C-vine of Lewandowski, Kurowicka
    and Joe (2009). pm.LKJCorr itself has different shapes in PyMC 5 and 6.
    """

    variances: Array  # (matrices, columns): the indices on the diagonals
    eta: Array  # (matrices,)

    @classmethod
    def of(cls, name: str, layout: Layout, stated: Mapping[int, Stated]) -> "Correlations":
        owners = dict.fromkeys(layout.unknowns[index].components for index in stated)
        variances = [
            [
                index
                for index, unknown in enumerate(layout.unknowns)
                if unknown.components == owner and unknown.parameter.spread and index not in stated
            ]
            for owner in owners
        ]
        indices = np.array(list(stated))
        eta = [
            stated[index].prior.arguments["eta"] for index in indices.reshape(len(owners), -1)[:, 0]
        ]
        return cls(name, indices, np.array(variances), np.array(eta))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.eta), len(self._pairs[0])

    @property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(self.variances.shape[1], 1)

    def _matrices(self, theta: Array) -> tuple[Array, Array]:
        """The correlation matrices and the sds."""
        (a, b), sd = self._pairs, np.sqrt(theta[..., self.variances])
        matrices = np.tile(np.eye(sd.shape[-1]), (*sd.shape[:-1], 1, 1))
        entries = theta[..., self.indices.reshape(len(self.eta), -1)] / (sd[..., a] * sd[..., b])
        matrices[..., a, b] = matrices[..., b, a] = entries
        return matrices, sd

    def log_density(self, theta: Array) -> Array:
        matrices, sd = self._matrices(theta)
        jacobian = -(sd.shape[-1] - 1) * np.log(sd).sum(-1)
        return ((self.eta - 1) * np.log(np.linalg.det(matrices)) + jacobian).sum(-1)

    def log_jacobian(self, theta: Array) -> Array:
        shapes, values = self.inputs()["shape"], self.variable(theta)
        own = ((shapes - 1) * np.log(values * (1 - values))).sum((-2, -1))
        return self.log_density(theta) - own

    def describe(self, index: int, layout: Layout) -> str:
        return f"LKJCorr(eta={self.signature(index):g}) on the correlations"

    def marginal(self, index: int, values: Array) -> Array | None:
        return None

    def signature(self, index: int) -> Any:
        return float(self.eta[self.indices.tolist().index(index) // len(self._pairs[0])])

    def structure(self) -> Any:
        return self.variances.tolist()

    def inputs(self) -> dict[str, Any]:
        depth = self._pairs[0]
        return {"shape": self.eta[:, None] + (self.variances.shape[1] - 2 - depth) / 2}

    def build(self, inputs: Mapping[str, Any], lookup: Lookup, **keywords: Any) -> Pieces:
        import pymc as pm
        import pytensor.tensor as pt

        (a, b), d, alpha = self._pairs, self.variances.shape[1], inputs["shape"]
        partial = 2 * pm.Beta(self.name, alpha, alpha, shape=self.shape, **keywords) - 1
        # Constant arrays place each pair's values in the Cholesky factor.
        row, column = np.indices((d, d))[..., None]
        place = ((b == row) & (a == column)).astype(float)
        earlier = ((b == row) & (a < column)).astype(float)
        each = partial[:, None, None, :]
        scale = pt.log(lookup(self.variances))[:, :, None] + (pt.log1p(-(each**2)) * earlier).sum(
            -1
        )
        factor = ((each * place).sum(-1) + np.eye(d)) * pt.exp(scale / 2)
        matrices = (factor[:, :, None, :] * factor[:, None, :, :]).sum(-1)
        entries = (matrices[..., None] * place).sum((1, 2))
        return [(self.indices.reshape(self.shape), entries)]

    def variable(self, theta: Array) -> Array:
        (a, b), factor = self._pairs, np.linalg.cholesky(self._matrices(theta)[0])
        remaining = 1 - np.cumsum(factor**2, -1) + factor**2
        return (1 + factor[..., b, a] / np.sqrt(remaining[..., b, a])) / 2

    def unconstrained(self, theta: Array) -> Array:
        return logit(self.variable(theta)).ravel()
