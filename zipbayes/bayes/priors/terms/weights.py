"""The prior of the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from zipbayes.arrays import Array
from zipbayes.bayes.priors.terms.base import Lookup, Pieces, Stated, Term, to_real_line
from zipbayes.distributions import Prior
from zipbayes.model.layout import Layout


@dataclass(frozen=True, eq=False)
class Weights(Term):
    """A Dirichlet; or, for two weights, any distribution on the first of `indices`."""

    prior: Prior
    share: float  # what these weights sum to

    @classmethod
    def of(cls, layout: Layout, stated: Mapping[int, Stated]) -> "Weights":
        indices = np.array(sorted(layout.free_weights, key=lambda index: index not in stated))
        prior = stated[indices[0]].prior
        if prior.name == "Dirichlet":
            indices = layout.free_weights
            a = np.broadcast_to(prior.arguments["a"], len(indices)).tolist()
            pair = len(a) == 2
            prior = (
                Prior("Beta", {"alpha": a[0], "beta": a[1]})
                if pair
                else Prior("Dirichlet", {"a": a})
            )
        return cls("w", indices, prior, layout.free_share)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.indices) - 1,) if len(self.indices) > 2 else ()

    @property
    def entries(self) -> Array:
        return self.indices if len(self.indices) > 2 else np.array(self.indices[0])

    @property
    def direct(self) -> bool:
        return self.share == 1

    @property
    def concentrations(self) -> list[float] | None:
        """As a Dirichlet, if it is one."""
        if self.prior.name == "Uniform":
            return [1.0, 1.0] if self.prior.support == (0, 1) else None
        arguments = self.prior.arguments
        return list(arguments["a"]) if "a" in arguments else [arguments["alpha"], arguments["beta"]]

    def log_density(self, theta: Array) -> Array:
        shares = theta[..., self.indices] / self.share
        if self.concentrations is None:
            return self.prior.log_density(shares[..., 0])
        return xlogy(np.subtract(self.concentrations, 1), shares).sum(-1)

    def describe(self, index: int, layout: Layout) -> str:
        first = layout.names[self.indices[0]]
        subject = "the weights" if len(self.indices) > 2 else first
        if self.share != 1:
            return f"{self.prior} on {subject} / {self.share:g}"
        return str(self.prior) if subject == layout.names[index] else f"{self.prior} on {subject}"

    def marginal(self, index: int, values: Array) -> Array | None:
        shares, place = values / self.share, self.indices.tolist().index(index)
        if (a := self.concentrations) is None:
            return np.exp(self.prior.log_density(1 - shares if place else shares)) / self.share
        beta = Prior("Beta", {"alpha": a[place], "beta": sum(a) - a[place]})
        return np.exp(beta.log_density(shares)) / self.share

    def signature(self, index: int) -> Any:
        place = self.indices.tolist().index(index)
        if self.concentrations is None:
            return 0 if sum(self.prior.support) == 1 else place
        return self.concentrations[place]

    def structure(self) -> Any:
        return self.prior.name, self.share

    def inputs(self) -> dict[str, Any]:
        return dict(self.prior.arguments)

    def build(self, inputs: Mapping[str, Any], lookup: Lookup, **keywords: Any) -> Pieces:
        import pymc as pm

        distribution = getattr(pm, self.prior.name)
        shares = distribution(self.name, **inputs, **keywords, shape=self.entries.shape)
        if len(self.indices) > 2:
            return [(self.indices, shares * self.share)]
        first, second = map(np.array, self.indices)
        return [(first, shares * self.share), (second, (1 - shares) * self.share)]

    def variable(self, theta: Array) -> Array:
        return theta[..., self.entries] / self.share

    def unconstrained(self, theta: Array) -> Array:
        shares = theta[self.indices] / self.share
        if len(shares) == 2:
            return np.array([to_real_line(self.prior, shares[0])])
        return (np.log(shares) - np.log(shares).mean())[:-1]
