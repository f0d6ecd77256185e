"""What every factor of a prior provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.model.layout import Layout

Lookup = Callable[[Array], Any]  # indices → their values so far, as a tensor
Pieces = list[tuple[Array, Any]]  # indices, with a tensor of the same shape


class Stated(NamedTuple):
    prior: Prior
    squared: bool = False  # whether it is the prior of the parameter's square
    centred: bool = False  # whether it is that of an intercept at the covariates' means


@dataclass(frozen=True, eq=False)
class Term(ABC):
    name: str
    indices: Array

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of the variable, once it is unconstrained."""

    @property
    def entries(self) -> Array:
        """For each entry of the variable, the index of the unknown that it stands for."""
        return self.indices.reshape(self.shape)

    @property
    def direct(self) -> bool:
        """Whether the variable is those unknowns themselves."""
        return False

    @property
    def unbounded(self) -> bool:
        """Whether the variable ranges over the whole real line."""
        return False

    @abstractmethod
    def log_density(self, theta: Array) -> Array: ...

    def log_jacobian(self, theta: Array) -> Array:
        """What `log_density` adds to the variable's own, up to a constant."""
        return np.zeros(theta.shape[:-1])

    @abstractmethod
    def describe(self, index: int, layout: Layout) -> str: ...

    @abstractmethod
    def marginal(self, index: int, values: Array) -> Array | None: ...

    @abstractmethod
    def signature(self, index: int) -> Any:
        """Equal for indices whose priors are exchangeable."""

    @abstractmethod
    def structure(self) -> Any:
        """Everything but `inputs` that the graph depends on."""

    @abstractmethod
    def inputs(self) -> dict[str, Any]:
        """The numbers in the graph. As data, they can change without compiling again."""

    @abstractmethod
    def build(self, inputs: Mapping[str, Any], lookup: Lookup, **keywords: Any) -> Pieces:
        """Add the variable to the open model, with `keywords`. Returns the unknowns' values."""

    @abstractmethod
    def variable(self, theta: Array) -> Array:
        """The variable at `theta`, for any number of draws."""

    @abstractmethod
    def unconstrained(self, theta: Array) -> Array:
        """The variable at `theta`, under PyMC's default transform."""


def to_real_line(prior: Prior, value: float) -> float:
    """A value that the prior rules out is first brought just inside it."""
    lower, upper = prior.support
    if np.isinf(lower):
        return value
    if np.isinf(upper):
        return float(np.log(value))
    return float(
        logit(
            np.clip(
                (value - lower) / (upper - lower),
                1e-3 if value <= lower else 0,
                0.999 if value >= upper else 1,
            )
        )
    )
