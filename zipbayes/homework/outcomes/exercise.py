"""An assignment's questions about one model and one method, together with the data."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, permutations, product

import numpy as np
from scipy.special import ndtri

from zipbayes.arrays import Array, quietly
from zipbayes.data.dataset import Dataset
from zipbayes.data.sample import Sample
from zipbayes.em.fit import fit_em
from zipbayes.em.result import MLE
from zipbayes.em.starts import textbook_start
from zipbayes.em.uncertainty.covariance import uncertainty_at
from zipbayes.errors import InputError
from zipbayes.homework.assignments.assignment import (
    CRITERIA,
    Assignment,
    Method,
    Question,
    Statistic,
)
from zipbayes.homework.assignments.observations import stated_first_row
from zipbayes.mistakes.slips import Slip
from zipbayes.model.layout import Layout
from zipbayes.model.problem import Problem, prepare, read
from zipbayes.quantities import Quantities, at_draws, requested

MANY_ROWS = 5_000  # past which the many runs of EM use fine bins of the data
MOST_ORDERS = 120  # every order of five components
MANY_POINTS = 1_000  # past which they are draws, whose expressions have a quicker way
NAMES_A_COMPONENT = re.compile(r"\[|membership")


@dataclass(frozen=True, eq=False)
class Exercise:
    """Its results are tables of figures, (statistics, quantities), with NaN where there is none.

    The quantities are the parameters, the expressions and the CRITERIA. A question asks for one
    figure.
    """

    assignment: Assignment
    questions: tuple[Question, ...]
    problem: Problem
    first_row: float | None

    @property
    def method(self) -> Method:
        return self.questions[0].method

    @property
    def layout(self) -> Layout:
        return self.problem.layout

    @property
    def sample(self) -> Sample:
        problem = self.problem
        return problem.binned if len(problem.sample) > MANY_ROWS else problem.sample

    @cached_property
    def statistics(self) -> Array:
        """The one that each question asks for."""
        return np.array([question.statistic for question in self.questions])

    @property
    def asks_uncertainty(self) -> bool:
        return bool((self.statistics != Statistic.ESTIMATE).any())

    @cached_property
    def orders(self) -> list[Array]:
        """Students may number like components as they please. The first order is our own."""
        sets, found = self.layout.exchangeable, []
        choices = product(*(islice(permutations(members), MOST_ORDERS) for members in sets))
        for choice in islice(choices, MOST_ORDERS):
            found.append(order := np.arange(self.layout.n_components))
            for members, arrangement in zip(sets, choice, strict=True):
                order[members] = arrangement
        return found

    @cached_property
    def expressions(self) -> dict[tuple[str, int], Quantities]:
        """By text and by order. One that names no component is the same in every order."""
        found: dict[tuple[str, int], Quantities] = {}
        for question in self.questions:
            text = question.quantity
            if text not in CRITERIA and not any(u.answers_to(text) for u in self.layout.unknowns):
                function = requested(self.problem, {text: text})
                orders = len(self.orders) if NAMES_A_COMPONENT.search(text) else 1
                found |= {(text, order): function for order in range(orders)}
        return found

    @property
    def width(self) -> int:
        """How many quantities there are before the CRITERIA."""
        return len(self.layout) + len(self.expressions)

    def values(self, thetas: Array) -> Array:
        """From (points, unknowns) to (points, width)."""
        evaluate = at_draws if len(thetas) > MANY_POINTS else lambda function, at: function(at)
        columns = [
            evaluate(function, self.layout.relabel(thetas, self.orders[order]))
            for (_, order), function in self.expressions.items()
        ]
        return np.hstack([thetas, *columns])

    @cached_property
    def quantities(self) -> Array:
        """(orders, questions): the one asked for, in each order that changes which that is."""
        asked = [
            tuple(self._quantity(q, at) for q in self.questions) for at in range(len(self.orders))
        ]
        return np.array(list(dict.fromkeys(asked)))

    def _quantity(self, question: Question, order: int) -> int:
        layout, name, expressions = self.layout, question.quantity, list(self.expressions)
        if name in CRITERIA:
            return self.width + CRITERIA.index(name)
        if (name, 0) in expressions:
            return len(layout) + expressions.index(
                (name, order if (name, order) in expressions else 0)
            )
        first, *others = layout.find(name)
        if others:
            raise InputError(
                f"The assignment asks for {name}, which is several parameters. Ask for one, "
                f"such as {layout.names[first]}."
            )
        # Relabelling is linear: these say which parameters make up the relabelled one.
        sources = layout.relabel(np.eye(len(layout)), self.orders[order])[:, first]
        if sources.min() < 0:
            raise InputError(
                f"{question.name} depends on which component a student takes as the baseline, so "
                "it cannot be marked. Ask for something else."
            )
        return int(sources.argmax())

    def asked(self, tables: Array) -> Array:
        """The figures that the questions ask for, (tables × orders, questions)."""
        chosen = np.asarray(tables)[..., self.statistics, self.quantities]
        return chosen.reshape(-1, len(self.questions))

    @property
    def has_main_model(self) -> bool:
        return self.questions[0].model is self.assignment.model

    @property
    def given_start(self) -> dict[str, float]:
        """What the assignment says of the start, which is about its main model only."""
        return dict(self.assignment.start) if self.has_main_model else {}

    @cached_property
    def start(self) -> Array:
        return textbook_start(self.layout, self.sample, self.given_start)

    @cached_property
    def mle(self) -> MLE:
        return fit_em(self.problem.model, self.problem.data, level=self.assignment.level)

    def empty_table(self) -> Array:
        return np.full((len(Statistic), self.width + len(CRITERIA)), np.nan)

    def figures(self, theta: Array, loglik: float | Array = math.nan, miscount: int = 0) -> Array:
        """Those of a student whose fit is `theta`, with Wald intervals as courses teach them."""
        table, values = self.empty_table(), self.values(theta[None])[0]
        count, n = self.layout.n_params + miscount, self.problem.data.n
        aic, bic = 2 * count - 2 * loglik, count * math.log(n) - 2 * loglik
        table[Statistic.ESTIMATE] = np.r_[values, loglik, aic, bic]
        if self.asks_uncertainty and np.isfinite(theta).all():
            se = self.standard_errors(theta)
            margin = ndtri((1 + self.assignment.level) / 2) * se
            table[Statistic.SD :, : self.width] = se, values - margin, values + margin
        return table

    @quietly
    def slipped(self, slip: Slip, tables: Array) -> Array:
        """An interval's ends may change places, and an sd follows by the delta method."""
        changed, own = slip.made(tables), tables[..., slip.indices]
        sds = own[..., Statistic.SD, :] * slip.slope(own[..., Statistic.ESTIMATE, :])
        changed[..., Statistic.SD, slip.indices] = sds
        changed[..., Statistic.LOWER :, :].sort(-2)
        return changed

    def standard_errors(self, theta: Array) -> Array:
        """Of the parameters, and of the expressions by the delta method."""
        layout = self.layout
        found = uncertainty_at(layout, theta, self.sample)
        errors = []
        for (_, at), function in self.expressions.items():
            moved, factor = (
                layout.relabel(x, self.orders[at]) for x in (theta, found.covariance_factor.T)
            )
            errors.append(np.linalg.norm(function.linearized(moved, factor.T)[1]))
        return np.r_[found.se, errors]

    @cached_property
    def without_first_row(self) -> "Exercise | None":
        """As it is for a student who loses a row. None if what is left cannot be fitted."""
        rows = self.problem.data.rows
        frequencies = rows.frequencies.copy()
        if self.first_row is None:
            frequencies[0] = 0
        else:
            same = (rows.matrix[0] == self.first_row) & (frequencies > 0)
            if not (rows.is_column and same.any()):
                raise InputError(f"first_row = {self.first_row:g} is not in the data. Correct it.")
            frequencies[same.argmax()] -= 1
        if frequencies.any():
            with suppress(InputError):
                shorter = replace(self.problem.data, rows=replace(rows, frequencies=frequencies))
                problem = prepare(self.problem.model, shorter)
                exercise = replace(self, problem=problem, first_row=None)
                if exercise.mle.converged:
                    return exercise
        return None


def exercises(assignment: Assignment, observed: Dataset) -> list[Exercise]:
    """One for each model and method that the assignment asks about."""
    groups: dict[tuple[str, Method], list[Question]] = {}
    for question in assignment.questions:
        groups.setdefault((question.model.describe(), question.method), []).append(question)
    first_row = stated_first_row(assignment, observed)
    found = []
    for questions in groups.values():
        model = questions[0].model
        rows = read(model, observed)
        found.append(Exercise(assignment, tuple(questions), prepare(model, rows), first_row))
    return found
