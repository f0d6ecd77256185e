"""The named variables of a user's PyMC model, which its ArviZ result shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Term
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.model.problem import Problem

OBSERVED = "y"
DRAWS = ("chain", "draw")


@dataclass(frozen=True, eq=False)
class Variables:
    """The report's parameters, and the variables that carry their priors where those differ."""

    priors: Priors

    @cached_property
    def reported(self) -> dict[str, Array]:
        """The indices of each name, such as `mu`: one for a scalar, and otherwise a vector."""
        layout, by_name = self.priors.layout, dict[str, list[int]]()
        for index in layout.estimated:
            by_name.setdefault(layout.unknowns[index].parameter.name, []).append(index)
        return {
            name: np.array(indices[0] if layout.names[indices[0]] == name else indices)
            for name, indices in by_name.items()
        }

    @cached_property
    def terms(self) -> list[Term]:
        """One that is only part of a reported parameter, or a function of it, has another name."""

        def named(term: Term) -> Term:
            indices = self.reported.get(term.name)
            if indices is None or (term.direct and np.array_equal(term.entries, indices)):
                return term
            return replace(term, name=f"{term.name}_free")

        return [named(term) for term in self.priors.terms]

    @cached_property
    def coords(self) -> dict[str, list[Any]]:
        """For a vector, what stands in the brackets of each entry's name."""
        names, coords = self.priors.layout.names, dict[str, list[Any]]()
        for name, indices in self._entries.items():
            for dimension, size in zip(self.dims(name), indices.shape, strict=True):
                coords[dimension] = list(range(size))
            if indices.ndim == 1:
                coords[f"{name}_dim"] = [
                    names[i].partition("[")[2][:-1] or names[i] for i in indices
                ]
        return coords

    def dims(self, name: str) -> tuple[str, ...]:
        return (f"{name}_dim", f"{name}_entry")[: self._entries[name].ndim]

    @cached_property
    def _entries(self) -> dict[str, Array]:
        return self.reported | {term.name: term.entries for term in self.terms}

    def values(self, theta: Array) -> dict[str, Array]:
        """Every variable at `theta`, (..., unknowns)."""
        values = {name: theta[..., indices] for name, indices in self.reported.items()}
        return values | {term.name: term.variable(theta) for term in self.terms}

    def theta(self, draws: Mapping[str, Any]) -> Array:
        """The inverse of `values`, from the reported variables of draws such as `pm.sample`'s."""
        layout = self.priors.layout
        name, indices = next(iter(self.reported.items()))
        shape = np.shape(draws[name])[: np.ndim(draws[name]) - indices.ndim]
        theta = np.tile(layout.fixed, (*shape, 1))
        for name, indices in self.reported.items():
            theta[..., indices] = draws[name]
        for implied in set(layout.free_weights) - set(layout.estimated):
            theta[..., implied] = 1 - np.nansum(theta[..., layout.weight_indices], -1)
        return theta


def observations(problem: Problem) -> Sample:
    """The user's complete rows in their order, each repeated as often as it occurred."""
    if problem.data.n > limits.SIMULATED_VALUES:
        raise InputError(
            f"PyMC needs a row for each of {problem.data.n:,} observations; the limit is "
            f"{limits.SIMULATED_VALUES:,}. Use fewer."
        )
    rows = problem.data.rows
    repeated = np.repeat(np.arange(len(rows)), rows.frequencies.astype(int))
    return rows.take(repeated, np.ones(len(repeated)))


def observed_coords(problem: Problem) -> dict[str, Any]:
    """The dimensions of the observed variable, in order."""
    coords: dict[str, Any] = {"observation": np.arange(problem.data.n)}
    if len(problem.data.columns) > 1:
        coords["column"] = list(problem.data.columns)
    return coords


def as_observed(problem: Problem, values: Array) -> Array:
    """A sample's values, with a row for each observation, and counts as integers."""
    if problem.layout.discrete:
        return np.minimum(values, limits.LARGEST_COUNT).astype(np.int64)
    return values.T
