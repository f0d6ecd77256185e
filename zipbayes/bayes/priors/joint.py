"""The prior of all the unknowns, as a product of terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.priors.terms import (
    Correlations,
    Covariances,
    Independent,
    Stated,
    Term,
    Weights,
)
from zipbayes.distributions import JOINT
from zipbayes.model.layout import Layout

_JOINT_TERMS: dict[str, tuple[str, Any]] = {
    "LKJCorr": ("partial_correlations", Correlations),
    "InverseWishart": ("cov_bartlett", Covariances),
}


@dataclass(frozen=True, eq=False)
class Priors:
    layout: Layout
    stated: Mapping[int, Stated]  # by index

    @cached_property
    def terms(self) -> list[Term]:
        """Independent factors of the prior, each after those that it depends on."""
        layout = self.layout
        groups: dict[tuple[bool, bool, str, str, bool], list[int]] = {}
        for index, (prior, squared, centred) in sorted(self.stated.items()):
            if index not in layout.weight_indices:
                name = layout.unknowns[index].parameter.name
                key = prior.name in JOINT, centred, name, prior.name, squared
                groups.setdefault(key, []).append(index)
        terms: list[Term] = [Weights.of(layout, self.stated)] if len(layout.free_weights) else []
        for (joint, centred, name, distribution, squared), indices in sorted(groups.items()):
            suffix = "_squared" if squared else "_centred" if centred else ""
            name, kind = _JOINT_TERMS[distribution] if joint else (name + suffix, Independent)
            if any(term.name == name for term in terms):
                name += f"_{len(terms)}"
            terms.append(kind.of(name, layout, {index: self.stated[index] for index in indices}))
        return terms

    @quietly
    def log_density(self, theta: Array) -> Array:
        """On the scale on which the parameters are reported, up to a constant."""
        return sum((term.log_density(theta) for term in self.terms), np.zeros(theta.shape[:-1]))

    @quietly
    def marginal(self, index: int, values: Array) -> Array | None:
        """One parameter's prior density, where it has a closed form."""
        term = next(term for term in self.terms if index in term.indices)
        return term.marginal(index, values)

    @cached_property
    def variable_indices(self) -> Array:
        """The unknown that each of the model's variables stands for. The last weight has none."""
        return np.concatenate([t.entries.ravel()[: math.prod(t.shape)] for t in self.terms])

    def unconstrained(self, theta: Array) -> Array:
        """The model's variables at `theta`, in one vector."""
        return np.concatenate([term.unconstrained(theta) for term in self.terms])

    def describe(self) -> dict[str, str]:
        texts = {
            index: term.describe(index, self.layout)
            for term in self.terms
            for index in term.indices
        }
        return {self.layout.names[index]: texts[index] for index in self.layout.estimated}

    @cached_property
    def exchangeable(self) -> list[list[int]]:
        """The layout's sets, split where the priors tell components apart."""
        signatures = {index: term.signature(index) for term in self.terms for index in term.indices}
        sets: dict[str, list[int]] = {}
        for members in self.layout.exchangeable:
            for component in members:
                key = (
                    members[0],
                    [signatures.get(index) for index in self.layout.own_indices(component)],
                )
                sets.setdefault(repr(key), []).append(component)
        return [members for members in sets.values() if len(members) > 1]
