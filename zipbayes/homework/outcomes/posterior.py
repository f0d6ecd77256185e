"""An exercise's posterior, rightly and with each known mistake.

A conjugate ZIP is exact. Anything else is sampled once, and the mistakes reweight those draws.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import betainc, gammainc, softmax

from zipbayes.arrays import Array, quietly
from zipbayes.auditing.reference import exact_draws, precise_posterior
from zipbayes.bayes.diagnostics.summaries import summarize
from zipbayes.bayes.exact import ExactZIP, exact_zip
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors
from zipbayes.bayes.priors.terms import Weights
from zipbayes.data.sample import Sample
from zipbayes.em.textbook import Joint
from zipbayes.errors import InputError
from zipbayes.homework.assignments.assignment import Statistic
from zipbayes.homework.outcomes.em import at_mle, without_em
from zipbayes.homework.outcomes.exercise import Exercise
from zipbayes.homework.outcomes.outcome import Outcome
from zipbayes.mistakes.joints import needs_jacobian, without_jacobian
from zipbayes.mistakes.slips import slips
from zipbayes.mistakes.wrong_priors import wrong_priors
from zipbayes.model.likelihood import batches, log_joint, normalize

OVERSAMPLING = 8  # effective draws for the key, for each of a student's
SHARPER = 2  # the key's error must be this many times below a student's: 1/8 of the tolerance
R_HAT = 1.02  # above which the key's chains disagree
LEAST_EFFECTIVE = 200  # draws after reweighting, below which a mistake's figures are not known
BISECTIONS = 30  # find an exact quantile to 1e-7 sd or better


class PosteriorOutcomes:
    def __init__(self, exercise: Exercise) -> None:
        self.exercise, self.layout = exercise, exercise.layout
        self.stated = stated_priors(self.layout, exercise.assignment.priors)
        self.priors = complete_priors(exercise.problem, exercise.mle.theta, self.stated)
        self.exact = exact_zip(self.priors, exercise.sample)
        self.tail = (1 - exercise.assignment.level) / 2

    def right(self) -> list[Outcome]:
        return [self._of_exact(self.exact) if self.exact else self._of_draws(self.values)]

    def mistaken(self) -> Iterator[Outcome]:
        yield at_mle(self.exercise).by("mle-for-posterior")
        yield from without_em(self.exercise)
        yield from self._exact_mistakes(self.exact) if self.exact else self._sampled_mistakes()

    @cached_property
    def draws(self) -> Array:
        """(draws, unknowns)"""
        exercise = self.exercise
        if self.exact:
            return exact_draws(self.exact, self.layout, 0)
        effective = OVERSAMPLING * max(q.effective_draws or 0 for q in exercise.questions)
        posterior = precise_posterior(exercise.mle, self.priors, self.stated, effective, 0)
        values = exercise.values(posterior.flat)[:, exercise.quantities[0]]
        summaries = summarize(values.reshape(*posterior.draws.shape[:2], -1), 0.95)
        for question, summary, varies in zip(
            exercise.questions, summaries, np.ptp(values, axis=0) != 0, strict=True
        ):
            of_mean = question.statistic is Statistic.ESTIMATE
            worth = (
                np.divide(summary.sd, summary.mcse_mean) ** 2
                if of_mean and varies
                else summary.ess_tail
            )
            needed = SHARPER**2 * (question.effective_draws or 1)
            if varies and not (worth >= needed and summary.r_hat < R_HAT):
                raise InputError(
                    f"On these data {question.name} cannot be computed precisely enough to "
                    "mark answers. `zipbayes compare` shows why; use other data, firmer "
                    "priors or fewer effective_draws."
                )
        return posterior.flat

    @cached_property
    def values(self) -> Array:
        """Of the parameters and the expressions, at each of the `draws`."""
        return self.exercise.values(self.draws)

    def _exact_mistakes(self, exact: ExactZIP) -> Iterator[Outcome]:
        sample, shorter = self.exercise.sample, self.exercise.without_first_row
        if shorter and (other := exact_zip(self.priors, shorter.sample)):
            yield self._of_exact(other).by("header-row")
        for code, detail, priors in wrong_priors(self.priors):
            if other := exact_zip(priors, sample):
                yield self._of_exact(other).by(code, detail)
        # Given the rate as its scale, the gamma draws a λ so large that every zero is structural.
        weights = self.priors.terms[0]
        assert isinstance(weights, Weights) and weights.concentrations
        zeros = sample.frequencies[sample.values == 0].sum()
        rest = weights.concentrations[0] + zeros - exact.a[:1]
        a, b, rate = exact.a[:1] + rest, exact.b[:1] - rest, exact.rate[:1] - rest
        runaway = ExactZIP(np.ones(1), a, b, exact.shape, 1 / rate)
        yield self._of_exact(runaway).by("rate-for-scale", "in the draw of lambda")

    def _sampled_mistakes(self) -> Iterator[Outcome]:
        for slip in slips(self.layout):  # the mean of a function is not the function of the mean
            yield self._of_draws(slip.made(self.values)).by(slip.code)
        for code, detail, log_ratios in self._reweightings():
            importance = softmax(np.nan_to_num(log_ratios, nan=-np.inf))
            if 1 / (importance @ importance) >= LEAST_EFFECTIVE:
                yield self._of_draws(self.values, importance).by(code, detail)

    def _reweightings(self) -> Iterator[tuple[str, str, Array]]:
        exercise, stated = self.exercise, self.priors.log_density(self.draws)
        if shorter := exercise.without_first_row:
            rows = exercise.problem.data.rows
            lost = rows.frequencies - shorter.problem.data.rows.frequencies
            if lost.any():
                yield "header-row", "", -self._loglik(rows.take(lost > 0, lost[lost > 0]))
        for code, detail, priors in wrong_priors(self.priors):
            yield code, detail, priors.log_density(self.draws) - stated
        if needs_jacobian(self.layout, exercise.problem.reduced):
            reduced = exercise.problem.reduced
            change = self._loglik(reduced, without_jacobian) - self._loglik(reduced)
            yield "missing-jacobian", "", change

    def _loglik(self, sample: Sample, joint: Joint = log_joint) -> Array:
        parts = batches(self.draws, self.layout.n_components * len(sample))
        return np.concatenate(
            [normalize(joint(self.layout, part, sample))[1] @ sample.frequencies for part in parts]
        )

    def _zip_values(self, w: Array | float, other_w: Array | float, rate: Array | float) -> Array:
        """In the order of a ZIP's parameters, along the first axis."""
        values = np.array([rate] * len(self.layout))
        values[self.layout.weight_indices] = w, other_w
        return values

    def _of_exact(self, exact: ExactZIP) -> Outcome:
        """An expression has no closed form, so it is summarized over independent draws."""
        statistics = np.array(self._exact_statistics(exact))
        if self.exercise.expressions:
            values = self.exercise.values(exact_draws(exact, self.layout, 0))
            sampled = self._statistics(values[:, len(self.layout) :])
            statistics = np.hstack([statistics, sampled])
        return self._outcome(statistics)

    def _exact_statistics(self, exact: ExactZIP) -> list[Array]:
        (w, w_sd), (rate, rate_sd) = exact.moments().values()
        means, sds = self._zip_values(w, 1 - w, rate), self._zip_values(w_sd, w_sd, rate_sd)
        if not self.exercise.asks_uncertainty:
            return [means, sds]
        tails = np.array([self.tail, 1 - self.tail])
        reach = sds / math.sqrt(self.tail)  # by Chebyshev's inequality
        low, high = np.maximum(means - reach, 0), means + reach
        low, high = np.outer(low, [1, 1]), np.outer(high, [1, 1])
        first, second = self.layout.weight_indices
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            x = middle[..., None]
            cdf = gammainc(exact.shape, x * exact.rate)
            cdf[first] = betainc(exact.a, exact.b, np.minimum(x[first], 1))
            cdf[second] = betainc(exact.b, exact.a, np.minimum(x[second], 1))
            below = cdf @ exact.chances < tails
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return [means, sds, *low.T]

    def _of_draws(self, values: Array, importance: Array | None = None) -> Outcome:
        return self._outcome(self._statistics(values, importance))

    def _statistics(self, draws: Array, importance: Array | None = None) -> Array:
        means = np.average(draws, 0, importance)
        sds = np.sqrt(np.average((draws - means) ** 2, 0, importance))
        if not self.exercise.asks_uncertainty:
            return np.array([means, sds])
        tails = [self.tail, 1 - self.tail]
        ends = np.quantile(draws, tails, 0, weights=importance, method="inverted_cdf")
        return np.array([means, sds, *ends])

    def _outcome(self, statistics: Array) -> Outcome:
        table, size = self.exercise.empty_table(), self.exercise.width
        table[: len(statistics), :size] = statistics
        return Outcome.of(table, noise=table[Statistic.SD] * self._relative_noise)

    @cached_property
    @quietly
    def _relative_noise(self) -> Array:
        """Each figure's Monte Carlo error from one draw, in posterior sds: 1 for a mean."""
        table, size = np.ones_like(self.exercise.empty_table()), self.exercise.width
        if self.exercise.asks_uncertainty:
            z = (self.values - self.values.mean(0)) / self.values.std(0)
            table[Statistic.SD, :size] = (z**2).std(0) / 2
            # A quantile's is √(p (1 − p)) over the density there, found from its neighbours.
            half = self.tail / 2
            for end, p in {Statistic.LOWER: self.tail, Statistic.UPPER: 1 - self.tail}.items():
                below, above = np.quantile(z, [p - half, p + half], 0)
                table[end, :size] = math.sqrt(p * (1 - p)) * (above - below) / (2 * half)
        return np.nan_to_num(table)
