"""A model resolved into a list of unknowns. Both engines read this list.

A fit is a vector `theta` with one value for each unknown, in the units in which it is reported.
An index is a place in that vector.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TypeVar

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.errors import InputError, unknown
from zipbayes.families import Domain, Family, Measure, Ties
from zipbayes.model.regression import Regression
from zipbayes.model.unknown import Unknown
from zipbayes.model.weights import Weights

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Block:
    """The components of one family."""

    family: Family
    span: slice  # of all the components
    slots: Array  # (components, parameters): the index that each reads, where it is a constant
    regressions: Mapping[int, tuple[Regression, ...]]  # by parameter: each component's

    @property
    def components(self) -> range:
        return range(self.span.start, self.span.stop)

    @property
    def constants(self) -> list[int]:
        """The places, among the family's parameters, of those that are not regressed."""
        return [place for place in range(self.slots.shape[1]) if place not in self.regressions]


@dataclass(frozen=True, eq=False)
class Layout:
    unknowns: tuple[Unknown, ...]
    blocks: tuple[Block, ...]
    weight_model: Weights
    labels: tuple[str, ...]  # of the components: their numbers from 1, or their classes
    classes: tuple[int, ...]  # the component of each known class
    fixed: Array  # a value for each unknown; NaN where it is free

    def __len__(self) -> int:
        return len(self.unknowns)

    @property
    def n_components(self) -> int:
        """With any point mass, which a model's `k` leaves out."""
        return len(self.labels)

    @property
    def n_params(self) -> int:
        return int((~self.held).sum()) - (len(self.free_weights) > 0)

    @cached_property
    def names(self) -> list[str]:
        return [entry.name for entry in self.unknowns]

    @cached_property
    def held(self) -> Array:
        return ~np.isnan(self.fixed)

    @cached_property
    def reported(self) -> list[int]:
        return [index for index, entry in enumerate(self.unknowns) if entry.reported]

    @cached_property
    def estimated(self) -> list[int]:
        return [index for index in self.reported if not self.held[index]]

    @property
    def weight_indices(self) -> Array:
        """Of each component's weight; empty where the weights are regressed."""
        return self.weight_model.indices

    @cached_property
    def free_weights(self) -> Array:
        return self.weight_indices[~self.held[self.weight_indices]]

    @cached_property
    def free_share(self) -> float:
        """What the free weights sum to."""
        return 1 - float(np.nansum(self.fixed[self.weight_indices]))

    @cached_property
    def regressions(self) -> list[Regression]:
        """The components' and then the weights', each once."""
        own = [r for block in self.blocks for each in block.regressions.values() for r in each]
        return [*dict.fromkeys(own), *self.weight_model.regressions.values()]

    @cached_property
    def is_coefficient(self) -> Array:
        """(unknowns,): True for the coefficients of a regression."""
        return np.isin(np.arange(len(self)), [i for r in self.regressions for i in r.indices])

    @property
    def zero_regression(self) -> Regression | None:
        """That of the point mass's weight."""
        return None if self.atom is None else self.weight_model.regressions.get(self.atom)

    @cached_property
    def conditional(self) -> bool:
        """Whether each row has a distribution of its own, by its covariates or its trials."""
        return bool(self.regressions) or any(b.family.extra_columns for b in self.blocks)

    @cached_property
    def atom(self) -> int | None:
        """The component that is a point mass at zero."""
        return next((b.span.start for b in self.blocks if b.family.measure is Measure.ATOM), None)

    @property
    def discrete(self) -> bool:
        return any(block.family.measure is Measure.COUNT for block in self.blocks)

    @cached_property
    def zero_inflated(self) -> bool:
        """Whether a zero may come from the point mass or from elsewhere, unlike a hurdle's."""
        return self.atom is not None and any(block.family.counts_zeros for block in self.blocks)

    @cached_property
    def ties(self) -> tuple[Ties, ...]:
        """For each block. A regressed parameter counts as held, since its family leaves it."""
        ties = []
        for block in self.blocks:
            regressed = np.isin(np.arange(block.slots.shape[1]), list(block.regressions))
            shared = np.array([len(set(each)) < len(each) for each in block.slots.T], bool)
            ties.append(Ties(tuple(shared & ~regressed), self.held[block.slots] | regressed))
        return tuple(ties)

    def members(self) -> Iterator[tuple[int, Block, int]]:
        """Every component, with its block and its place in the block."""
        for block in self.blocks:
            for place, component in enumerate(block.components):
                yield component, block, place

    # Ranges and their edges

    @cached_property
    def bounds(self) -> Array:
        """(2, unknowns): the limits of each one's range."""
        return np.array([entry.parameter.domain.value for entry in self.unknowns]).T

    @cached_property
    def _edges(self) -> Array:
        """(2, unknowns): the lowest and the highest limit at which each MLE may sit, or NaN."""
        edges = [list(entry.parameter.edges) or [math.nan] for entry in self.unknowns]
        return np.array([[min(each), max(each)] for each in edges]).T

    @cached_property
    def has_joint_limit(self) -> Array:
        """(unknowns,): True for the free parameters that have a `Parameter.joint_limit`."""
        return np.array([bool(entry.parameter.joint_limit) for entry in self.unknowns]) & ~self.held

    def nearest_edges(self, theta: Array) -> Array:
        """The limit at which each MLE may sit, or the nearer of two; NaN where there is none."""
        return np.where(theta > self._edges.mean(0), self._edges[1], self._edges[0])

    def on_edge(self, theta: Array) -> Array:
        return (theta == self._edges[0]) | (theta == self._edges[1])

    @quietly
    def along_links(self, theta: Array, move: Array) -> Array:
        """`theta + move`, bent to stay in range: each value moves on the scale of its link."""
        unit = np.ones(len(self))
        unit[self.free_weights] = self.free_share
        values, move = np.broadcast_arrays(theta / unit, move / unit)
        moved = values.copy()
        for link in {entry.parameter.link for entry in self.unknowns}:
            own = [i for i, entry in enumerate(self.unknowns) if entry.parameter.link is link]
            step = move[..., own] / link.slopes(values[..., own])[0]
            moved[..., own] = link.inverse(link.forward(values[..., own]) + step, np)
        return np.where(move == 0, theta, moved * unit)

    # Relabelling

    def own_indices(self, component: int) -> Array:
        """Of the unknowns that one component alone reads."""
        return self._own_indices[component]

    @cached_property
    def _own_indices(self) -> list[Array]:
        readers = [entry.components for entry in self.unknowns]
        return [np.flatnonzero([r == (j,) for r in readers]) for j in range(self.n_components)]

    @cached_property
    def exchangeable(self) -> list[list[int]]:
        """Sets of components that the likelihood cannot tell apart by anything but their values."""
        odds = [r for j, r in self.weight_model.regressions.items() if j != self.atom]
        if any(self.held[regression.indices].any() for regression in odds):
            return []
        sets: dict[tuple[int, bytes], list[int]] = {}
        for component, block, _ in self.members():
            if component not in self.classes:
                key = block.span.start, self.fixed[self.own_indices(component)].tobytes()
                sets.setdefault(key, []).append(component)
        return [members for members in sets.values() if len(members) > 1]

    def relabel(self, theta: Array, order: Array) -> Array:
        """Give component `j` the values of component `order[..., j]`. This is linear in `theta`."""
        source = np.broadcast_to(np.arange(len(self)), theta.shape).copy()
        for members in self.exchangeable:
            indices = np.zeros((self.n_components, len(self.own_indices(members[0]))), int)
            indices[members] = [self.own_indices(component) for component in members]
            source[..., indices[members]] = indices[order[..., members]]
        return self.weight_model.relabel(np.take_along_axis(theta, source, -1), order)

    # Users' names and values

    def find(self, name: str) -> list[int]:
        """The indices that a user's name for a parameter means."""
        indices = [index for index in self.reported if self.unknowns[index].answers_to(name)]
        if not indices:
            raise unknown("parameter", name, [self.names[index] for index in self.reported])
        return indices

    def assign(self, named: Mapping[str, T]) -> dict[int, T]:
        """By index. A name with a component's label overrides one without."""
        found = [(self.find(name), value) for name, value in named.items()]
        found.sort(key=lambda pair: -len(pair[0]))
        return {index: value for indices, value in found for index in indices}

    def vector(self, named: Mapping[str, float]) -> Array:
        """Checked values, with those that are fixed or implied. The rest are NaN."""
        theta = self.fixed.copy()
        for index, value in self.assign(named).items():
            self._check(index, value)
            theta[index] = value
        weights = theta[self.weight_indices]
        missing, rest = np.isnan(weights), 1 - float(np.nansum(weights))
        if rest < -1e-6 or (len(weights) and not missing.any() and rest > 1e-6):
            raise InputError(
                f"The weights must sum to 1, not {1 - rest:g}. The last may be left out."
            )
        if missing.sum() == 1 or rest <= 1e-12:
            theta[self.weight_indices[missing]] = max(rest, 0)
        return theta

    def complete(self, named: Mapping[str, float]) -> Array:
        """Like `vector`, for when every value is needed."""
        theta = self.vector(named)
        missing = [self.names[index] for index in self.reported if math.isnan(theta[index])]
        if missing:
            raise InputError(f"Values are missing for {', '.join(missing)}. Give each a value.")
        return theta

    def named(self, theta: Array) -> dict[str, float]:
        return {self.names[index]: float(theta[index]) for index in self.reported}

    def _check(self, index: int, value: float) -> None:
        name, parameter = self.names[index], self.unknowns[index].parameter
        lower, upper = parameter.domain.value
        if not isinstance(value, Real) or not (
            lower < value < upper or value in parameter.edges or value == upper == 1
        ):
            allowed = {Domain.REAL: "finite", Domain.POSITIVE: "positive", Domain.UNIT: "0 to 1"}
            raise InputError(
                f"{name} = {value} is impossible: it must be {allowed[parameter.domain]}."
            )
        if self.held[index] and not math.isclose(value, self.fixed[index]):
            raise InputError(
                f"{name} is fixed at {self.fixed[index]:g}, so it cannot be {value:g}."
            )
