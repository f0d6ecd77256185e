"""The right posterior, and the quantities on which other draws are compared with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.bayes.exact import ExactZIP, exact_zip
from zipbayes.bayes.fit import Plan, sample_posterior
from zipbayes.bayes.gibbs.sampler import Gibbs
from zipbayes.bayes.gibbs.sweep import cells
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Stated
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import Target
from zipbayes.data.sample import Sample
from zipbayes.em.result import MLE
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout
from zipbayes.model.relabelling import align

CHAINS, FIRST_DRAWS = 4, 1_500  # the draws are of each chain
EFFECTIVE_DRAWS = 4_000  # then the reference adds 5% to the error of 400 effective draws
EXACT_DRAWS = 40_000
MOST_DRAWS = 15  # of a second, longer run, for each effective draw that is wanted
MOST_CELLS = 200_000_000  # draws × components × rows of that run: a few seconds
PROBES = (0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98)  # the data's quantiles, for densities
# Where components trade roles, a chain that has yet to see a rare arrangement of them seems to mix
# better than it does. Between textbook Gibbs runs, means vary up to so much more than ESS implies.
UNIDENTIFIED_OPTIMISM = 4
LOGLIK = "log-likelihood"


@dataclass(frozen=True, eq=False)
class Reference:
    mle: MLE
    priors: Priors
    draws: Array  # (draws, unknowns), the chains end to end
    method: str  # "exact", or the sampler's name
    identified: bool
    meaningful: list[int]  # the indices of the parameters that the data identify

    @classmethod
    def of(cls, mle: MLE, stated: Mapping[int, Stated], seed: int) -> "Reference":
        layout, priors = mle.problem.layout, complete_priors(mle.problem, mle.theta, stated)
        if exact := exact_zip(priors, mle.problem.sample):
            return cls(
                mle, priors, exact_draws(exact, layout, seed), "exact", True, layout.estimated
            )
        posterior = precise_posterior(mle, priors, stated, EFFECTIVE_DRAWS, seed)
        if not posterior.converged:
            raise InputError(
                "This posterior could not be sampled well enough to judge other draws by. "
                "`zipbayes compare` shows why; use firmer priors or fewer components."
            )
        draws = evenly_spaced(posterior.flat, 4 * EFFECTIVE_DRAWS)  # more would only cost time
        meaningful = [i for i in layout.estimated if layout.names[i] in posterior.meaningful]
        return cls(mle, priors, draws, posterior.sampler, posterior.identified, meaningful)

    @property
    def layout(self) -> Layout:
        return self.priors.layout

    @property
    def optimism(self) -> float:
        """By how much a chain's own estimate of its ESS may be too high."""
        return 1 if self.identified else UNIDENTIFIED_OPTIMISM

    @cached_property
    def indices(self) -> list[int]:
        """Of the parameters that are compared. The second of two weights says nothing new."""
        layout = self.layout
        implied: list[int] = (
            layout.free_weights[-1:].tolist() if len(layout.free_weights) == 2 else []
        )
        return [index for index in self.meaningful if index not in implied]

    @cached_property
    def names(self) -> list[str]:
        """Of the quantities. Densities stand in for components that are not identified."""
        rows = [] if self.identified else self._probes.matrix.T.tolist()
        densities = [f"density({', '.join(f'{x:.4g}' for x in row)})" for row in rows]
        return [*(self.layout.names[index] for index in self.indices), *densities, LOGLIK]

    @cached_property
    def values(self) -> Array:
        """The quantities of its own draws."""
        return self.quantities(self.draws)

    @quietly
    def quantities(self, draws: Array) -> Array:
        """(draws, quantities). None depends on how a draw's components are numbered."""
        rows = self.mle.problem.binned
        parts = np.array_split(draws, 1 + len(draws) * len(rows) // limits.STORED_DRAWS)
        logliks = [pointwise_loglik(self.layout, part, rows) @ rows.frequencies for part in parts]
        return np.c_[self.features(draws), np.nan_to_num(np.concatenate(logliks), nan=-np.inf)]

    @quietly
    def features(self, draws: Array) -> Array:
        """The quantities but for the log-likelihood, which takes longest."""
        parameters = (self.relabelled(draws) if self.indices else draws)[:, self.indices]
        if self.identified:
            return parameters
        densities = np.exp(pointwise_loglik(self.layout, draws, self._probes))
        return np.c_[parameters, np.nan_to_num(densities)]

    @quietly
    def relabelled(self, draws: Array) -> Array:
        """Every draw is matched with one fixed fit, so that all draws are treated alike."""
        layout, rows = self.layout, self.mle.problem.reduced
        return layout.relabel(draws, align(layout, draws, self._mean, rows, layout.exchangeable, 1))

    @cached_property
    def _mean(self) -> Array:
        return self.draws.mean(0)

    @cached_property
    def _probes(self) -> Sample:
        rows = self.mle.problem.reduced
        order = np.argsort(rows.matrix[0], kind="stable")
        ranks = np.searchsorted(np.cumsum(rows.frequencies[order]), np.array(PROBES) * rows.total)
        return rows.take(order[np.unique(ranks)])


def exact_draws(exact: ExactZIP, layout: Layout, seed: int) -> Array:
    """Independent ones, (draws, unknowns)."""
    rng = np.random.default_rng(seed)
    z = rng.choice(len(exact.chances), EXACT_DRAWS, p=exact.chances)
    w = rng.beta(exact.a[z], exact.b[z])
    draws = np.outer(rng.gamma(exact.shape, 1 / exact.rate[z]), np.ones(len(layout)))
    draws[:, layout.weight_indices] = np.c_[w, 1 - w]
    return draws


def precise_posterior(
    mle: MLE, priors: Priors, stated: Mapping[int, Stated], effective: float, seed: int
) -> Posterior:
    """With about so many effective draws, if time allows. Gibbs is preferred, as quicker."""
    layout, effective = priors.layout, max(effective, EFFECTIVE_DRAWS)
    sampler = "gibbs" if Gibbs.suits(Target.of(mle, priors, CHAINS, FIRST_DRAWS)) else "auto"
    first = sample_posterior(mle, Plan(stated, FIRST_DRAWS, CHAINS, seed, 0.95, sampler))
    most = min(
        MOST_DRAWS * effective,
        MOST_CELLS / cells(layout, mle.problem.binned),
        limits.STORED_DRAWS / len(layout),
    )
    each = int(min(1.2 * FIRST_DRAWS * effective / np.fmax(first.least_ess, 1), most / CHAINS))
    if first.converged and (first.least_ess > effective * 2 / 3 or each < 2 * FIRST_DRAWS):
        return first
    sampler = first.sampler if first.converged else "auto"
    return sample_posterior(mle, Plan(stated, max(each, FIRST_DRAWS), CHAINS, seed, 0.95, sampler))
