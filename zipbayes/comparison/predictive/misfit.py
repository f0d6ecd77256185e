"""What failed predictive checks show, and which models to try instead."""

from collections.abc import Iterator

import numpy as np

from zipbayes.comparison.predictive.checks import PredictiveCheck
from zipbayes.display import listing
from zipbayes.em.diagnostics.advice import heap_of_zeros, with_point_mass
from zipbayes.families import FAMILIES, Measure
from zipbayes.findings import Finding
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem


def explain_misfit(problem: Problem, checks: list[PredictiveCheck]) -> Iterator[Finding]:
    failed = [check for check in checks if not check.passed]
    if not failed:
        return
    several = len(problem.data.columns) > 1
    symptoms = listing(f"{_symptom(c)} in {c.column!r}" if several else _symptom(c) for c in failed)
    yield Finding(
        "poor-fit",
        "The model does not fit, however well the engines agree: against samples simulated from "
        f"the posterior, the data have {symptoms}. {_remedy(problem, failed)}",
    )


def _symptom(check: PredictiveCheck) -> str:
    more = check.p_value < 0.5
    if check.statistic == "dispersion":
        ratio = check.observed / (check.expected or 1e-9)
        if ratio > 2:  # the largest residuals are capped
            return f"at least {min(ratio, 100):.2g} times the variance"
        return f"{100 * abs(ratio - 1):.2g}% {'more' if more else 'less'} variance"
    if check.statistic == "zeros":
        places = int(np.clip(-np.log10(100 * abs(check.observed - check.expected)) + 1, 0, 6))
        return f"{check.observed:.{places}%} zeros against {check.expected:.{places}%}"
    if check.statistic == "shape":
        return "another shape"
    return f"a {'heavier' if more else 'lighter'} {check.statistic}"


def _remedy(problem: Problem, failed: list[PredictiveCheck]) -> str:
    model, discrete = problem.model, problem.layout.discrete
    excess = {check.statistic for check in failed if check.p_value < 0.5}
    if discrete and "dispersion" in {check.statistic for check in failed} - excess:
        return "The counts vary less than this model allows, so read the intervals with care."
    options = []
    if heap_of_zeros(problem) or ("zeros" in excess and not model.inflated):
        options.append(with_point_mass(model))
    heavier = list(_heavier(problem)) if excess - {"zeros"} else []
    if discrete or excess & {"upper tail", "lower tail"}:
        options += heavier
    if model.formula:
        options.append("more covariates")
    if not problem.data.extras.classes:
        options.append("more components")
    if not discrete and len(problem.data.columns) == 1 and not set(heavier) & set(options):
        options.append("another family")
    advice = f"Try {listing(options or ['transforming the data'], conjunction='or')}."
    if discrete and model.inflated and len(heavier) > 1:
        return f"Overdispersion can pass for zero inflation. {advice}"
    return advice


def _heavier(problem: Problem) -> Iterator[str]:
    """Models with heavier tails; without the point mass too, if they give zeros themselves."""
    model = problem.model
    if len(problem.data.columns) > 1 or not any(family.heavier for family in model.components):
        return
    families = [FAMILIES[f.heavier] if f.heavier else f for f in model.components]
    fitted = [family for family in families if family.measure is not Measure.ATOM]
    if len({family.name for family in fitted}) > 1:
        return
    if model.inflated and fitted[0].counts_zeros:
        yield Mixture(fitted).name
    yield Mixture(families).name
