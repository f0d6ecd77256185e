"""Cluster-robust uncertainty: the sandwich times G / (G − 1), as R's `sandwich::vcovCL` has it."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import CLUSTERS, Sample
from zipbayes.display import counted, listing
from zipbayes.em.newton import pinned
from zipbayes.em.result import MLE
from zipbayes.em.uncertainty.covariance import wald
from zipbayes.em.uncertainty.profile import Profile
from zipbayes.errors import InputError
from zipbayes.findings import Finding
from zipbayes.model.information import BLOCK_ROWS, component_derivatives
from zipbayes.model.likelihood import evaluate
from zipbayes.model.problem import Problem
from zipbayes.model.regression import Regression

FEWEST = 5  # with fewer, a standard error is itself uncertain by over a third
FEW = 30  # Cameron and Miller (2015) put "few" at 20 to 50


def check_clusters(problem: Problem, intervals: str) -> None:
    data = problem.data
    if data.cluster is None:
        return
    if data.n_clusters < FEWEST:
        raise InputError(
            f"The column {data.cluster!r} has {counted(data.n_clusters, 'cluster')}, and robust "
            f"standard errors need at least {FEWEST}. Put it in a formula instead."
        )
    if intervals == "bootstrap":
        raise InputError(
            "The bootstrap simulates independent rows, so it cannot allow for clusters. Leave "
            "out one or the other."
        )


@quietly
def with_clusters(mle: MLE) -> MLE:
    """The same estimates, with uncertainty that allows for any clusters in the data."""
    problem, layout = mle.problem, mle.problem.layout
    if problem.data.cluster is None or not np.isfinite(mle.covariance_factor).all():
        return mle
    flat, bread = np.hsplit(mle.covariance_factor, [mle.flat_axes.shape[1]])
    scores, count = _cluster_scores(mle) @ bread, problem.data.n_clusters
    values, vectors = np.linalg.eigh(scores.T @ scores * count / (count - 1))
    factor = bread @ vectors * np.sqrt(values.clip(0))
    errors = np.linalg.norm(factor, axis=1)
    widening = errors / np.linalg.norm(bread, axis=1)
    ends, parameters = wald(layout, mle.theta, errors, mle.level), dict(mle.parameters)
    leverage = mle.cluster_leverage
    is_unestimable, unestimable_names = leverage.is_unestimable(leverage.model_factor), []
    for index in layout.estimated:
        own = parameters[layout.names[index]]
        se = float(errors[index]) if math.isfinite(own.se) else math.nan
        own = replace(own, se=se, p_value=math.nan)
        if is_unestimable[index] and math.isfinite(se):
            own = replace(own, se=math.nan, lower=math.nan, upper=math.nan)
            unestimable_names.append(layout.names[index])
        elif own.interval == "profile" and not math.isnan(own.lower):
            # A parameter on an edge takes the largest design effect of the others.
            ratio = widening[index] if math.isfinite(se) else np.fmax.reduce([1, *widening])
            profile = Profile(layout, problem.binned, mle.theta, index)
            own = profile.apply_to(own, mle.level, design_effect=float(ratio) ** 2)
        elif not math.isnan(own.lower):
            own = replace(own, lower=float(ends[0, index]), upper=float(ends[1, index]))
        parameters[layout.names[index]] = own
    return replace(
        mle,
        covariance_factor=np.hstack([flat, factor]),
        parameters=parameters,
        zero_inflation=None,  # a likelihood ratio takes the rows as independent
        findings=[
            *mle.findings,
            *_too_few(problem),
            *_report_single_clusters(problem, unestimable_names),
        ],
    )


def _cluster_scores(mle: MLE) -> Array:
    """The gradient of each cluster's log-likelihood, (clusters, unknowns)."""
    layout, theta, rows = mle.problem.layout, mle.theta, mle.problem.data.rows
    totals = np.zeros((len(layout), rows.extras[CLUSTERS].max() + 1))
    for block in rows.take(rows.frequencies > 0).blocks(BLOCK_ROWS):
        present, places = np.unique(block.extras[CLUSTERS], return_inverse=True)
        for component, share in enumerate(evaluate(layout, theta, block)[0]):
            counts = share * block.frequencies
            indices, scores, _ = component_derivatives(
                layout, component, theta, block, counts, partial(_terms, block)
            )
            for index, score in zip(indices, np.where(counts > 0, scores * counts, 0), strict=True):
                totals[index, present] += np.bincount(places, score)
    totals[layout.held | pinned(layout, theta)] = 0
    return totals.T


def _terms(rows: Sample, regression: Regression) -> Array:
    return regression.design(rows).matrix


def _too_few(problem: Problem) -> list[Finding]:
    count, free = problem.data.n_clusters, problem.layout.n_params
    if count >= FEW and count > free:
        return []
    reason = f"no more than the {free} parameters" if count <= free else f"fewer than {FEW}"
    message = (
        f"{problem.data.cluster!r} has {count:,} clusters, {reason}. Robust standard errors then "
        "tend to be too small, so read the intervals and p-values as optimistic."
    )
    return [Finding("few-clusters", message)]


def _report_single_clusters(problem: Problem, names: list[str]) -> list[Finding]:
    if not names:
        return []
    message = (
        f"There is no robust standard error for {listing(names)}, nor for the effects and "
        f"predictions that rest on the same rows: a single cluster of {problem.data.cluster!r} "
        "holds all the information, as when a level occurs in only one, and one cluster cannot "
        "show how clusters vary. Merge that level with another, or drop its term."
    )
    return [Finding("few-clusters", message)]
