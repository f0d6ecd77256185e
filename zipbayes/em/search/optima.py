"""The distinct optima that a search has found."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.newton import Solution
from zipbayes.em.search.record import Optimum
from zipbayes.em.search.settings import SETTINGS
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, evaluate


@dataclass
class Optima:
    layout: Layout
    sample: Sample  # on which fits are told apart
    found: list[Optimum] = field(default_factory=list)  # best first
    is_identified: bool = True  # if not, a fit on an edge may be only the end of a level ridge

    @property
    def loglik(self) -> float:
        return self.found[0].solution.loglik if self.found else -np.inf

    def densities(self, theta: Array) -> Array:
        return evaluate(self.layout, theta, self.sample)[1]

    def distance(self, densities: Array, other: Array) -> Array:
        """About the squared distance between fits, in standard errors."""
        return np.square(densities - other) @ self.sample.frequencies

    def add(self, new: Optimum) -> Optimum:
        """Returns the entry that stands for it, which is an earlier one if they are the same."""
        for old in self.found:
            if self.distance(old.densities, new.densities) < SETTINGS.same_optimum:
                old.runs += new.runs
                if self._merit(new.solution) > self._merit(old.solution):
                    old.solution, old.densities = new.solution, new.densities
                new = old
                break
        else:
            self.found.append(new)
        self.found.sort(key=lambda optimum: -self._merit(optimum.solution))
        return new

    def keep_above(self, known: Optimum | None) -> None:
        """Forget an optimum that has been dealt with, and all that are lower."""
        self.found = list(takewhile(lambda optimum: optimum is not known, self.found))

    def _merit(self, solution: Solution) -> float:
        """The log-likelihood. Ties go to a fit on an edge, unless it empties a fitted component.

        In a model that is not identified they go to the interior, where the ridge shows.
        """
        on_edge = self.layout.on_edge(solution.theta)
        emptied = sum(
            on_edge[index]
            for j, index in enumerate(self.layout.weight_indices)
            if j != self.layout.atom
        )
        rounding = SETTINGS.tied + 1e-15 * abs(solution.loglik)
        edge_bonus = on_edge.sum() - 2 * emptied if self.is_identified else -on_edge.sum()
        return solution.loglik + rounding * (edge_bonus + solution.converged)

    def contenders(self) -> list[Optimum]:
        """The best and its rivals, with components by increasing mean."""
        return [
            replace(optimum, solution=_by_mean(self.layout, optimum.solution, self.sample))
            for optimum in self.found
            if optimum.solution.loglik > self.loglik - SETTINGS.rival
        ]


def _by_mean(layout: Layout, solution: Solution, sample: Sample) -> Solution:
    """The same solution, with exchangeable components in order of their (first column's) means."""
    if not layout.exchangeable:
        return solution
    means = component_moments(layout, solution.theta, sample)[0][..., 0]
    means = np.average(means, 1, sample.frequencies if layout.conditional else None)
    order = np.arange(layout.n_components)
    for members in layout.exchangeable:
        order[members] = np.array(members)[np.argsort(means[members], kind="stable")]
    directions = layout.relabel(solution.near.directions.T, order).T
    near = replace(solution.near, directions=directions)
    return Solution(layout.relabel(solution.theta, order), near, solution.converged)
