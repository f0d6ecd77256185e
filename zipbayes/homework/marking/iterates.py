"""Following a student's table of EM iterates to the first step that departs.

A table is read in two ways: as a run from the assignment's start, and step by step, each row from
the one before. The second needs every parameter, and lets a student choose the start.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.display import counted, decimals
from zipbayes.em import textbook
from zipbayes.homework.marking.iterate_table import IterateTable, read_iterates
from zipbayes.homework.outcomes.exercise import Exercise
from zipbayes.homework.outcomes.faults import faults
from zipbayes.mistakes.causes import TEXTS, Cause, causes
from zipbayes.mistakes.slips import Slip, slips


@dataclass(frozen=True)
class Departure:
    step: int  # as the student numbered it; without numbers, a starting row is step 0
    quantity: str
    given: str
    expected: str | None


@dataclass(frozen=True)
class Iterates:
    rows: int
    departure: Departure | None
    own_start: bool  # whether the first row was taken as given

    def __str__(self) -> str:
        whose = "From your own first row, your" if self.own_start else "Your"
        if (at := self.departure) is None:
            return f"{whose} iterates follow EM in all {counted(self.rows, 'row')}."
        expected = f", where EM has {at.expected}" if at.expected else ""
        found = f"{at.quantity} is {at.given}{expected}"
        return f"{whose} iterates first depart at step {at.step}: {found}."

    def without_values(self) -> "Iterates":
        return replace(self, departure=self.departure and replace(self.departure, expected=None))


@dataclass(frozen=True)
class Program:
    """EM as a student may have written it, and the table that it would print."""

    exercise: Exercise
    iterate: Callable[..., Iterator[textbook.Update]] = textbook.iterate
    slip: Slip | None = None  # made in printing

    def from_start(self, steps: Array) -> Array:
        """(rows, unknowns), at these numbers of steps."""
        exercise = self.exercise
        run = islice(self.iterate(exercise.layout, exercise.start, exercise.sample), steps.max())
        return self._printed(np.array([exercise.start, *(update.theta for update in run)])[steps])

    @quietly
    def step_by_step(self, table: IterateTable) -> tuple[Array, Array]:
        """Each row as it follows from the one before, and how far that one's rounding moves it."""
        expected = table.thetas(table.values)
        margins = np.zeros_like(expected)
        for row, gap in enumerate(np.diff(table.labels), 1):
            nudges = np.diag(table.units[row - 1] / 2)
            starts = table.thetas(table.values[row - 1] + np.vstack([0 * nudges[0], nudges]))
            starts = self.slip.undone(starts) if self.slip else starts
            run = self.iterate(self.exercise.layout, starts, self.exercise.sample)
            ends = self._printed(next(islice(run, gap - 1, None)).theta)
            expected[row], margins[row] = ends[0], np.nansum(np.abs(ends[1:] - ends[0]), 0)
        return expected, margins

    def _printed(self, thetas: Array) -> Array:
        return self.slip.made(thetas) if self.slip else thetas


def follow(exercise: Exercise, source: Any) -> tuple[Iterates, list[Cause]]:
    table, right = read_iterates(exercise, source), Program(exercise)
    steps = _steps_from_start(table, exercise)
    expected = right.from_start(steps)
    agrees = table.agrees(expected)
    if agrees.all():
        return Iterates(len(table), None, own_start=False), []

    mistaken = list(_mistaken_programs(exercise, exercise.start))
    fitting = [name for name, other in mistaken if table.agrees(other.from_start(steps)).all()]
    own_start = False
    if table.is_complete:
        stepwise, margins = right.step_by_step(table)
        follows = table.agrees(stepwise, margins)
        on_course = agrees[0].all() or bool(fitting)
        if follows.all() and not fitting:
            return Iterates(len(table), None, own_start=not on_course), []
        if own_start := not on_course:
            expected, agrees, steps = stepwise, follows, np.arange(len(table))
            mistaken = list(_mistaken_programs(exercise, stepwise[0]))
            fitting = [n for n, other in mistaken if table.agrees(*other.step_by_step(table)).all()]

    row, column = np.argwhere(~agrees)[0]
    index, given = table.indices[column], table.cells[row][column]
    departure = Departure(
        int(table.labels[row] if table.is_numbered else steps[row]),
        exercise.layout.names[index],
        given,
        decimals(expected[row, index], max(table.places[row, column], 4)),
    )
    found = causes(TEXTS, fitting, ["Your iterates"], exercise.assignment.stopping())
    return Iterates(len(table), departure, own_start), found


def _steps_from_start(table: IterateTable, exercise: Exercise) -> Array:
    """Tables count from 0 or 1, and begin with the start or with the first update."""
    labels = table.labels
    if labels[0] <= 1:
        programs = [Program(exercise, slip=slip) for slip in (None, *slips(exercise.layout))]
        for program in programs:
            for first in (1, 0):
                if table.agrees(program.from_start(np.array([first])))[0].all():
                    return labels - labels[0] + first
    return labels


def _mistaken_programs(
    exercise: Exercise, start: Array
) -> Iterator[tuple[tuple[str, str], Program]]:
    """Each with its code and detail."""
    for slip in slips(exercise.layout):
        yield (slip.code, ""), Program(exercise, slip=slip)
    for fault in faults(exercise.layout, start, exercise.sample):
        yield (fault.code, fault.detail), Program(exercise, fault.iterate)
    if shorter := exercise.without_first_row:
        yield ("header-row", ""), Program(shorter)
