"""`fit_em`: from a model and data to a maximum-likelihood fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from zipbayes import limits, progress
from zipbayes.arrays import Array
from zipbayes.em import textbook
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.diagnostics import findings
from zipbayes.em.newton import NOTICEABLE, Solution, newton_ascent, pinned
from zipbayes.em.result import MLE, Rival, ZeroInflation
from zipbayes.em.search import (
    Optimum,
    SearchRecord,
    higher_optimum,
    search,
    search_from,
    with_spare_component,
)
from zipbayes.em.starts import textbook_start
from zipbayes.em.uncertainty.clusters import check_clusters, with_clusters
from zipbayes.em.uncertainty.covariance import uncertainty
from zipbayes.em.uncertainty.intervals import REPLICATES, IntervalPlan, Intervals, estimate
from zipbayes.errors import InputError, whole_number
from zipbayes.findings import Finding
from zipbayes.model.information import expand
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem, prepare
from zipbayes.quantities import Definitions, requested

RESTARTS = 3  # from points above the optimum; each is a better optimum, so more than one is rare


@progress.stage("Fitting by EM")
def fit_em(
    model: Mixture,
    data: Any,
    *,
    freq: Any = None,
    cluster: str | None = None,
    quantities: Definitions | None = None,
    start: Mapping[str, float] | None = None,
    steps: int | None = None,
    stop: textbook.Stop | None = None,
    tol: float | None = None,
    starts: int | None = None,
    intervals: Intervals = "wald",
    replicates: int = REPLICATES,
    level: float = 0.95,
    seed: int = 0,
) -> MLE:
    """Fit a model by maximum likelihood.

    The default searches for the best optimum that is not degenerate. Any of `steps`, `stop` and
    `tol` selects textbook EM instead: plain steps from one start, with a trace.

    Parameters
    ----------
    model : Mixture
        Such as ``ZIP()`` or ``GaussianMixture(2)``.
    data : array_like or DataFrame
        One value for each row, or a table.
    freq : array_like or str, optional
        How many observations each row stands for, or the column that says so.
    cluster : str, optional
        The column that groups dependent rows. Standard errors are then cluster-robust.
    quantities : mapping, optional
        Functions of the fit to estimate, by name: expressions such as "1 - cdf(3)", or callables
        such as ``lambda p: p["w"] * p["lambda"]``.
    start : mapping of str to float, optional
        Starting values by name. The fit is then the optimum that this one start leads to.
    steps : int, optional
        The number of textbook steps; with `stop` or `tol`, the most that are taken.
    stop : {"q", "loglik"}, optional
        What textbook EM watches. The default is Q.
    tol : float, optional
        The relative change at which textbook EM stops. The default is 1e-5.
    starts : int, optional
        How many starts the search begins with. The default depends on the problem's size.
    intervals : {"wald", "profile", "bootstrap"}
        With "wald", a parameter on or near a boundary still gets a profile interval.
    replicates : int
        The number of bootstrap samples.
    level : float
        The intervals' confidence level.
    seed : int
        For the starts and the bootstrap.

    Returns
    -------
    MLE
        The estimates, their uncertainty, rival optima and findings.

    Raises
    ------
    InputError
        If the model cannot have produced the data, or every optimum is degenerate.

    Examples
    --------
    >>> import zipbayes as zb
    >>> mle = zb.fit_em(zb.ZIP(), [0, 1, 2, 3, 4], freq=[40, 12, 20, 18, 10])
    >>> round(mle.values["lambda"], 2)
    2.15
    """
    whole_number("The seed", seed, 0, limits.SEED)
    if starts is not None:
        whole_number("The number of starts", starts, 1, limits.STARTS)
    if not isinstance(start, Mapping | None):
        raise InputError(
            f"start must map parameter names to numbers, as in {{'w': 0.5}}, not {start!r}."
        )
    plan = IntervalPlan(intervals, level, replicates, seed)
    rule = textbook.Rule(steps, stop, tol)
    problem = prepare(model, data, freq, cluster)
    check_clusters(problem, intervals)
    requested(problem, quantities)

    if rule == textbook.Rule() and not start:
        return _best_fit(problem, plan, starts).with_quantities(quantities)

    given, trace = dict(start or {}), list[textbook.Step]()
    first = textbook_start(problem.layout, problem.binned, given)
    if rule == textbook.Rule():
        record = search_from(problem, first)
    else:
        record, trace = _follow_textbook(problem, first, rule)
    mle, _ = _summarize(record, plan, trace)
    return replace(mle, start=given).with_quantities(quantities)


def refit_from(mle: MLE, draws: Array, *, seed: int = 0, replicates: int = REPLICATES) -> MLE:
    """The fit at a higher optimum, if the likeliest `draws` (draws, unknowns) lead to one.

    Otherwise `mle` itself, as also when it is the end of the user's own start or steps.
    """
    if mle.trace or mle.start or not (higher := higher_optimum(mle.problem, mle.theta, draws)):
        return mle
    kinds = {estimate.interval for estimate in mle.parameters.values()}
    kind: Intervals = (
        "wald" if "wald" in kinds else "bootstrap" if "bootstrap" in kinds else "profile"
    )
    plan = IntervalPlan(kind, mle.level, replicates, seed)
    return _best_fit(mle.problem, plan, None, [mle.theta, higher.theta])


def _best_fit(
    problem: Problem, plan: IntervalPlan, starts: int | None, hints: Sequence[Array] = ()
) -> MLE:
    """Search, and search again from any point that a profile finds above the result."""
    record = search(problem, plan.seed, starts, hints)
    if not record.optima and not findings.blames_data(record):
        record = with_spare_component(record, plan.seed)
    mle, higher = _summarize(record, plan)
    for _ in range(RESTARTS):
        if not higher:
            break
        record = search(problem, plan.seed, starts, [mle.theta, *higher])
        if not record.optima or record.optima[0].solution.loglik < mle.loglik + NOTICEABLE:
            break  # those points were degenerate
        mle, higher = _summarize(record, plan)
    return mle


def _follow_textbook(
    problem: Problem, start: Array, rule: textbook.Rule
) -> tuple[SearchRecord, list[textbook.Step]]:
    layout, sample = problem.layout, problem.sample
    collapsed = DegeneracyCheck(layout, sample).collapsed
    trace, theta = textbook.run(layout, start, sample, rule)
    if not math.isfinite(trace[-1].loglik) or collapsed(theta):
        raise InputError(
            f"From this start a component collapses onto a single value by step {len(trace)}. "
            "Choose another start, or leave the search to zipbayes."
        )
    near = expand(layout, theta, sample, layout.held | pinned(layout, theta))
    # A rule can be met far from the optimum: EM may crawl, and Q may pass a turning point.
    converged = (
        rule.met(trace)
        and newton_ascent(layout, theta, sample, collapsed=collapsed).loglik
        < near.loglik + NOTICEABLE
    )
    end = Optimum(Solution(theta, near, converged), np.empty(0), runs=1)
    return SearchRecord(problem, [end], starts=1, set_aside=[]), trace


def _summarize(
    record: SearchRecord, plan: IntervalPlan, trace: Sequence[textbook.Step] = ()
) -> tuple[MLE, list[Array]]:
    """The fit at the best optimum, and any points that its profiles found above it."""
    if not record.optima:
        raise findings.refusal(record)
    problem, (best, *others) = record.problem, record.optima
    layout, solution = problem.layout, best.solution
    errors = uncertainty(layout, solution, problem.data.n)
    estimates = estimate(problem, solution, errors, plan)
    rivals = [Rival(o.solution.loglik, o.runs, layout.named(o.solution.theta)) for o in others]
    mle = MLE(
        problem=problem,
        theta=solution.theta,
        covariance_factor=errors.covariance_factor,
        loglik=solution.loglik,
        converged=bool(solution.converged),
        level=plan.level,
        parameters=estimates.parameters,
        starts=record.starts,
        reached=min(best.runs, record.starts),
        rivals=rivals,
        zero_inflation=_test_zero_inflation(problem, solution, plan.seed),
        findings=[
            *problem.findings,
            *_unfinished(solution, by_textbook=bool(trace)),
            *findings.of_fit(record, solution, errors, rivals),
            *estimates.findings,
        ],
        trace=list(trace),
    )
    return with_clusters(mle), estimates.higher


def _unfinished(solution: Solution, by_textbook: bool) -> list[Finding]:
    if solution.converged:
        return []
    remedy = "Try a simpler model, or more starts."
    if by_textbook:
        remedy = "Allow more steps, or a smaller tolerance, to get the MLE."
    return [Finding("not-converged", f"EM stopped before it reached a maximum. {remedy}")]


def _test_zero_inflation(problem: Problem, solution: Solution, seed: int) -> ZeroInflation | None:
    layout = problem.layout
    if not layout.zero_inflated or layout.zero_regression:
        return None
    index = layout.weight_indices[layout.atom]
    if layout.held[index] or not solution.converged:
        return None
    if solution.theta[index] == 0:
        return ZeroInflation(0.0, 1.0)
    null = replace(layout, fixed=layout.vector({layout.names[index]: 0.0}))
    optima = search(replace(problem, layout=null), seed).optima
    if not optima:
        return None
    statistic = max(2 * (solution.loglik - optima[0].solution.loglik), 0)
    return ZeroInflation(statistic, float(chdtrc(1, statistic)) / 2)
