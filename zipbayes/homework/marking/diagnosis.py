"""Which mistakes reproduce a student's wrong answers, at the precision typed."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from zipbayes.arrays import Array
from zipbayes.display import listing
from zipbayes.homework.marking.key import STANDARD_ERRORS, Answers, Key
from zipbayes.homework.outcomes.outcome import Outcome
from zipbayes.mistakes.causes import TEXTS, Cause, causes
from zipbayes.mistakes.slips import slips

CONVERGENCE = 1e-6  # relative; digits past this differ between any two programs
OVERSHOOT = 1e-3  # relative; a run from another start may stop on the limit's other side
# Like a slip, these can be made in one answer alone. A bug in the algorithm changes them all.
PIECEMEAL = ("no-em", "mle-for-posterior")
Story = tuple[tuple[str, str], ...]  # the mistakes made together, each as (code, detail)


@dataclass
class Diagnosis:
    causes: list[Cause] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


class Suspects:
    """A suspect is one outcome, with one set of slips on top, in one order of the components.

    `low` and `high`, (suspects, questions), bound the answers that each would give.
    """

    def __init__(self, key: Key) -> None:
        self.key, self.exercise = key, key.exercise
        outcomes, possible = [*key.right, *key.mistaken()], slips(self.exercise.layout)
        self.n_orders, self.n_slip_sets = len(self.exercise.quantities), 2 ** len(possible)
        self.stories: list[Story] = []
        unslipped, ends, piecemeal = self._bounds(outcomes), [], []
        for chosen in (
            c for size in range(len(possible) + 1) for c in combinations(possible, size)
        ):
            bounds = unslipped
            for slip in chosen:
                bounds = self.exercise.slipped(slip, bounds)
            ends.append([self.exercise.asked(end) for end in bounds])
            for outcome in outcomes:
                own = [(outcome.code, outcome.detail)] if outcome.code else []
                self.stories += [(*own, *((slip.code, "") for slip in chosen))] * self.n_orders
                piecemeal += [outcome.code in (None, *PIECEMEAL)] * self.n_orders
        self.low, self.high = np.sort(np.concatenate(ends, 1), 0)
        self.sizes = np.array([len(story) for story in self.stories])
        self.piecemeal = np.array(piecemeal)

    def _bounds(self, outcomes: list[Outcome]) -> Array:
        """(2, outcomes, statistics, quantities)"""
        low, high, noise = np.array([(o.low, o.high, o.noise) for o in outcomes]).swapaxes(0, 1)
        draws = np.full(low.shape[-1], np.inf)
        for quantities in self.exercise.quantities:
            np.minimum.at(draws, quantities, self.key.draws)
        margin = np.minimum(high - low, OVERSHOOT * np.abs(low)) + CONVERGENCE * np.abs(low)
        margin[: len(self.key.right)] = 0  # as in marking, so that no slip excuses a near miss
        margin += STANDARD_ERRORS * noise / np.sqrt(draws) + CONVERGENCE * np.abs(low)
        return np.array([low - margin, high + margin])

    def diagnose(self, answers: Answers, right: Array, version: int) -> Diagnosis:
        """`right` and `version` are as `Key.mark` gave them."""
        values = np.array([answer.value if answer else np.nan for answer in answers])
        halves = np.array([answer.half_unit if answer else np.nan for answer in answers])
        given = ~np.isnan(values)
        wrong, fits = given & ~right, self._fits(values, halves)
        in_order = np.arange(len(fits)) % self.n_orders == version % self.n_orders
        found = Diagnosis()

        coarse = wrong & (halves > 0.1**self.key.places) & fits[in_order & (self.sizes == 0)].any(0)
        if (rest := wrong & ~coarse).any():
            suspects = self._simplest(np.all(fits[:, given], axis=1))
            stories = [self.stories[at] for at in suspects]
            if self._truncated(values, halves, given):
                stories = [*(story for story in stories if len(story) == 1), (("truncated", ""),)]
            if stories:
                self._tell(found, stories, rest)
                if self._separable(stories, suspects, given):
                    found.advice.append("Give more decimals to tell these causes apart.")
            elif not self._one_by_one(found, fits & (in_order & self.piecemeal)[:, None], rest):
                advice = (
                    f"No known mistake gives your {listing(self._names(wrong))}. "
                    "Check the data that you read, and then each step in turn."
                )
                return Diagnosis(advice=[advice])
        if coarse.any():
            self._tell(found, [(("too-few-decimals", ""),)], coarse)
        return found

    def _fits(self, values: Array, halves: Array) -> Array:
        """(suspects, questions)"""
        width = np.maximum(halves, self.key.stated)
        return (self.low <= values + width) & (values - width <= self.high)

    def _simplest(self, fitting: Array) -> Array:
        """The fitting suspects with the fewest mistakes, and no slip that is not needed."""
        by_slips = fitting.reshape(self.n_slip_sets, -1)
        needed = np.vstack([by_slips[0], by_slips[1:] & ~by_slips[0]]).ravel()
        found = np.flatnonzero(needed & (self.sizes > 0))
        return found[self.sizes[found] == self.sizes[found].min(initial=self.sizes.max())]

    def _truncated(self, values: Array, halves: Array, given: Array) -> bool:
        if self.exercise.method == "posterior" or self.key.stated.any():
            return False  # a sampler's noise, or a tolerance, hides the last digit
        fits = self._fits(values + np.copysign(halves, values), halves)
        return bool(fits[self.sizes == 0][:, given].all(1).any())

    def _separable(self, stories: list[Story], suspects: Array, given: Array) -> bool:
        kinds = {tuple(code for code, _ in story) for story in stories}
        if len(kinds) < 2:
            return False
        apart = self.low[suspects].max(0) > self.high[suspects].min(0)
        return ("truncated",) in kinds or bool(apart[given].any())

    def _one_by_one(self, found: Diagnosis, fits: Array, wrong: Array) -> bool:
        """Whether each answer has a slip of its own. If one has none, the others are chance."""
        suspects = {at: self._simplest(fits[:, at]) for at in np.flatnonzero(wrong)}
        for at, own in suspects.items():
            self._tell(found, [self.stories[i] for i in own], np.arange(len(wrong)) == at)
        return all(len(own) for own in suspects.values())

    def _tell(self, found: Diagnosis, stories: list[Story], subjects: Array) -> None:
        mistakes = [mistake for story in stories for mistake in story]
        stopping = self.exercise.assignment.stopping()
        found.causes += causes(TEXTS, mistakes, self._names(subjects), stopping)

    def _names(self, which: Array) -> list[str]:
        return [q.name for q, chosen in zip(self.exercise.questions, which, strict=True) if chosen]
