"""Remedies that are possible for the model and the data at hand."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.families import Zero
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem

HEAP = 3  # times as many ties as the values beside it, which rounding would not give


def simplification(problem: Problem) -> str:
    """What to try in place of a model that asks too much of the data."""
    if problem.model.k > 1 and not problem.data.extras.classes:
        return "fewer components"
    if problem.model.formula:
        return "fewer terms"
    return "a simpler model"


def with_point_mass(model: Mixture) -> str:
    """The model's name once it has a point mass at zero, such as zero+gaussian."""
    return Mixture([Zero(), *model.components]).name


def heap_of_zeros(problem: Problem) -> bool:
    """Whether continuous data have many exact zeros, for which the model has no point mass."""
    layout, sample = problem.layout, problem.sample
    if layout.discrete or layout.atom is not None or sample.values.ndim > 1:
        return False
    column = problem.data.marginal
    return any(
        column.frequencies[row] > HEAP * neighbours(column.frequencies, row).max(initial=1)
        for row in np.flatnonzero(column.values == 0).tolist()
    )


def neighbours(ties: Array, row: int) -> Array:
    """The frequencies of the five values on each side of one, in a sorted tally."""
    return np.delete(ties[max(row - 5, 0) : row + 6], min(row, 5))
