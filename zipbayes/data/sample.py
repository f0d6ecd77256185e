"""Values with frequencies: the one form in which the engines see data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from zipbayes.arrays import Array

# The names of a sample's extras. A label is a component's number from 0, or −1 if it is unknown.
TRIALS, LABELS, CLUSTERS = "trials", "labels", "clusters"


@dataclass(frozen=True, eq=False)
class Design:
    """The covariates of one regressed parameter."""

    matrix: Array  # (terms, rows)
    offset: Array  # (rows,)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of data. Derive one from another by these methods, which keep every per-row array."""

    values: Array  # (rows,), or (columns, rows)
    frequencies: Array  # (rows,): how many observations each row stands for
    designs: Mapping[str, Design] = field(default_factory=dict)
    extras: Mapping[str, Array] = field(default_factory=dict)  # (rows,) each, such as trials

    @classmethod
    def at(cls, values: Array) -> "Sample":
        """One observation of each value, as for a grid at which to draw a density."""
        return cls(values, np.ones(values.shape[-1]))

    def __len__(self) -> int:
        return len(self.frequencies)

    @cached_property
    def total(self) -> float:
        return float(self.frequencies.sum())

    @property
    def matrix(self) -> Array:
        """The values as (columns, rows), however many columns there are."""
        return np.atleast_2d(self.values)

    @property
    def is_column(self) -> bool:
        """Whether a row is one number and nothing more. Such a sample's tally is sorted."""
        return self.values.ndim == 1 and not self.designs and not self.extras

    @property
    def arrays(self) -> list[Array]:
        """Everything that tells one row from another, with the rows along the last axis."""
        terms = [
            part for design in self.designs.values() for part in (design.matrix, design.offset)
        ]
        return [self.values, *terms, *self.extras.values()]

    def standardized(self) -> Array:
        """`matrix` with mean 0 and sd 1 in each column."""
        mean, sd = mean_and_sd(self.matrix, self.frequencies)
        return (self.matrix - mean[:, None]) / np.where(sd > 0, sd, 1)[:, None]

    def with_values(self, values: Array) -> "Sample":
        """The same rows with other responses."""
        return replace(self, values=values)

    def without(self, extra: str) -> "Sample":
        return replace(self, extras={k: v for k, v in self.extras.items() if k != extra})

    def take(self, rows: Array | slice, frequencies: Array | None = None) -> "Sample":
        return Sample(
            self.values[..., rows],
            self.frequencies[rows] if frequencies is None else frequencies,
            {k: Design(d.matrix[:, rows], d.offset[rows]) for k, d in self.designs.items()},
            {name: extra[rows] for name, extra in self.extras.items()},
        )

    def blocks(self, size: int) -> Iterator["Sample"]:
        if len(self) <= size:
            yield self
        else:
            yield from (self.take(slice(at, at + size)) for at in range(0, len(self), size))

    def thinned(self, observations: int, rng: np.random.Generator) -> "Sample":
        """At most so many of the observations, chosen at random, each as a row of its own."""
        total = round(self.total)
        chosen = np.sort(rng.choice(total, min(observations, total), replace=False))
        rows = np.searchsorted(np.cumsum(self.frequencies), chosen, side="right")
        return self.take(rows, np.ones(len(rows)))

    def tallied(self) -> "Sample":
        """Equal rows merged, and those that never occurred dropped."""
        rows = self if self.frequencies.min() > 0 else self.take(self.frequencies > 0)
        if rows.is_column:
            return Sample(*_tally(rows.values, rows.frequencies))
        head = np.vstack([array[..., :1000] for array in rows.arrays])
        if len(rows) > 1000 and np.unique(head, axis=1).shape[1] > 900:
            return rows  # too few repeats to pay for sorting
        table = np.vstack(rows.arrays)
        order = np.lexsort(table)
        firsts = np.flatnonzero(np.r_[True, np.diff(table[:, order]).any(0)])
        return rows.take(order[firsts], np.add.reduceat(rows.frequencies[order], firsts))


def mean_and_sd(matrix: Array, weights: Array) -> tuple[Array, Array]:
    """Of each row of `matrix`. The sd of a constant row is exactly 0."""
    share = weights / weights.sum()
    centred = matrix - matrix[:, :1]
    shift = centred @ share
    centred -= shift[:, None]
    return matrix[:, 0] + shift, np.sqrt(np.square(centred, out=centred) @ share)


def _tally(values: Array, weights: Array) -> tuple[Array, Array]:
    unweighted = weights.max() == weights.min() == 1
    if values[0].is_integer() and values.min() >= 0 and values.max() < 4 * len(values):
        whole = values.astype(np.intp)
        if np.array_equal(whole, values):  # counting beats sorting
            totals = np.bincount(whole, None if unweighted else weights)
            seen = np.flatnonzero(totals)
            return seen.astype(float), totals[seen].astype(float)
    if unweighted:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(float)
    distinct, where = np.unique(values, return_inverse=True)
    return distinct, np.bincount(where, weights)
