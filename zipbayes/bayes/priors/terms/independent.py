"""Independent priors of single parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.terms.base import Lookup, Pieces, Stated, Term, to_real_line
from zipbayes.distributions import REAL_LINE, Prior
from zipbayes.model.layout import Layout


@dataclass(frozen=True, eq=False)
class Independent(Term):
    """One kind of distribution, on each of several unknowns."""

    priors: tuple[Prior, ...]
    squared: bool
    # For centred intercepts, (intercepts, slopes): the other coefficients, and their terms' means.
    slopes: Array
    means: Array

    @classmethod
    def of(cls, name: str, layout: Layout, stated: Mapping[int, Stated]) -> "Independent":
        first = next(iter(stated.values()))
        slopes, means = np.empty((2, len(stated), 0), int)
        if first.centred:
            owners = [r for index in stated for r in layout.regressions if index in r.indices]
            slopes = np.array([np.delete(r.indices, r.intercept or 0) for r in owners])
            means = np.array([np.delete(r.centre, r.intercept or 0) for r in owners])
        priors = tuple(item.prior for item in stated.values())
        return cls(name, np.array(list(stated)), priors, first.squared, slopes, means)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.indices),) if len(self.indices) > 1 else ()

    @property
    def centred(self) -> bool:
        return self.slopes.size > 0

    @property
    def direct(self) -> bool:
        return not (self.squared or self.centred)

    @property
    def unbounded(self) -> bool:
        return self.priors[0].support == REAL_LINE

    def variable(self, theta: Array) -> Array:
        return self._variable(theta).reshape((*theta.shape[:-1], *self.shape))

    def _variable(self, theta: Array) -> Array:
        values = theta[..., self.indices] + np.vecdot(theta[..., self.slopes], self.means)
        return values**2 if self.squared else values

    @cached_property
    def _together(self) -> Prior:
        keys = self.priors[0].arguments
        return Prior(
            self.priors[0].name, {k: np.array([p.arguments[k] for p in self.priors]) for k in keys}
        )

    def log_density(self, theta: Array) -> Array:
        return self._together.log_density(self._variable(theta)).sum(-1) + self.log_jacobian(theta)

    def log_jacobian(self, theta: Array) -> Array:
        if self.squared:
            return np.log(theta[..., self.indices]).sum(-1)
        return super().log_jacobian(theta)

    def _prior(self, index: int) -> Prior:
        return self.priors[self.indices.tolist().index(index)]

    def describe(self, index: int, layout: Layout) -> str:
        subject = f" on {layout.names[index]}^2" if self.squared else ""
        place = " at the mean covariates" if self.centred else ""
        return f"{self._prior(index)}{subject}{place}"

    def marginal(self, index: int, values: Array) -> Array | None:
        if self.squared:
            return np.exp(self._prior(index).log_density(values**2)) * 2 * values.clip(0)
        return None if self.centred else np.exp(self._prior(index).log_density(values))

    def signature(self, index: int) -> Any:
        return self._prior(index), self.squared

    def structure(self) -> Any:
        return self.priors[0].name, self.squared, self.slopes.tolist()

    def inputs(self) -> dict[str, Any]:
        arguments = self._together.arguments if len(self.indices) > 1 else self.priors[0].arguments
        return {
            **arguments,
            **({"means": self.means.reshape(*self.shape, -1)} if self.centred else {}),
        }

    def build(self, inputs: Mapping[str, Any], lookup: Lookup, **keywords: Any) -> Pieces:
        import pymc as pm

        arguments = {key: inputs[key] for key in self.priors[0].arguments}
        distribution = getattr(pm, self.priors[0].name)
        variable = distribution(self.name, **arguments, **keywords, shape=self.shape)
        if self.centred:
            slopes = lookup(self.slopes.reshape(*self.shape, -1))
            variable = variable - (slopes * inputs["means"]).sum(-1)
        variable = pm.math.sqrt(variable) if self.squared else variable
        return [(self.indices.reshape(self.shape), variable)]

    def unconstrained(self, theta: Array) -> Array:
        return np.array(list(map(to_real_line, self.priors, self._variable(theta))))
