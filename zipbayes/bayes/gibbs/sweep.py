"""The Gibbs sweep: draw every observation's component, and then every parameter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.gibbs.exchange import Exchange
from zipbayes.bayes.gibbs.indicators import draw_counts
from zipbayes.bayes.gibbs.steps import Step, conjugate_steps
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import evaluate
from zipbayes.progress import Stage

MULTINOMIAL_COST = 5  # a tallied row takes as long as this many single observations


@dataclass(frozen=True)
class Sweep:
    """Advances many chains at once. Any part can be replaced, to see what a mistake in it does."""

    layout: Layout
    sample: Sample
    steps: tuple[Step, ...]
    e_step: Callable[[Layout, Array, Sample], tuple[Array, Array]] = evaluate
    allocate: Callable[[np.random.Generator, Array, Array], Array] = draw_counts
    exchange: Exchange | None = None  # a move after each sweep, which no textbook sampler has

    @classmethod
    def of(cls, priors: Priors, sample: Sample) -> "Sweep":
        """Raises `NotConjugate`, naming the prior at fault, if the model does not allow it."""
        if len(sample) < sample.total < MULTINOMIAL_COST * len(sample):  # too few ties to pay
            rows = np.repeat(np.arange(len(sample)), sample.frequencies.astype(int))
            sample = sample.take(rows, np.ones(len(rows)))
        return cls(priors.layout, sample, tuple(conjugate_steps(priors, sample)))

    @quietly
    def run(
        self,
        rng: np.random.Generator,
        starts: Array,
        draws: int,
        thin: int = 1,
        stage: Stage | None = None,
    ) -> tuple[Array, Array]:
        """From `starts` (chains, unknowns): draws (chains, draws, unknowns) and their logliks."""
        layout, sample, theta = self.layout, self.sample, starts.copy()
        kept, logliks = np.empty((len(theta), draws, len(layout))), np.empty((len(theta), draws))
        memberships, densities = self.e_step(layout, theta, sample)
        for draw in range(draws):
            for _ in range(thin):
                counts = self.allocate(rng, memberships, sample.frequencies)
                for step in self.steps:
                    step.apply(rng, theta, counts)
                memberships, densities = self.e_step(layout, theta, sample)
                if self.exchange:
                    self._move(rng, self.exchange, theta, memberships, densities)
                if stage:
                    stage.done += 1
            kept[:, draw], logliks[:, draw] = theta, densities @ sample.frequencies
        return kept, logliks

    def _move(
        self,
        rng: np.random.Generator,
        exchange: Exchange,
        theta: Array,
        memberships: Array,
        densities: Array,
    ) -> None:
        """In place. The moves' coarse rows propose, and these rows decide (delayed acceptance)."""
        proposal, coarse_gain = exchange(rng, theta)
        moved = np.flatnonzero((proposal != theta).any(1))
        if len(moved):
            new_memberships, new_densities = self.e_step(self.layout, proposal[moved], self.sample)
            gain = (new_densities - densities[moved]) @ self.sample.frequencies
            accepted = np.log(rng.random(len(moved))) < gain - coarse_gain[moved]
            kept = moved[accepted]
            theta[kept], densities[kept] = proposal[kept], new_densities[accepted]
            memberships[kept] = new_memberships[accepted]


def cells(layout: Layout, sample: Sample) -> float:
    """The work of one chain's sweep, in densities of one component at one value."""
    rows = min(sample.total, MULTINOMIAL_COST * len(sample))
    return rows * max(layout.n_components, len(layout) / 30)
