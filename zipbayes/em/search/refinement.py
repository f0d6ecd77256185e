"""From one sample to a finer one: when to go on, which rows to take, and which optima."""

from dataclasses import replace

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.newton import Solution
from zipbayes.em.search.runs import Runs
from zipbayes.em.search.settings import SETTINGS
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import evaluate, loglik
from zipbayes.reduction.policy import finer


def is_convincing(runs: Runs) -> bool:
    """Whether a reduced sample shows each component and coefficient of its best fit well."""
    if not runs.optima.found:
        return False
    if not runs.subsampled:
        return runs.degenerate_share <= SETTINGS.often_degenerate
    layout, solution = runs.layout, runs.optima.found[0].solution
    if not solution.converged:
        return False
    if layout.regressions:
        weakest = np.linalg.eigvalsh(solution.near.information).min(initial=1)
        if weakest * len(runs.sample) < SETTINGS.informative:
            return False
        if not runs.several_components:
            return True
    return not has_weak_component(layout, solution.theta, runs.sample)


def has_weak_component(layout: Layout, theta: Array, reduced: Sample) -> bool:
    """Whether one has few rows of a reduced sample, or shares most of them, as a spare one does."""
    memberships = evaluate(layout, theta, reduced)[0]
    rows = memberships.sum(1)
    few = rows < max(
        SETTINGS.rows_per_unknown * len(layout) / layout.n_components, SETTINGS.few_rows
    )
    return bool((few | (np.square(memberships).sum(1) < SETTINGS.distinct * rows)).any())


def next_sample(runs: Runs) -> Sample:
    """Finer bins, or a larger subsample that is rich in small components and unlikely rows."""
    problem, interest = runs.problem, None
    sample = problem.sample
    if runs.subsampled and runs.optima.found and runs.several_components:
        memberships, densities = evaluate(runs.layout, runs.optima.found[0].solution.theta, sample)
        rarity = (1 / np.maximum(memberships @ sample.frequencies, 1)) @ memberships
        surprise = 1 / (SETTINGS.unlikely_rows + densities.argsort().argsort())
        interest = rarity / (rarity @ sample.frequencies)
        interest += surprise / (surprise @ sample.frequencies)
    return finer(sample, problem.compressible, runs.sample, interest)


@progress.stage("Finishing on all the rows")
def on_all_rows(source: Runs) -> Runs:
    """The best optima of `source` on all the rows."""
    if source.on_all_rows:
        return source
    problem = source.problem
    if problem.compressible and len(fine := next_sample(source)) < len(problem.sample):
        # A flat ridge takes hundreds of steps, which fine bins make cheap.
        coarse, source = source, Runs(problem, fine)
        carry(coarse, source)
    final = Runs(problem, problem.sample)
    carry(source, final)
    return final


def carry(source: Runs, target: Runs) -> None:
    """Take the most promising optima of one sample to those of another."""
    layout, candidates = source.layout, source.optima.found[: SETTINGS.finished_runs]
    target.starts += source.starts
    logliks = np.array([candidate.solution.loglik for candidate in candidates])
    if source.subsampled and len(candidates) > 1:
        logliks = loglik(layout, np.array([c.solution.theta for c in candidates]), target.sample)
    # A subsample's fits fall short by a χ² amount; two of them, by amounts about this close.
    margin = SETTINGS.rival + 2 * source.noise / np.sqrt(len(layout))
    real: list[float] = []
    for place in np.argsort(-logliks):
        # The source's best may be its own artefact, so only a real fit sets the bar.
        if len(real) == SETTINGS.carried or (real and logliks[place] < max(real) - margin):
            break
        solution = _continued(candidates[place].solution, source, target)
        if target.record(solution, candidates[place].runs):
            real.append(min(logliks[place], solution.loglik))


def _continued(solution: Solution, source: Runs, target: Runs) -> Solution:
    """The optimum on the target's sample, in as few passes over it as will do."""
    layout, theta = source.layout, solution.theta
    if layout.regressions:
        return target.exactly(theta, SETTINGS.runaway_gain)
    if source.subsampled:  # EM's steps are far cheaper than Newton's
        theta = target.roughly(theta[None], SETTINGS.carry_cycles)[0][0]
        return target.exactly(theta, SETTINGS.carried_gain)
    if len(target.sample) < SETTINGS.cheap_rows or not solution.converged:
        return target.exactly(theta)
    # Fine bins have the optimum already: a rival needs only its log-likelihood, and a ridge is
    # not worth walking again.
    if target.optima.found:
        exact = float(loglik(layout, theta, target.sample))
        if exact < target.optima.loglik:
            return replace(solution, near=replace(solution.near, loglik=exact))
    return target.exactly(theta, SETTINGS.carried_gain, SETTINGS.ridge_information)
