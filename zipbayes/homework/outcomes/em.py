"""What EM gives on an exercise, done rightly and with each known mistake."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.em import textbook
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.newton import newton_ascent
from zipbayes.em.steps import from_memberships
from zipbayes.errors import InputError
from zipbayes.homework.assignments.assignment import CRITERIA, Statistic
from zipbayes.homework.outcomes.exercise import Exercise
from zipbayes.homework.outcomes.faults import Fault, faults
from zipbayes.homework.outcomes.outcome import Outcome
from zipbayes.homework.outcomes.stops import PATIENCE, possible_stops, stretches
from zipbayes.model.likelihood import loglik

EXTRA_STEPS = 5  # tried past the number that an assignment asks for
UNCHANGED = 1e-8  # the relative move below which a mistaken run has settled


class EMOutcomes:
    def __init__(self, exercise: Exercise) -> None:
        self.exercise, self.layout, self.sample = exercise, exercise.layout, exercise.sample
        self.rule, self.counts_steps = exercise.assignment.rule, exercise.assignment.counts_steps

    def right(self) -> list[Outcome]:
        """The MLE, and anything from where a right run stops to where it is heading."""
        exercise = self.exercise
        if self.counts_steps:
            return self._from_the_start()
        found = [*self._from_the_start(), *self._with_reported_intervals()]
        if not exercise.given_start:
            thetas, logliks = possible_stops(exercise.mle, self.sample, self.rule)
            stops = np.array(list(map(exercise.figures, thetas, logliks)))
            for ends in stretches(stops):  # with the MLE as the value to show
                found.append(replace(Outcome.of(*ends), figures=found[0].figures))
        return found

    def mistaken(self) -> Iterator[Outcome]:
        exercise = self.exercise
        if shorter := exercise.without_first_row:
            with suppress(InputError):
                yield from [o.by("header-row") for o in EMOutcomes(shorter)._from_the_start()]
        if self.layout.n_components > 1:  # one component is fitted without iterating
            yield from self._wrong_stops()
        yield from without_em(exercise)
        for fault in faults(self.layout, exercise.start, self.sample):
            yield from self._faulty_run(fault, exercise.start)
            if fault.code == "missing-jacobian" and not self.counts_steps:
                # This one has optima of its own, and a better start may reach another.
                yield from self._faulty_run(fault, exercise.mle.theta)
        if any(question.quantity in CRITERIA for question in exercise.questions):
            yield from self._wrong_criteria()

    @cached_property
    def _run(self) -> tuple[list[textbook.Step], Array]:
        return textbook.run(self.layout, self.exercise.start, self.sample, self.rule)

    def _from_the_start(self) -> list[Outcome]:
        exercise, (trace, theta) = self.exercise, self._run
        failed = not math.isfinite(trace[-1].loglik)
        if self.counts_steps:
            if failed:
                raise InputError(
                    f"From the assignment's start, a component collapses by step {len(trace)} on "
                    "these data. Use other data, or another start."
                )
            return [Outcome.of(exercise.figures(theta, trace[-1].loglik))]
        collapsed = DegeneracyCheck(self.layout, self.sample).collapsed
        if failed or collapsed(theta):
            return [at_mle(exercise)]
        stopped = exercise.figures(theta, trace[-1].loglik)
        optimum = newton_ascent(self.layout, theta, self.sample, collapsed=collapsed)
        limit = exercise.figures(optimum.theta, optimum.loglik) if optimum.converged else stopped
        return [at_mle(exercise), Outcome.of(limit, stopped)]

    def _with_reported_intervals(self) -> Iterator[Outcome]:
        """`zipbayes em` keeps an interval inside the parameter's range, which is right too."""
        exercise = self.exercise
        if exercise.asks_uncertainty:
            table = at_mle(exercise).figures
            for name, estimate in exercise.mle.parameters.items():
                table[Statistic.LOWER :, self.layout.names.index(name)] = (
                    estimate.lower,
                    estimate.upper,
                )
            for at, ((_, order), function) in enumerate(exercise.expressions.items()):
                if order == 0:
                    (estimate,) = exercise.mle.with_quantities(
                        function.definitions
                    ).quantities.values()
                    table[Statistic.LOWER :, len(self.layout) + at] = estimate.lower, estimate.upper
            yield Outcome.of(table)

    def _wrong_stops(self) -> Iterator[Outcome]:
        exercise, last = self.exercise, len(self._run[0])
        # A step's number says nothing to a student who chose another start.
        numbered = bool(exercise.given_start) or self.counts_steps
        if numbered:
            yield Outcome.of(exercise.figures(exercise.start)).by("early-stop", "the start")
        tried = min(last + EXTRA_STEPS if self.counts_steps else last, PATIENCE)
        updates = islice(textbook.iterate(self.layout, exercise.start, self.sample), tried)
        for number, update in enumerate(updates, 1):
            if number != last:
                outcome = Outcome.of(exercise.figures(update.theta, update.loglik))
                code = "early-stop" if number < last else "extra-steps"
                yield outcome.by(code, f"step {number}" if numbered else "")
        if self.counts_steps:
            with suppress(InputError):  # a step exists even where the MLE does not
                yield at_mle(exercise).by("extra-steps", "convergence")

    def _faulty_run(self, fault: Fault, start: Array) -> Iterator[Outcome]:
        """Nothing, if the run breaks down: a student would have noticed that."""
        updates = fault.iterate(self.layout, start, self.sample)
        ends = (
            list(islice(updates, self.rule.steps))[-1:]
            if self.counts_steps
            else self._ends(updates)
        )
        if ends and all(np.isfinite(end.theta).all() for end in ends):
            figures = [self.exercise.figures(end.theta, end.loglik) for end in ends]
            if not self.exercise.given_start:
                # Other starts stop on either side of the limit, and up to about twice as far.
                limit, short = figures[0], figures[-1] - figures[0]
                figures += [limit - 2 * short, limit + 2 * short]
            yield Outcome.of(*figures).by(fault.code, fault.detail)

    @quietly
    def _ends(self, updates: Iterator[textbook.Update]) -> list[textbook.Update]:
        """Where a run settles and where the rule stops it, if either happens."""
        stopped: list[textbook.Update] = []
        for before, now in islice(pairwise(updates), PATIENCE):
            if not stopped and self.rule.met([before, now]):
                stopped = [now]
            if not (np.abs(now.theta - before.theta) > UNCHANGED * np.abs(now.theta) + 1e-14).any():
                return [now, *stopped]
        return stopped

    def _wrong_criteria(self) -> Iterator[Outcome]:
        exercise, (trace, theta) = self.exercise, self._run
        ends: list[tuple[Array, float | Array, float | Array]]
        ends = [(theta, trace[-1].q, trace[-1].loglik)]
        if not self.counts_steps:
            ends.append(next(textbook.iterate(self.layout, exercise.mle.theta, self.sample)))
        for theta, q, final in ends:
            yield Outcome.of(exercise.figures(theta, q)).by("q-for-loglik")
            for miscount in range(-self.layout.n_params, self.layout.n_components + 1):
                if miscount:
                    detail = f"{abs(miscount)} too {'many' if miscount > 0 else 'few'}"
                    figures = exercise.figures(theta, final, miscount)
                    yield Outcome.of(figures).by("parameter-count", detail)


def at_mle(exercise: Exercise) -> Outcome:
    return Outcome.of(exercise.figures(exercise.mle.theta, exercise.mle.loglik))


def without_em(exercise: Exercise) -> Iterator[Outcome]:
    """Every zero is given to the point mass, and every other row to the one other component."""
    layout, sample = exercise.layout, exercise.sample
    if layout.atom is not None and layout.n_components == 2:
        on_atom = np.arange(2)[:, None] == layout.atom
        theta = from_memberships(layout, (on_atom == (sample.values == 0)).astype(float), sample)
        yield Outcome.of(exercise.figures(theta, loglik(layout, theta, sample))).by("no-em")
