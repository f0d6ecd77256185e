"""What a sampler is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.result import Posterior
from zipbayes.data.sample import Sample
from zipbayes.em.newton import inward
from zipbayes.em.result import MLE
from zipbayes.model.likelihood import loglik
from zipbayes.model.problem import Problem

MOST_STARTS = 6  # of EM's optima
DISTINCT_WEIGHT = 4  # standard errors from 0; a weight that is nearer may vanish in the posterior
VAGUE = 0.5  # a standard error of standardized log odds, past which they are far from normal
SAMPLED_MODE = 0.1  # the share of the mass at which a mode gets chains of its own


@dataclass(frozen=True)
class Target:
    """A posterior to sample."""

    mle: MLE
    priors: Priors
    starts: Array  # (optima, unknowns): EM's, best first, moved off any boundary
    chains: int
    draws: int  # for each chain

    @classmethod
    def of(cls, mle: MLE, priors: Priors, chains: int, draws: int) -> "Target":
        layout = mle.problem.layout
        optima = [mle.theta, *(layout.vector(rival.parameters) for rival in mle.rivals)]
        starts = [inward(layout, theta, mle.problem.sample) for theta in optima[:MOST_STARTS]]
        return cls(mle, priors, np.array(starts), chains, draws)

    @property
    def problem(self) -> Problem:
        return self.mle.problem

    @property
    def crowded(self) -> bool:
        """Whether a component may be spare: its weight is uncertain, or EM's fit has rivals."""
        mle, layout = self.mle, self.problem.layout
        alike = [component for members in self.priors.exchangeable for component in members]
        weights = [i for i in layout.free_weights if layout.unknowns[i].components[0] in alike]
        errors = np.linalg.norm(mle.covariance_factor[weights], axis=1)
        distinct = (mle.theta[weights] > DISTINCT_WEIGHT * errors).all()
        return bool(alike) and (not distinct or bool(mle.rivals))

    @cached_property
    def lopsided(self) -> bool:
        """Whether regressed weights may vanish, which leaves their prior cut off by a wall."""
        layout, factor = self.problem.layout, self.mle.covariance_factor
        regressions = layout.weight_model.regressions.values()
        if regressions and any(finding.code == "boundary" for finding in self.mle.findings):
            return True
        spreads = [
            np.linalg.solve(each.standardizing(layout.held), factor[each.indices])
            for each in regressions
        ]
        return not all(np.linalg.norm(each, axis=1).max(initial=0) < VAGUE for each in spreads)

    def loglik(self, draws: Array, rows: Sample) -> Array:
        return loglik(self.problem.layout, draws, rows)

    def typical_fits(self) -> Array:
        """A few fits from where the posterior is expected, before it has been sampled."""
        return np.vstack([self.starts, self.mle.plausible()[:10]])


@dataclass(frozen=True)
class Chains:
    """One run of a sampler, before the draws are checked or relabelled."""

    draws: Array  # (chains, draws, unknowns)
    statistics: dict[str, Array]  # (chains, draws) each, under ArviZ's names, and `loglik`
    sample: Sample  # the rows that it ran on
    bins: int | None = None  # how many, if those are binned
    modes: list[float] = field(default_factory=list)  # the share of the mass at each mode found
    bfmi: float | None = None  # the worst chain's, for a sampler that has energies


class Sampler(ABC):
    """Draws from a target, and can be asked for better draws when they fail their checks."""

    name: ClassVar[str]

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng

    @abstractmethod
    def run(self) -> Chains: ...

    def refine(self, probes: Array) -> None:
        """Use more of the rows next time: the reduced sample was too coarse at these draws."""
        raise NotImplementedError

    def try_harder(self, last: Posterior) -> bool:
        """Prepare a more thorough run, unless that is hopeless or would take too long."""
        return False

    def gap_from_pymc(self, chains: Chains) -> float | None:
        """How far its log-density is from the PyMC model's; None if it samples that itself."""
        return None
