"""A Metropolis move that merges one component into another and splits a new one off a third.

Gibbs sweeps shift a spare component a few observations at a time, so on large data it never gets
from one cluster to the next. This move sums the indicators out, and keeps the weight, mean and
variance of what it merges or splits, as Richardson and Green's (1997) do. The fitted density then
hardly changes, and the move is often accepted. The number of components stays the same.
"""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.families import Family
from zipbayes.model.likelihood import loglik

MOST_PARAMETERS = 10  # of one component; with more, a random split is never accepted
TAIL_DEGREES = 3  # of the Student's t from which a new component's parameters are drawn
# A part that takes the share u of n observations can differ from the whole by about (u √n)^−0.4
# errors of one observation, before the skewness or the kurtosis gives it away.
REACH_POWER, FARTHEST_REACH = -0.4, 3.0


@dataclass(frozen=True)
class Exchange:
    priors: Priors
    sample: Sample  # it may be a coarse one: the sweep accepts or rejects on its own rows
    family: Family
    weights: Array  # the index of each exchangeable component's weight
    slots: Array  # (components, parameters)
    own: Array  # which parameters are free and not shared, and so take part
    repeats: int

    @classmethod
    def of(cls, priors: Priors, sample: Sample, repeats: int) -> "Exchange | None":
        """For the largest set of exchangeable components; None if the model has no use for it."""
        layout = priors.layout
        if not priors.exchangeable or layout.regressions:
            return None
        members = np.array(max(priors.exchangeable, key=len))
        block = next(block for block in layout.blocks if members[0] in block.components)
        weights, slots = layout.weight_indices[members], block.slots[members - block.span.start]
        own = ~layout.held[slots[0]] & (slots[0] != slots[1])
        known = block.family.unit_errors(np.ones(len(own))) is not None
        if not known or layout.held[weights].any() or not 0 < own.sum() <= MOST_PARAMETERS:
            return None
        return cls(priors, sample, block.family, weights, slots, own, repeats)

    def __call__(self, rng: np.random.Generator, theta: Array) -> tuple[Array, Array]:
        """Where `repeats` moves take each chain, and what they gained in log-likelihood here."""
        layout, theta = self.priors.layout, theta.copy()
        first = logliks = loglik(layout, theta, self.sample)
        log_priors = self.priors.log_density(theta)
        for _ in range(self.repeats):
            proposal, log_odds = self._propose(rng, theta)
            new_logliks = loglik(layout, proposal, self.sample)
            new_priors = self.priors.log_density(proposal)
            log_odds += new_logliks + new_priors - logliks - log_priors
            accepted = np.log(rng.random(len(theta))) < log_odds  # never where it is NaN
            theta[accepted] = proposal[accepted]
            logliks = np.where(accepted, new_logliks, logliks)
            log_priors = np.where(accepted, new_priors, log_priors)
        return theta, logliks - first

    def _propose(self, rng: np.random.Generator, theta: Array) -> tuple[Array, Array]:
        """New values, and the log odds of proposing the way back against the way there."""
        weights, values = theta[:, self.weights], theta[:, self.slots]
        chains, k = np.arange(len(theta)), len(self.weights)
        mover = int(rng.integers(k))

        # Merge it into a component that could have split it off.
        merged, densities = self._merges(weights, values, mover)
        totals = densities.cumsum(1)
        host = (totals < totals[:, -1:] * rng.random((len(theta), 1))).sum(1)
        weights[chains, host] += weights[:, mover]
        values[chains, host] = merged[chains, host]

        # Split a new one off any other.
        parent = (mover + rng.integers(1, k, len(theta))) % k
        weight, whole = weights[chains, parent], values[chains, parent]
        share = rng.random(len(theta)) ** 2 / 2
        noise = rng.standard_normal(whole.shape) * self.own
        noise /= np.sqrt(rng.chisquare(TAIL_DEGREES, (len(theta), 1)) / TAIL_DEGREES)
        values[:, mover] = part = whole + noise * self._reach(whole, weight, share)
        values[chains, parent] = self._blend(whole, part, -share / (1 - share))
        weights[:, mover], weights[chains, parent] = share * weight, (1 - share) * weight

        proposal = theta.copy()
        proposal[:, self.weights], proposal[:, self.slots] = weights, values
        lower, upper = self.priors.layout.bounds[:, self.slots]
        possible = ((lower < values) & (values < upper))[..., self.own].all((1, 2))
        back = self._merges(weights, values, mover)[1].sum(1)
        return proposal, np.where(possible & (back > 0), np.log(totals[:, -1] / back), -np.inf)

    def _merges(self, weights: Array, values: Array, mover: int) -> tuple[Array, Array]:
        """The mover merged with each component, and the density of undoing that by a split."""
        weight, part = weights + weights[:, mover, None], values[:, mover, None]
        share, size = weights[:, mover, None] / weight, self.own.sum()
        merged = self._blend(values, part, share)
        reach = self._reach(merged, weight, share)[..., self.own]
        distance = np.square((part - merged)[..., self.own] / reach).sum(-1)
        density = (1 + distance / TAIL_DEGREES) ** (-(TAIL_DEGREES + size) / 2) / reach.prod(-1)
        jacobian = weight * (merged / values)[..., self._sds].prod(-1) / (1 - share) ** size
        # A split gives the mover the smaller share, so this also rules out merging it with itself.
        density = np.where(share < 0.5, density / np.sqrt(2 * share) / jacobian, 0)
        return merged, np.nan_to_num(density)

    def _blend(self, first: Array, second: Array, share: Array) -> Array:
        """The component with the moments of a mixture of two. A negative share takes one out."""
        share, sds = share[..., None], self._sds
        blend = (1 - share) * np.where(sds, first**2, first) + share * np.where(
            sds, second**2, second
        )
        blend += share * (1 - share) * self.family.scatter_between(first, second)
        return np.where(self.own, np.where(sds, np.sqrt(blend), blend), first)

    def _reach(self, whole: Array, weight: Array, share: Array) -> Array:
        reach = (share * np.sqrt(weight * self.sample.total)) ** REACH_POWER
        return np.minimum(reach, FARTHEST_REACH)[..., None] * self.family.unit_errors(whole)

    @property
    def _sds(self) -> Array:
        return self.own & [each.spread and each.power == 1 for each in self.family.parameters]
