"""A student's table of EM iterates, with the precision of each cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.errors import InputError
from zipbayes.files.names import is_named
from zipbayes.homework.assignments.assignment import Statistic
from zipbayes.homework.marking.diagnosis import CONVERGENCE
from zipbayes.homework.outcomes.exercise import Exercise
from zipbayes.homework.typed.cells import TITLE_ROWS, text_rows
from zipbayes.homework.typed.numbers import read_number
from zipbayes.model.layout import Layout

STEP_NAMES = ("step", "iteration", "iter", "it", "s", "t", "i", "k")
COARSEST = 0.05  # a cell such as 0.5 is a start that was chosen, and is not off by a whole 0.1


@dataclass(frozen=True)
class IterateTable:
    """Its arrays are (rows, columns)."""

    layout: Layout
    indices: list[int]  # of each column's parameter
    labels: Array  # the steps as numbered, or else from 1
    is_numbered: bool
    cells: list[list[str]]
    values: Array  # NaN where a cell is no number
    places: Array

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def units(self) -> Array:
        """A whole unit of the last digit, since those who work by hand carry rounded values."""
        last_digit = np.where(self.places > 0, np.minimum(0.1**self.places, COARSEST), 0)
        return last_digit + CONVERGENCE * np.abs(self.values)

    @property
    def is_complete(self) -> bool:
        """Whether each row can be computed from the one before."""
        return len(self) > 1 and bool(np.isfinite(self.thetas(self.values[:-1])).all())

    def thetas(self, values: Array) -> Array:
        """Rows of the table as whole parameter vectors. One weight may be left out."""
        thetas = np.tile(self.layout.fixed, (len(values), 1))
        thetas[:, self.indices] = values
        weights = thetas[:, self.layout.weight_indices]
        implied = np.isnan(weights) & (np.isnan(weights).sum(1, keepdims=True) == 1)
        rest = 1 - np.nansum(weights, 1, keepdims=True)
        thetas[:, self.layout.weight_indices] = np.where(implied, rest, weights)
        return thetas

    def agrees(self, thetas: Array, margins: Array | None = None) -> Array:
        """Which cells are blank or match `thetas`, which is (rows, unknowns)."""
        allowed = self.units if margins is None else self.units + margins[:, self.indices]
        close = np.abs(self.values - thetas[:, self.indices]) <= allowed
        return close | (np.array(self.cells) == "")


def read_iterates(exercise: Exercise, source: Any) -> IterateTable:
    rows = [cells for _, cells in text_rows(source)]
    top, columns = _header(exercise, rows)
    body, labels = rows[top + 1 :], np.arange(1, len(rows) - top)
    numbered = next((at for at, cell in enumerate(rows[top]) if is_named(cell, STEP_NAMES)), None)
    if numbered is not None:
        numbers = [read_number(row[numbered]) for row in body]
        labels = np.array([number.value if number else -1 for number in numbers])
    rising = labels[0] >= 0 and (np.diff(labels) > 0).all()
    if (labels % 1).any() or not rising or labels[-1] > limits.STEPS:
        raise InputError(
            f"The steps of the iterates must be whole numbers that rise, up to {limits.STEPS:,}. "
            "Correct that column, or remove it."
        )
    cells = [[row[at] for at in columns] for row in body]
    typed = [[read_number(cell) for cell in row] for row in cells]
    return IterateTable(
        exercise.layout,
        list(columns.values()),
        labels.astype(int),
        numbered is not None,
        cells,
        np.array([[number.value if number else np.nan for number in row] for row in typed]),
        np.array([[number.places if number else 0 for number in row] for row in typed]),
    )


def _header(exercise: Exercise, rows: list[list[str]]) -> tuple[int, dict[int, int]]:
    """Which row it is, and the index of the parameter in each column that has one."""
    layout = exercise.layout
    names = {index: [layout.names[index]] for index in layout.reported}
    for question, index in zip(exercise.questions, exercise.quantities[0], strict=True):
        if index in names and question.statistic is Statistic.ESTIMATE:
            names[index] += question.names
    for top, header in enumerate(rows[:-1][:TITLE_ROWS]):
        columns = {
            at: i for at, cell in enumerate(header) for i in names if is_named(cell, names[i])
        }
        if columns:
            return top, columns
    wanted = ",".join(layout.names[index] for index in layout.estimated)
    raise InputError(
        f"The iterates need a header that names the parameters, such as step,{wanted}, and "
        "then a row for each step."
    )
