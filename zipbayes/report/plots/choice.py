"""Which parameters and draws a plot shows, so that its cost stays bounded."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from zipbayes.arrays import Array, evenly_spaced
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.comparison import Comparison
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout

Names = str | Iterable[str] | None


def chosen_indices(
    comparison: Comparison,
    names: Names,
    most: int,
    interest: Callable[[str], float] | None = None,
) -> list[int]:
    """The indices of `names`; with none, those of `most` interest: by default, by shift."""
    layout = comparison.problem.layout
    if names is None:

        def dullness(index: int) -> float:
            name = layout.names[index]
            score = interest(name) if interest else abs(comparison.gaps[name].shift)
            return -math.inf if math.isnan(score) else -score

        meaningful = [
            i for i in layout.estimated if layout.names[i] in comparison.posterior.meaningful
        ]
        return sorted(sorted(meaningful or layout.estimated, key=dullness)[:most])
    return find_free_indices(layout, names)


def find_free_indices(layout: Layout, names: str | Iterable[str]) -> list[int]:
    """Return every free parameter that `names` match: "mu" matches each component's."""
    named = [
        index
        for name in ([names] if isinstance(names, str) else names)
        for index in layout.find(name)
    ]
    if indices := [index for index in dict.fromkeys(named) if not layout.held[index]]:
        return indices
    raise InputError("There is nothing to plot. Name a parameter that is not fixed.")


def some_draws(posterior: Posterior, count: int) -> Array:
    """So many, evenly spaced along the chains."""
    return evenly_spaced(posterior.flat, count)


def band(posterior: Posterior, curves: Array) -> Array:
    """The lower and the upper end of the posterior's interval, from a curve for each draw."""
    level = posterior.level
    return np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
