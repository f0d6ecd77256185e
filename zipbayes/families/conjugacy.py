"""Conjugate distributions: the textbook formulas by which a Gibbs sampler draws a parameter.

Each is a prior, and `given` two sums over a component's observations it is the full conditional.
Their fields are arrays, so one object serves many chains and components.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior

SMALLEST = 1e-100  # a gamma draw with a tiny shape underflows, and 0 is outside every range


def _standard_gamma(rng: np.random.Generator, shape: Array) -> Array:
    return np.maximum(rng.standard_gamma(shape), SMALLEST)


@dataclass(frozen=True)
class Gamma:
    shape: Array
    rate: Array

    example: ClassVar[str] = "Gamma(alpha=2, beta=1)"

    @staticmethod
    def numbers(prior: Prior) -> tuple[float, float] | None:
        """The fields of a prior of this kind; None for any other."""
        if prior.name == "Exponential":
            return 1.0, prior.arguments["lam"]
        return _arguments(prior, "Gamma", "alpha", "beta")

    def given(self, events: Array, exposure: Array) -> Self:
        return type(self)(self.shape + events, self.rate + exposure)

    def draw(self, rng: np.random.Generator) -> Array:
        return _standard_gamma(rng, self.shape) / self.rate


@dataclass(frozen=True)
class InverseGamma:
    shape: Array
    scale: Array

    example: ClassVar[str] = "InverseGamma(alpha=2, beta=1)"

    @staticmethod
    def numbers(prior: Prior) -> tuple[float, float] | None:
        return _arguments(prior, "InverseGamma", "alpha", "beta")

    def given(self, count: Array, squares: Array) -> Self:
        return type(self)(self.shape + count / 2, self.scale + squares / 2)

    def draw(self, rng: np.random.Generator) -> Array:
        return self.scale / _standard_gamma(rng, self.shape)


@dataclass(frozen=True)
class Normal:
    mean: Array
    sd: Array

    example: ClassVar[str] = "Normal(mu=0, sigma=10)"

    @staticmethod
    def numbers(prior: Prior) -> tuple[float, float] | None:
        return _arguments(prior, "Normal", "mu", "sigma")

    def given(self, precision: Array, weighted_sum: Array) -> Self:
        """From n / σ² and Σx / σ²."""
        variance = 1 / (self.sd**-2 + precision)
        return type(self)(variance * (self.mean / self.sd**2 + weighted_sum), np.sqrt(variance))

    def draw(self, rng: np.random.Generator) -> Array:
        return self.mean + self.sd * rng.standard_normal(self.mean.shape)


@dataclass(frozen=True)
class Beta:
    alpha: Array
    beta: Array

    example: ClassVar[str] = "Beta(alpha=1, beta=1)"

    @staticmethod
    def numbers(prior: Prior) -> tuple[float, float] | None:
        if prior.name == "Uniform" and prior.support == (0, 1):
            return 1.0, 1.0
        return _arguments(prior, "Beta", "alpha", "beta")

    def given(self, successes: Array, failures: Array) -> Self:
        return type(self)(self.alpha + successes, self.beta + failures)

    def draw(self, rng: np.random.Generator) -> Array:
        return rng.beta(self.alpha, self.beta).clip(SMALLEST, np.nextafter(1, 0))


@dataclass(frozen=True)
class Dirichlet:
    concentrations: Array  # (..., weights)

    def given(self, counts: Array) -> Self:
        return type(self)(self.concentrations + counts)

    def draw(self, rng: np.random.Generator) -> Array:
        gammas = _standard_gamma(rng, self.concentrations)
        return gammas / gammas.sum(-1, keepdims=True)


@dataclass(frozen=True)
class MultivariateNormal:
    mean: Array  # (..., entries)
    precision: Array  # (..., entries, entries)

    example: ClassVar[str] = Normal.example

    def given(self, information: Array, score: Array, at: Array) -> Self:
        """From the likelihood's curvature, and its slope `at` any point.

        Working from a point near the data keeps the sums accurate far from zero.
        """
        precision = self.precision + information
        slope = score[..., None] + self.precision @ (self.mean - at)[..., None]
        return type(self)(at + np.linalg.solve(precision, slope)[..., 0], precision)

    def draw(self, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((*self.mean.shape, 1))
        return self.mean + np.linalg.solve(np.linalg.cholesky(self.precision).mT, noise)[..., 0]


@dataclass(frozen=True)
class InverseWishart:
    nu: Array  # (...)
    scale: Array  # (..., columns, columns)

    example: ClassVar[str] = "InverseWishart(nu=4, scale=1)"

    @staticmethod
    def numbers(prior: Prior, columns: int) -> tuple[float, Array] | None:
        """A prior's scale may be given as a matrix, as its diagonal, or as one number for that."""
        if prior.name != "InverseWishart":
            return None
        scale = np.array(prior.arguments["scale"])
        return prior.arguments["nu"], scale if scale.ndim == 2 else scale * np.eye(columns)

    def given(self, count: Array, scatter: Array) -> Self:
        return type(self)(self.nu + count, self.scale + scatter)

    def draw(self, rng: np.random.Generator) -> Array:
        """By Bartlett's decomposition of the Wishart that is its inverse."""
        columns = np.arange(self.scale.shape[-1])
        bartlett = np.tril(rng.standard_normal(self.scale.shape), -1)
        chi_squares = 2 * _standard_gamma(rng, (self.nu[..., None] - columns) / 2)
        bartlett[..., columns, columns] = np.sqrt(chi_squares)
        factor = np.linalg.solve(bartlett, np.linalg.cholesky(self.scale).mT)
        return factor.mT @ factor


def _arguments(prior: Prior, name: str, first: str, second: str) -> tuple[float, float] | None:
    return (prior.arguments[first], prior.arguments[second]) if prior.name == name else None


@dataclass(frozen=True)
class Conjugate:
    """A family's statement that some of its parameters have a conjugate prior, given the others.

    Parameters
    ----------
    places : sequence of int
        Which of the family's parameters are drawn together.
    kind : type
        The distribution, from this module.
    sums : callable
        From `x`, `counts` and `params` to the arguments of the distribution's `given`, each with
        an axis of components. A number's sums are (..., components, 1).
    squared : bool
        Whether the distribution is that of the parameter's square.
    """

    places: Sequence[int]
    kind: Any
    sums: Callable[[Array, Array, Sequence[Array]], tuple[Array, Array]]
    squared: bool = False
