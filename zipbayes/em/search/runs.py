"""Runs of EM on one sample: from many starts, roughly, and then the best of them exactly."""

from functools import cached_property

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.joint_limits import maximize_with_joint_limits
from zipbayes.em.newton import SETTLED, Solution, newton_ascent, pinned
from zipbayes.em.search.acceleration import accelerate
from zipbayes.em.search.optima import Optima
from zipbayes.em.search.record import Optimum
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.starts import fitted_components
from zipbayes.em.steps import step
from zipbayes.model.identification import count_excess_parameters
from zipbayes.model.information import expand
from zipbayes.model.likelihood import BLOCK_CELLS
from zipbayes.model.problem import Problem


class Runs:
    """The optima that have been reached on `sample`, and the runs that degenerated."""

    def __init__(self, problem: Problem, sample: Sample) -> None:
        self.problem, self.layout, self.sample = problem, problem.layout, sample
        self.on_all_rows = sample is problem.sample
        self.subsampled = not self.on_all_rows and not problem.compressible
        self.several_components = len(fitted_components(self.layout)) > 1
        self.guard = DegeneracyCheck(self.layout, sample, by_rows=self.subsampled)
        is_identified = not count_excess_parameters(self.layout, problem.sample)
        self.optima = Optima(self.layout, min(sample, problem.reduced, key=len), [], is_identified)
        self.degenerate: list[Array] = []
        self.degenerate_share = 0.0  # of the first starts
        self.starts = 0
        self.size = max(sample.total, SETTINGS.modest_size)
        # A subsample's best fit flatters itself by about this much log-likelihood.
        self.noise = len(self.layout) * sample.total / len(sample) if self.subsampled else 0.0
        self._units: Array | None = None

    def begin(self, starts: Array) -> None:
        """`run` the first starts, whose fate says how easily the data make a component collapse."""
        before = len(self.degenerate)
        self.run(starts)
        self.degenerate_share = (len(self.degenerate) - before) / len(starts)

    def gained_on(self, loglik: float) -> bool:
        """Whether the best optimum is above `loglik` by enough to go on."""
        return self.optima.loglik > loglik + SETTINGS.progress * self.size

    def run(self, starts: Array) -> None:
        """Run EM from each of `starts` (starts, unknowns), and record where it leads."""
        if not len(starts):
            return
        layout = self.layout
        # A start that is pinned to w = 0 probes the boundary; it is no attempt at the optimum.
        self.starts += max(int((starts[:, layout.free_weights] != 0).all(1).sum()), 1)
        size = max(1, 8 * BLOCK_CELLS // (layout.n_components * len(self.sample)))
        batches = [self.roughly(starts[at : at + size]) for at in range(0, len(starts), size)]
        theta, logliks = (np.concatenate(part) for part in zip(*batches, strict=True))
        alive = np.isfinite(logliks)
        self.degenerate += list(theta[~alive])
        if alive.any():
            self._finish_best(theta[alive], logliks[alive])

    def run_exactly(self, start: Array) -> Optimum | None:
        """One run, by Newton's method alone, from a start that is close to its optimum."""
        self.starts += 1
        return self.record(self.exactly(start), runs=1)

    def roughly(self, starts: Array, cycles: int | None = None) -> tuple[Array, Array]:
        """Where accelerated EM takes the starts, and the log-likelihoods there."""
        layout = self.layout
        if self._units is None:
            held = layout.held | pinned(layout, starts[0])
            near = expand(layout, starts[0], self.optima.sample, held)
            self._units = np.abs(near.directions).max(1, initial=0)
        return accelerate(
            layout,
            starts,
            self.sample,
            units=self._units,
            collapsed=self.guard.collapsed,
            cycles=cycles or self._cycles,
            tolerance=SETTINGS.rough_gain * self.size,
            leader=self.optima.loglik,
        )

    def exactly(self, theta: Array, settled: float = SETTLED, least: float = 0) -> Solution:
        """The optimum that Newton's method reaches, in directions with `least` information."""
        layout, sample = self.layout, self.sample
        solution = maximize_with_joint_limits(
            layout,
            theta,
            sample,
            layout.held,
            collapsed=self.guard.collapsed,
            settled=settled,
            least_information=least,
        )
        # Only the M-step can reach or leave an infinite edge.
        if np.isposinf(layout.nearest_edges(theta)).any():
            after, _ = step(layout, solution.theta, sample)
            if (np.isinf(after) != np.isinf(solution.theta)).any():
                solution = newton_ascent(layout, after, sample, settled=settled)
        return solution

    def record(self, solution: Solution, runs: int) -> Optimum | None:
        """Add an optimum that so many runs reached, unless it is degenerate."""
        if not np.isfinite(solution.loglik) or self.guard.spurious(solution.theta).any():
            self.degenerate += [solution.theta] * max(runs, 1)
            return None
        return self.optima.add(Optimum(solution, self.optima.densities(solution.theta), runs))

    @cached_property
    def _cycles(self) -> int:
        if self.layout.regressions and not self.several_components:
            return SETTINGS.regression_cycles
        return SETTINGS.cycles_per_component * self.layout.n_components

    def _finish_best(self, theta: Array, logliks: Array) -> None:
        """Take the best distinct runs to their optima. A run that is close to one joins it."""
        densities, edges = self.optima.densities(theta), self.layout.on_edge(theta)
        waiting = np.ones(len(theta), bool)

        def claim(near: Array, eligible: Array) -> int:
            close = self.optima.distance(densities, near) < SETTINGS.same_run * self.size
            same = waiting & eligible & close
            waiting[same] = False
            return int(same.sum())

        def claim_for(optimum: Optimum) -> None:
            below = logliks <= optimum.solution.loglik + SETTINGS.tied
            optimum.runs += claim(optimum.densities, below)

        for optimum in self.optima.found:
            claim_for(optimum)
        cost = len(self.sample) * len(self.layout) ** 2
        allowed = np.clip(SETTINGS.newton_operations // cost, 1, SETTINGS.finished_runs)
        if self.sample.total > SETTINGS.long_ridges:
            allowed = min(allowed, SETTINGS.carried)
        within = SETTINGS.rival + self.noise + self.size / SETTINGS.modest_size
        for run in np.argsort(-logliks):
            behind = self.optima.loglik - logliks[run]
            if behind > within or (allowed <= 0 and behind > 0):
                break
            if not waiting[run]:
                continue
            runs = claim(densities[run], (edges == edges[run]).all(1))
            if found := self.record(self.exactly(theta[run]), runs):
                same_edges = (edges == self.layout.on_edge(found.solution.theta)).all(1)
                found.runs += claim(found.densities, same_edges)
                allowed -= 1
