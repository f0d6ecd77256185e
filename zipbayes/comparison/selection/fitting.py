"""Fitting several models to the same rows, to rank and test them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from zipbayes import limits, progress
from zipbayes.bayes.fit import Plan, sample_posterior
from zipbayes.bayes.loo import Loo
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.selection.common_rows import read_common_rows
from zipbayes.comparison.selection.likelihood_ratio import likelihood_ratio
from zipbayes.comparison.selection.ranking import Candidate
from zipbayes.data.dataset import Dataset
from zipbayes.em.fit import fit_em
from zipbayes.em.result import MLE
from zipbayes.errors import InputError, whole_number
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem

REPLICATES = 199  # of a bootstrap test, whose smallest p-value is then 0.005


@progress.stage("Ranking models")
def rank(
    models: Iterable[Mixture],
    data: Any,
    freq: Any,
    loo: bool,
    test: bool,
    replicates: int,
    draws: int,
    chains: int,
    seed: int,
) -> tuple[Dataset, list[Candidate], list[MLE | None], int]:
    """The fields of a `Ranking`."""
    models = list(models)
    if not models:
        raise InputError("There is no model to rank. Give at least one.")
    whole_number("The number of replicates", replicates, 19, limits.REPLICATES)
    datasets, left_out = read_common_rows(models, data, freq)
    jobs = list(zip(models, datasets, strict=True))
    results = [_fitted(model, rows, seed) for model, rows in progress.each("Models", jobs)]
    candidates, fits = [candidate for candidate, _ in results], [mle for _, mle in results]
    ranked = {place: mle for place, mle in enumerate(fits) if mle}
    if not ranked:
        raise InputError(f"No model could be fitted. {candidates[0].label}: {candidates[0].error}")
    _check_comparable(list(ranked.values()))
    for place in ranked if test else ():
        if place - 1 in ranked:
            ratio = likelihood_ratio(ranked[place - 1], ranked[place], replicates, seed)
            candidates[place] = replace(candidates[place], **vars(ratio))
    if loo:
        posteriors = {
            place: sample_posterior(
                mle, Plan.of(mle.problem.layout, None, draws, chains, seed, mle.level)
            )
            for place, mle in progress.each("Posteriors", ranked.items())
        }
        best = max((posterior.loo for posterior in posteriors.values()), key=lambda loo: loo.elpd)
        for place, posterior in posteriors.items():
            candidates[place] = _with_loo(candidates[place], posterior, best)
    return ranked[min(ranked)].problem.data, candidates, fits, left_out


def _fitted(model: Mixture, data: Dataset | InputError, seed: int) -> tuple[Candidate, MLE | None]:
    failed = Candidate(model.name, model.k, model.describe())
    if isinstance(data, InputError):
        return replace(failed, error=str(data)), None
    try:
        mle = fit_em(model, data, seed=seed)
    except InputError as error:
        return replace(failed, error=str(error)), None
    if not mle.converged:
        return replace(failed, error="EM did not converge."), None
    model = mle.problem.model  # known classes may have set its k
    scores = {name: getattr(mle, name) for name in ("loglik", "n_params", "aic", "bic", "icl")}
    codes = tuple(dict.fromkeys(f.code for f in mle.findings if f.code != "missing-values"))
    return Candidate(model.name, model.k, model.describe(), **scores, findings=codes), mle


def _check_comparable(fits: list[MLE]) -> None:
    """Likelihoods compete only if they are of the same observations, and in the same units."""
    reference = fits[0].problem
    for other in (mle.problem for mle in fits[1:]):
        same_values = np.array_equal(other.data.rows.values, reference.data.rows.values)
        if not same_values or other.model.labels != reference.model.labels:
            raise InputError(
                f"{reference.model.describe()!r} and {other.model.describe()!r} cannot be ranked "
                "together: they describe different things. Give each the same response and labels."
            )

    def kind(problem: Problem) -> str:
        if problem.layout.discrete:
            return "probabilities"
        on_atom = problem.model.inflated and (problem.sample.values == 0).any()
        return "both" if on_atom else "densities"

    if len(kinds := {kind(mle.problem): mle.problem.model.name for mle in fits}) > 1:
        first, second, *_ = kinds.values()
        raise InputError(
            f"{first} and {second} cannot be ranked together: one gives probabilities where the "
            "other gives densities. Rank each kind apart."
        )


def _with_loo(candidate: Candidate, posterior: Posterior, best: Loo) -> Candidate:
    loo = posterior.loo
    notes = [] if posterior.converged else ["LOO from chains that failed their checks"]
    if loo.unreliable:
        notes.append("high Pareto k")
    return replace(
        candidate,
        looic=-2 * loo.elpd,
        looic_difference=2 * (best.elpd - loo.elpd),
        looic_difference_se=2 * loo.se_of_difference(best),
        findings=(*candidate.findings, *notes),
    )
