"""`fit_bayes`: from a model and data to a sampled posterior."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipbayes import limits, progress
from zipbayes.arrays import Array, quietly
from zipbayes.bayes.choice import SAMPLERS, schedule
from zipbayes.bayes.diagnostics.findings import too_few_draws
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import Given, stated_priors
from zipbayes.bayes.priors.terms import Stated
from zipbayes.bayes.record import SamplingRecord
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import Chains, Sampler, Target
from zipbayes.em.fit import fit_em
from zipbayes.em.result import MLE
from zipbayes.errors import InputError, checked_level, unknown, whole_number
from zipbayes.model.layout import Layout
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import prepare
from zipbayes.model.relabelling import align
from zipbayes.quantities import Definitions, requested
from zipbayes.reduction.verification import Reduction, extremes, resample, verify

MOST_ATTEMPTS = 4  # of one sampler: three ever more thorough, and one for a too coarse reduction
RELABELLING_PASSES = 3  # more change only the labels of components that are not identified


@dataclass(frozen=True)
class Plan:
    """What to sample, checked before any work is done."""

    stated: Mapping[int, Stated]
    draws: int
    chains: int
    seed: int
    level: float
    sampler: str = "auto"

    @classmethod
    def of(
        cls,
        layout: Layout,
        priors: Given | None,
        draws: int,
        chains: int,
        seed: int,
        level: float,
        sampler: str = "auto",
    ) -> "Plan":
        if not layout.n_params:
            raise InputError("Every parameter is fixed, so there is nothing to sample. Free one.")
        coefficients = sum(int((~layout.held[r.indices]).sum()) for r in layout.regressions)
        if coefficients > limits.SAMPLED_COEFFICIENTS:
            raise InputError(
                f"{coefficients:,} coefficients are past the limit of "
                f"{limits.SAMPLED_COEFFICIENTS:,} for a posterior. Merge categories, give the zero "
                "part fewer terms after '|', or fit by EM alone."
            )
        if sampler not in SAMPLERS:
            raise unknown("sampler", str(sampler), SAMPLERS)
        chains = whole_number("The number of chains", chains, 1, limits.CHAINS)
        draws = whole_number("The number of draws", draws, 20, limits.STORED_DRAWS)
        if chains * draws * len(layout) > limits.STORED_DRAWS:
            raise InputError(
                f"{chains} chains of {draws:,} draws of {len(layout)} parameters are past the "
                f"limit of {limits.STORED_DRAWS:,} values. Ask for fewer draws."
            )
        seed = whole_number("The seed", seed, 0, limits.SEED)
        stated = stated_priors(layout, priors)
        return cls(stated, draws, chains, seed, checked_level(level), sampler)


def fit_bayes(
    model: Mixture,
    data: Any,
    *,
    freq: Any = None,
    priors: Given | None = None,
    quantities: Definitions | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
    level: float = 0.95,
    sampler: str = "auto",
) -> Posterior:
    """Sample a mixture's posterior.

    Parameters
    ----------
    model : Mixture
        Such as `ZIP()` or `GaussianMixture(2)`.
    data : array-like or DataFrame
        One column of values, several columns, or the table that a formula reads.
    freq : array-like or str, optional
        How many observations each row stands for, or the column that says so.
    priors : mapping, optional
        From a parameter's name to text such as "Gamma(alpha=2, beta=1)". The other parameters get
        weak priors on the data's scale.
    quantities : mapping, optional
        Functions of the fit to summarize, as for `fit_em`.
    draws, chains : int
        How many draws to keep from each of how many chains.
    seed : int
        The same seed gives the same draws.
    level : float
        Of the credible intervals.
    sampler : {"auto", "nuts", "gibbs", "pymc"}
        "auto" is NUTS, or Gibbs where the priors are conjugate and NUTS fails or would be slow.
        "pymc" is plain `pm.sample` on the result's `pymc_model`.

    Returns
    -------
    Posterior
        The draws, with their summaries and checks. Trust them if its `converged` is true.

    Examples
    --------
    >>> import zipbayes as zb
    >>> counts = [0] * 50 + [2, 3, 3, 4, 5] * 10
    >>> posterior = zb.fit_bayes(zb.ZIP(), counts, sampler="gibbs")
    >>> posterior.converged, round(posterior.parameters["lambda"].mean, 1)
    (True, 3.3)
    """
    problem = prepare(model, data, freq)
    plan = Plan.of(problem.layout, priors, draws, chains, seed, level, sampler)
    requested(problem, quantities)
    return sample_posterior(fit_em(model, problem.data), plan).with_quantities(quantities)


@progress.stage("Sampling the posterior")
@quietly
def sample_posterior(mle: MLE, plan: Plan, labels: Array | None = None) -> Posterior:
    """Sample from EM's optima, with components labelled as in `labels`, or else as in `mle`."""
    priors = complete_priors(mle.problem, mle.theta, plan.stated)
    target = Target.of(mle, priors, plan.chains, plan.draws)
    labels = mle.theta if labels is None else labels

    def attempts(kind: type[Sampler], reason: str = "") -> Iterator[Posterior]:
        return _attempts(kind, reason, target, plan, labels)

    failures: list[Posterior] = []
    for posterior in schedule(plan.sampler, target, attempts):
        if posterior.converged or too_few_draws(plan.chains, plan.draws):
            return posterior
        # Chains that were started in modes of like mass and stayed there have found the answer.
        if len(posterior.sampling.modes) > 1 and posterior.stuck:
            return posterior
        failures = [max([posterior, *failures], key=lambda failure: failure.least_ess)]
    return failures[0]


def _attempts(
    kind: type[Sampler], reason: str, target: Target, plan: Plan, labels: Array
) -> Iterator[Posterior]:
    """One sampler's posteriors, each more thorough than the last, for as long as that may help."""
    rng = np.random.default_rng(plan.seed)
    sampler = kind(target, rng)
    for attempt in range(1, MOST_ATTEMPTS + 1):
        chains, reduction = _held_against_all_rows(sampler.run(), target, rng)
        if reduction and not reduction.passed and attempt < MOST_ATTEMPTS:
            draws = chains.draws.reshape(-1, chains.draws.shape[-1])
            sampler.refine(draws[extremes(draws, chains.statistics["loglik"].ravel())])
            continue
        draws, switched = _relabelled(chains, target, labels)
        record = SamplingRecord(
            sampler=kind.name,
            statistics=chains.statistics,
            attempts=attempt,
            switched=switched,
            modes=chains.modes,
            bfmi=chains.bfmi,
            reduction=reduction,
            reason=reason,
            mismatch=sampler.gap_from_pymc(chains) if reason else None,
        )
        posterior = Posterior(target.problem, target.priors, draws, plan.level, plan.seed, record)
        yield posterior
        if not sampler.try_harder(posterior):
            return


def _held_against_all_rows(
    chains: Chains, target: Target, rng: np.random.Generator
) -> tuple[Chains, Reduction | None]:
    """Measure the error of a reduced sample, and undo it by reweighting if it matters."""
    sample, logliks = target.problem.sample, chains.statistics["loglik"]
    if chains.sample is sample:
        return chains, None
    draws = chains.draws.reshape(logliks.size, -1)
    reduction, exact = verify(
        target.loglik, sample, draws, logliks.ravel(), chains.bins, len(chains.sample)
    )
    if exact is None:
        return chains, reduction
    errors = exact.reshape(logliks.shape) - logliks
    kept = resample(errors, rng).reshape(logliks.shape)
    corrected = chains.statistics | {"loglik": logliks + errors}
    corrected["lp"] = corrected["lp"] + errors
    statistics = {name: values.ravel()[kept] for name, values in corrected.items()}
    return replace(chains, draws=draws[kept], statistics=statistics), reduction


def _relabelled(chains: Chains, target: Target, labels: Array) -> tuple[Array, float]:
    """The draws with components matched to those of `labels`, and the share that had swapped."""
    layout, rows = target.problem.layout, min(chains.sample, target.problem.reduced, key=len)
    draws = chains.draws.reshape(-1, len(layout))
    order = align(layout, draws, labels, rows, target.priors.exchangeable, RELABELLING_PASSES)
    commonest = np.unique(order, axis=0, return_counts=True)[1].max()
    return layout.relabel(draws, order).reshape(chains.draws.shape), float(
        1 - commonest / len(order)
    )
