"""What the degenerate fits that a search set aside say about the data."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample, mean_and_sd
from zipbayes.display import counted
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.diagnostics.advice import (
    HEAP,
    heap_of_zeros,
    neighbours,
    simplification,
    with_point_mass,
)
from zipbayes.em.search import SearchRecord
from zipbayes.errors import InputError
from zipbayes.findings import Finding
from zipbayes.model.likelihood import component_moments, evaluate
from zipbayes.model.problem import Problem

OFTEN = 0.2  # the share of starts whose collapse says something about the data
HIGHER = 2  # in log-likelihood; a narrow fit that gains less is no rival
FAR_OUT = 6  # sds of the other rows, from which a value is an outlier
FEW_VALUES = 20  # distinct ones, among which a heap cannot be told from rounding
MOST_RUNS = 30  # of those set aside, enough to show where they collapse


def collapses(search: SearchRecord, loglik: float) -> Iterator[Finding]:
    """`loglik` is that of the reported fit."""
    problem = search.problem
    if not DegeneracyCheck(problem.layout, problem.reduced).own_spreads:
        return
    heaps = list(_heap(problem))
    if search.degenerate_share >= OFTEN and not heaps:
        heaps = [(point, ties) for point, ties in _sites(search) if ties > 1]
    for point, ties in heaps[:1]:
        yield Finding(
            "degenerate",
            f"A component can collapse onto the {ties:,.0f} tied values at "
            f"{_locate(problem, point)}, where the likelihood is unbounded. This is the best fit "
            f"without a collapse. {_about_ties(problem, point)}",
        )
    if not heaps:
        yield from _narrow_optimum(search, loglik)


def _narrow_optimum(search: SearchRecord, loglik: float) -> Iterator[Finding]:
    problem, sample = search.problem, search.problem.sample
    higher = [run for run in search.set_aside if loglik + HIGHER < run.loglik < np.inf]
    for run in sorted(higher, key=lambda run: -run.loglik)[:MOST_RUNS]:
        own = evaluate(problem.layout, run.theta, sample)[0][run.components.argmax()]
        size = float(own @ sample.frequencies)
        if size > len(sample.matrix) + 1.5:  # any data have a close pair, or a nearly flat triple
            yield Finding(
                "degenerate",
                f"An optimum {run.loglik - loglik:.1f} higher in log-likelihood was set aside. It "
                f"has a narrow component on about {counted(size, 'observation')}, such as "
                f"{_locate(problem, sample.matrix[:, own.argmax()])}, and so few can lie that "
                "close by chance. If they are a real group, more data would show it.",
            )
            return


def blames_data(search: SearchRecord) -> bool:
    """Whether a heap, a wild value or an exact line explains why every start degenerated."""
    problem, sample = search.problem, search.problem.sample
    if any(True for _ in _heap(problem)) or heap_of_zeros(problem):
        return True
    for point, ties in _sites(search):
        return _is_far_out(sample, point) or (ties >= 3 and len(sample) < FEW_VALUES)
    return problem.layout.conditional and all(run.loglik == np.inf for run in search.set_aside)


def refusal(search: SearchRecord) -> InputError:
    """The error for when every start degenerates."""
    problem = search.problem
    remedy = f"Try {simplification(problem)}, or a known spread."
    if problem.model.k > 1:
        remedy = f"Try {simplification(problem)}, or a shared or known spread."
    if heap_of_zeros(problem):
        remedy = f"For a heap of zeros, try {with_point_mass(problem.model)}."
    for point, ties in _sites(search):
        where = _locate(problem, point)
        if ties < 3 and _is_far_out(problem.sample, point):
            return InputError(
                f"The outlier {where} takes a component for itself, which collapses onto it. "
                "Check that value, or use a shared or known spread."
            )
        values = f"the {counted(ties, 'tied value')} at" if ties > 1 else "the values near"
        return InputError(
            f"Every fit is degenerate: a component collapses onto {values} {where}, one of "
            f"{counted(len(problem.sample), 'distinct value')}. {remedy}"
        )
    if search.set_aside and problem.layout.regressions:
        return InputError(
            f"Every fit is degenerate: a component's line passes exactly through its rows. {remedy}"
        )
    return InputError(
        f"No start gave a fit that is possible for these data. Check any fixed values. {remedy}"
    )


def _about_ties(problem: Problem, point: Array) -> str:
    if not point.any() and heap_of_zeros(problem):
        return f"To give the zeros a point mass of their own, try {with_point_mass(problem.model)}."
    return "If the ties are a code or a limit of the instrument, remove them."


def _heap(problem: Problem) -> Iterator[tuple[Array, float]]:
    """The commonest value, if it has more ties than the rounding of its neighbours explains."""
    if problem.sample.values.ndim > 1 or len(column := problem.data.marginal) < FEW_VALUES:
        return
    ties = column.frequencies
    if problem.layout.atom is not None:
        ties = np.where(column.values == 0, 0, ties)
    row = int(ties.argmax())
    beside = neighbours(ties, row).mean()
    rate = 2 * max(beside - 1, 0) + 0.1  # of ties at a value: twice the neighbours', to be safe
    by_chance = len(column) * pdtrc(ties[row] - 1, rate) / pdtrc(0, rate)
    if by_chance < 0.01 and ties[row] > HEAP * beside:
        yield column.matrix[:, row], float(ties[row])


def _sites(search: SearchRecord) -> Iterator[tuple[Array, float]]:
    """The values that components collapsed onto, commonest first, with their frequencies."""
    layout, sample = search.problem.layout, search.problem.sample
    if layout.conditional:  # a line has no one place
        return
    sites: Counter[int] = Counter()
    for run in sorted(search.set_aside, key=lambda run: -run.loglik)[:MOST_RUNS]:
        means = component_moments(layout, run.theta, sample)[0][run.components, 0]
        sites.update(_nearest(sample.matrix, mean) for mean in means if np.isfinite(mean).all())
    for row, _ in sites.most_common(3):
        yield sample.matrix[:, row], float(sample.frequencies[row])


def _nearest(matrix: Array, point: Array) -> int:
    ranges = np.ptp(matrix, 1)[:, None] + 1e-300
    return int((np.abs(matrix - point[:, None]) / ranges).sum(0).argmin())


def _is_far_out(sample: Sample, point: Array) -> bool:
    rest = sample.take((sample.matrix != point[:, None]).any(0))
    if len(rest) < 3:
        return False
    mean, sd = mean_and_sd(rest.matrix, rest.frequencies)
    return bool((np.abs(point - mean) > FAR_OUT * sd).any())


def _locate(problem: Problem, point: Array) -> str:
    return problem.data.locate((problem.data.rows.matrix == point[:, None]).all(0))
