"""What a user should know about a maximum-likelihood fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zipbayes.arrays import Array
from zipbayes.display import listing
from zipbayes.em.diagnostics.advice import simplification
from zipbayes.em.diagnostics.collapses import blames_data, collapses, refusal
from zipbayes.em.diagnostics.outliers import outliers
from zipbayes.em.newton import Solution
from zipbayes.em.result import Rival
from zipbayes.em.search import SearchRecord
from zipbayes.em.uncertainty.covariance import Uncertainty, uncertainty_at
from zipbayes.findings import Finding
from zipbayes.model.identification import count_excess_parameters
from zipbayes.model.joint_limits import is_at_joint_limit
from zipbayes.model.problem import Problem
from zipbayes.model.regression import Regression

__all__ = ["blames_data", "of_fit", "refusal"]

SIMILAR = 2  # a rival optimum this close in log-likelihood is not ruled out
VAGUE = 0.1  # a weight's standard error, from which it says little
INFLATION = 20  # of a weight's variance, over what known memberships would give
SATURATED = 5e-5  # the slope of a link that has reached the end of its range


def of_fit(
    search: SearchRecord, solution: Solution, spread: Uncertainty, rivals: list[Rival]
) -> Iterator[Finding]:
    problem, theta = search.problem, solution.theta
    yield from _edges(problem, theta)
    yield from _report_joint_limits(problem, theta)
    spread = _exclude_joint_limits(problem, theta, spread)
    # Each of these explains why parameters are undetermined.
    causes = [*_report_excess_parameters(problem)] or [*_separations(problem, theta, spread)]
    yield from causes
    if solution.converged:
        yield from outliers(problem, theta, spread.se)
    yield from collapses(search, solution.loglik)
    yield from _rivalry(problem, solution.loglik, rivals)
    if solution.converged and not causes:
        yield from _weakness(problem, theta, spread)


def _edges(problem: Problem, theta: Array) -> Iterator[Finding]:
    layout = problem.layout
    for index in layout.estimated:
        if meaning := layout.unknowns[index].parameter.edges.get(theta[index]):
            value = "infinite" if np.isinf(theta[index]) else f"exactly {theta[index]:g}"
            yield Finding(
                "boundary",
                f"The MLE of {layout.names[index]} is {value}: {meaning}. It has no standard "
                "error there, and a posterior mean must lie away from it.",
            )


def _report_joint_limits(problem: Problem, theta: Array) -> Iterator[Finding]:
    layout = problem.layout
    for index in np.flatnonzero(is_at_joint_limit(layout, theta)):
        yield Finding(
            "boundary",
            f"The likelihood is highest as {layout.names[index]} and its component's mean before "
            f"truncation go to 0 together: {layout.unknowns[index].parameter.joint_limit}. Only "
            "their ratio is estimated. The log-likelihood, slopes, effects and predictions are "
            "those of that limit.",
        )


def _exclude_joint_limits(problem: Problem, theta: Array, spread: Uncertainty) -> Uncertainty:
    """`spread`, in which only what is undetermined for another reason is marked so."""
    layout = problem.layout
    if not (at_limit := is_at_joint_limit(layout, theta)).any():
        return spread
    constrained = replace(layout, fixed=np.where(at_limit, theta, layout.fixed))
    undetermined = uncertainty_at(constrained, theta, problem.sample).undetermined
    return replace(spread, undetermined=undetermined)


def _report_excess_parameters(problem: Problem) -> Iterator[Finding]:
    parameter_count = problem.layout.n_params
    if excess_count := count_excess_parameters(problem.layout, problem.sample):
        yield Finding(
            "weakly-identified",
            f"The model is not identified: it has {parameter_count} free parameters, and with so "
            f"few trials no number of rows could determine more than "
            f"{parameter_count - excess_count}. Trust the fitted distribution, not its parameters. "
            "Use fewer components, fix a parameter, or collect more trials for each row.",
        )


def _separations(problem: Problem, theta: Array, spread: Uncertainty) -> Iterator[Finding]:
    """Coefficients that run off to infinity."""
    layout = problem.layout
    for regression in layout.regressions:
        indices = regression.indices[spread.undetermined[regression.indices]]
        if not len(indices):
            continue
        fitted = regression.link.value(regression.predictor(theta, problem.sample))
        # Components that coincide leave coefficients undetermined too, but finite.
        if problem.model.k > 1 and np.min(regression.link.slopes(fitted)[0]) > SATURATED:
            continue
        yield Finding(
            "boundary",
            f"{_cause(problem, regression, fitted)} The likelihood keeps rising on the way to "
            f"infinity, so there is no MLE of {listing(layout.names[i] for i in indices)}. A "
            "posterior stays finite there only through its prior. Drop or merge terms, or report "
            "the posterior with its prior.",
        )


def _cause(problem: Problem, regression: Regression, fitted: Array) -> str:
    layout = problem.layout
    if any(finding.code == "suspect-offset" for finding in problem.findings):
        return "Check the offset first."
    if regression not in layout.weight_model.regressions.values():
        return (
            f"Separation in the {regression.name} part: the covariates mark off rows whose values "
            "all lie at one end of their range."
        )
    if regression is not layout.zero_regression:
        return "Separation in the weights: the covariates rule a component in or out of some rows."
    if (fitted < SATURATED).all():
        return "The data hold no excess zeros, so every row's chance of a structural zero is 0."
    rows = (
        "whose zeros are all, or none of them, structural"
        if layout.zero_inflated
        else "that are always, or never, zero"
    )
    return f"Separation in the zero part: the covariates mark off rows {rows}."


def _weakness(problem: Problem, theta: Array, spread: Uncertainty) -> Iterator[Finding]:
    layout = problem.layout
    if flat := [layout.names[index] for index in layout.estimated if spread.undetermined[index]]:
        example = ", as when two components coincide" if problem.model.k > 1 else ""
        yield Finding(
            "weakly-identified",
            f"Other values of {listing(flat)} fit equally well{example}, so they have no "
            f"standard errors. Try {simplification(problem)}.",
        )
        return
    vague = [
        layout.names[index]
        for index in layout.estimated
        if index in layout.weight_indices
        and spread.se[index] > VAGUE
        and spread.se[index] ** 2 > INFLATION * theta[index] * (1 - theta[index]) / problem.data.n
    ]
    if vague:
        yield Finding(
            "weakly-identified",
            f"The components overlap so much that the data say little about {listing(vague)}. "
            "Trust the fitted distribution more than its parts; more data or a simpler model "
            "helps.",
        )


def _rivalry(problem: Problem, loglik: float, rivals: list[Rival]) -> Iterator[Finding]:
    if rivals and loglik - rivals[0].loglik < SIMILAR:
        values = (f"{name} = {value:.4g}" for name, value in rivals[0].parameters.items())
        yield Finding(
            "multimodal",
            f"Another optimum is only {abs(loglik - rivals[0].loglik):.2f} lower in log-likelihood "
            f"({listing(values, 9)}). The data do not choose between the two; report both, or "
            f"try {simplification(problem)}.",
        )
