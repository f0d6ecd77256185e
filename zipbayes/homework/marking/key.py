"""An exercise's right answers, and whether a student's agree with them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from zipbayes.arrays import Array
from zipbayes.errors import InputError
from zipbayes.homework.assignments.assignment import Statistic
from zipbayes.homework.outcomes.em import EMOutcomes
from zipbayes.homework.outcomes.exercise import Exercise
from zipbayes.homework.outcomes.outcome import Outcome
from zipbayes.homework.outcomes.posterior import PosteriorOutcomes
from zipbayes.homework.typed.numbers import Typed

STANDARD_ERRORS = 4  # a correct sampler strays further about once in 16,000 runs
ROUNDING = 1e-9  # relative; keeps a value on the edge of its tolerance inside it

Answers = Sequence[Typed | None]  # by question


class Key:
    """Its arrays are (versions, questions). A version is one right outcome in one order."""

    def __init__(self, exercise: Exercise) -> None:
        self.exercise, questions = exercise, exercise.questions
        self._outcomes = (EMOutcomes if exercise.method == "em" else PosteriorOutcomes)(exercise)
        self.right = self._outcomes.right()
        self.stated = np.array([question.tolerance or 0 for question in questions])
        self.places = np.array([question.decimals for question in questions])
        self.draws = np.array([question.effective_draws or np.inf for question in questions])

        self.values, low, high, noise = (
            exercise.asked(np.array([getattr(outcome, part) for outcome in self.right]))
            for part in ("figures", "low", "high", "noise")
        )
        for at in np.flatnonzero(~np.isfinite(self.values).any(0)):
            raise InputError(
                f"On these data {questions[at].name} has no value. `zipbayes em` shows why; use "
                "other data, or ask for something else."
            )
        self._middle = (low + high) / 2
        self._reach = (high - low) / 2 + ROUNDING * np.abs(self.values)
        sampling = STANDARD_ERRORS * noise / np.sqrt(self.draws)
        self.tolerances = np.where(self.stated, self.stated, sampling + 0.5 * 0.1**self.places)

    def mistaken(self) -> list[Outcome]:
        """Without the mistakes that make no difference to what is asked."""
        found = list(self._outcomes.mistaken())
        if (self.exercise.statistics == Statistic.SD).any():
            figures, noise = self.right[0].figures.copy(), self.right[0].noise.copy()
            noise[Statistic.SD] *= 2 * figures[Statistic.SD]
            figures[Statistic.SD] **= 2
            found.append(Outcome.of(figures, noise=noise).by("variance-for-sd"))
        right = self.exercise.asked(self.right[0].figures)
        return [o for o in found if not np.allclose(self.exercise.asked(o.figures), right, 1e-7, 0)]

    def mark(self, answers: Answers) -> tuple[Array, int]:
        """Which answers are right, by the version that the student meant, and that version."""
        typed, rounded, half_unit = np.full((3, len(answers)), np.nan)
        for at, (answer, question) in enumerate(zip(answers, self.exercise.questions, strict=True)):
            if answer:
                typed[at] = answer.value
                rounded[at] = (
                    answer.value if question.tolerance else answer.rounded(question.decimals)
                )
                half_unit[at] = answer.half_unit if answer.places > question.decimals else np.nan
        right = np.abs(rounded - self._middle) <= self._reach + self.tolerances
        # Rounding twice can cross a boundary: 2.4449 is rightly typed 2.445, which rounds to 2.45.
        right |= np.abs(typed - self._middle) <= self._reach + half_unit

        counts = np.where(np.isfinite(self.values).all(1), right.sum(1), -1)
        by_order = np.arange(len(counts)).reshape(len(self.right), -1)
        if counts.max() == np.isfinite(typed).sum() or by_order.shape[1] == 1:
            version = int(counts.argmax())
            return right[version], version
        # Each outcome is taken in the order nearest to the answers, however many that makes right.
        # The logarithm keeps one wild answer from deciding.
        distances = np.nansum(np.log1p(np.abs(typed - self.values) / self._scales), 1)
        nearest = by_order[np.arange(len(by_order)), distances[by_order].argmin(1)]
        version = int(nearest[counts[nearest].argmax()])
        return right[version], version

    @cached_property
    def _scales(self) -> Array:
        """How far off a near miss is, for each question: a standard error, where there is one."""
        exercise, table = self.exercise, self.exercise.empty_table()
        with suppress(InputError):  # a step exists even where the MLE does not
            table[:, : exercise.width] = exercise.standard_errors(exercise.mle.theta)
        return np.fmax(np.fmin.reduce(exercise.asked(table)), self.tolerances[0])
