"""The inverse-Wishart prior of covariance matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.terms.base import Lookup, Pieces, Stated, Term
from zipbayes.distributions import Prior
from zipbayes.families.conjugacy import InverseWishart
from zipbayes.model.layout import Layout

SHOWN_ENTRIES = 4  # a larger scale would swamp a table of priors


@dataclass(frozen=True, eq=False)
class Covariances(Term):
    """Inverse-Wishart priors. Each matrix's unknowns are its upper triangle, by rows.

    PyMC cannot sample this distribution, so the variable is Bartlett's triangular factor A, with
    the logarithms of its squared diagonal. For the scale CCᵀ, the covariance is C (AAᵀ)⁻¹ Cᵀ.
    """

    priors: tuple[Prior, ...]  # one for each matrix
    nu: Array  # (matrices,)
    scale: Array  # (matrices, columns, columns)

    @classmethod
    def of(cls, name: str, layout: Layout, stated: Mapping[int, Stated]) -> "Covariances":
        columns = len({c for index in stated for c in layout.unknowns[index].parameter.columns})
        indices = np.array(list(stated))
        priors = tuple(stated[i].prior for i in indices[:: columns * (columns + 1) // 2])
        numbers: Any = [InverseWishart.numbers(prior, columns) for prior in priors]
        return cls(name, indices, priors, *map(np.array, zip(*numbers, strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.nu), len(self.indices) // len(self.nu)

    @property
    def _columns(self) -> int:
        return self.scale.shape[-1]

    def _matrices(self, theta: Array) -> Array:
        places = np.empty(self.scale.shape, int)
        a, b = np.triu_indices(self._columns)
        places[:, a, b] = places[:, b, a] = self.indices.reshape(self.shape)
        return theta[..., places]

    def _bartlett(self, theta: Array) -> Array:
        factor = np.linalg.cholesky(self.scale)
        return np.linalg.cholesky(factor.mT @ np.linalg.solve(self._matrices(theta), factor))

    def log_density(self, theta: Array) -> Array:
        matrices = self._matrices(theta)
        eigenvalues = np.linalg.eigvalsh(self._whitened(matrices))
        log_dets, traces = np.log(eigenvalues).sum(-1), (1 / eigenvalues).sum(-1)
        return -0.5 * ((self.nu + self._columns + 1) * log_dets + traces).sum(-1)

    def _whitened(self, matrices: Array) -> Array:
        """C⁻¹ Σ C⁻ᵀ, whose eigenvalues are free of the columns' units."""
        inverse = np.linalg.inv(np.linalg.cholesky(self.scale))
        return inverse @ np.where(np.isfinite(matrices), matrices, 0) @ inverse.mT

    def log_jacobian(self, theta: Array) -> Array:
        logs = np.log(np.diagonal(self._bartlett(theta), axis1=-2, axis2=-1))
        return (logs * (self._columns + 1 + np.arange(self._columns))).sum((-2, -1))

    def describe(self, index: int, layout: Layout) -> str:
        prior = self.signature(index)
        if np.size(prior.arguments["scale"]) <= SHOWN_ENTRIES:
            return str(prior)
        return f"InverseWishart(nu={prior.arguments['nu']:g}, scale=a matrix)"

    def marginal(self, index: int, values: Array) -> Array | None:
        matrix, place = divmod(self.indices.tolist().index(index), self.shape[1])
        a, b = (each[place] for each in np.triu_indices(self._columns))
        if a != b:
            return None
        shape, scale = (self.nu[matrix] - self._columns + 1) / 2, self.scale[matrix, a, a] / 2
        return np.exp(Prior("InverseGamma", {"alpha": shape, "beta": scale}).log_density(values))

    def signature(self, index: int) -> Any:
        return self.priors[self.indices.tolist().index(index) // self.shape[1]]

    def structure(self) -> Any:
        return self.shape

    def inputs(self) -> dict[str, Any]:
        degrees = self.nu[:, None] - np.triu_indices(self._columns)[0]
        return {"degrees": degrees, "factor": np.linalg.cholesky(self.scale)}

    def build(self, inputs: Mapping[str, Any], lookup: Lookup, **keywords: Any) -> Pieces:
        import pymc as pm
        import pytensor.tensor as pt

        d = self._columns
        a, b = np.triu_indices(d)
        diagonal = (a == b).astype(float)

        def logp(value: Any, degrees: Any) -> Any:
            log_chi_square = degrees / 2 * value - pt.exp(value * diagonal) / 2
            return diagonal * log_chi_square - (1 - diagonal) * value**2 / 2

        def random(degrees: Array, rng: np.random.Generator, size: Any) -> Array:
            return np.where(diagonal, np.log(rng.chisquare(degrees, size)), rng.normal(size=size))

        variable = pm.CustomDist(
            self.name, inputs["degrees"], logp=logp, random=random, **keywords, shape=self.shape
        )
        # Constant arrays place the entries, and the inverse is a product: both compile quickly.
        row, column = np.indices((d, d))[..., None]
        place = ((b == row) & (a == column)).astype(float)
        entries = (variable[:, None, None, :] * place).sum(-1)
        reciprocals = pt.exp(-(entries * np.eye(d)).sum(1, keepdims=True) / 2)
        # A = (I − N) D with N strictly triangular, and (I − N)⁻¹ = (I + N)(I + N²)(I + N⁴)…
        power = -entries * np.tri(d, k=-1) * reciprocals
        inverse = np.eye(d) + power
        for _ in range((d - 1).bit_length() - 1):
            power = _product(power, power)
            inverse = inverse + _product(inverse, power)
        factor = _product(inputs["factor"], inverse.mT) * reciprocals
        matrices = _product(factor, factor.mT)
        return [(self.indices.reshape(self.shape), (matrices[..., None] * place).sum((1, 2)))]

    def variable(self, theta: Array) -> Array:
        a, b = np.triu_indices(self._columns)
        entries = self._bartlett(theta)[..., b, a]
        entries[..., a == b] = 2 * np.log(entries[..., a == b])
        return entries

    def unconstrained(self, theta: Array) -> Array:
        return self.variable(theta).ravel()


def _product(left: Any, right: Any) -> Any:
    """Of stacks of matrices."""
    return (left[:, :, :, None] * right[:, None, :, :]).sum(2)
