"""Running Gibbs sweeps for as long as the posterior needs, within a budget."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.bayes.diagnostics.summaries import LEAST_ESS
from zipbayes.bayes.gibbs.agreement import gap_from_pymc
from zipbayes.bayes.gibbs.exchange import Exchange
from zipbayes.bayes.gibbs.steps import NotConjugate
from zipbayes.bayes.gibbs.sweep import Sweep, cells
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import SAMPLED_MODE, Chains, Sampler, Target
from zipbayes.data.sample import Sample
from zipbayes.reduction.binning import compress
from zipbayes.reduction.policy import smallest_binning

# Time is bounded by counting work, not by a clock, so that a seed gives one result. A cell is one
# component's density at one value, and takes about 12 ns.
SWEEP_OVERHEAD = 10_000  # NumPy's own cost for each sweep, in cells
MOVE_OVERHEAD = 50_000  # and for each exchange move
CELLS_AT_ONCE = 32_000  # enough to dwarf those, and few enough to stay in the cache
FIRST_CELLS_A_DRAW = 10_000  # spent from the start on a crowded mixture
MOST_CELLS_A_DRAW = 400_000
MOST_RUNS_A_CHAIN = 16
OBSERVATIONS_A_MOVE = 150  # on fewer, sweeps alone do better; on more, each sweep achieves less
MOST_MOVES = 40  # after one sweep
SAFE_ESS = 2 * LEAST_ESS  # to aim for, since the estimates of ESS and R-hat are noisy
FIRST_THINNING = 25  # at most
WARM_UP = 100  # sweeps and moves, at least
FEWEST_BINS = 64  # a spare component may be narrower than any of EM's
COARSE_BINS = 24  # for the moves, where an error costs only acceptances


class Gibbs(Sampler):
    """Each chain is several independent runs from one start, laid end to end.

    That keeps NumPy busy on small data. Runs that have not forgotten their start then show in
    R-hat, as in the nested R-hat of Margossian et al. (2024), and runs that disagree show in ESS.
    """

    name = "gibbs"
    _history: list[tuple[Array, Array]]  # each run's draws so far, and their logliks

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        super().__init__(target, rng)
        self._use(*_rows(target, target.typical_fits(), FEWEST_BINS))
        components = target.problem.layout.n_components
        self._exchange = _exchange(target) if target.crowded else None
        if self._exchange and len(self._exchange.sample) * components > CELLS_AT_ONCE:
            self._exchange = None  # too dear, until a first run has shown the need
        quickest = self._exchange.sample if self._exchange else self._sample
        at_once = CELLS_AT_ONCE // (target.chains * len(quickest) * components)
        self._runs, self._thin = int(np.clip(at_once, 1, MOST_RUNS_A_CHAIN)), 1
        if target.crowded:
            self._thin = int(np.clip(FIRST_CELLS_A_DRAW // self._cells(), 1, FIRST_THINNING))
        starts = self._starts()
        self._several_modes = len(starts) > 1
        self._states = np.repeat(starts[np.arange(target.chains) % len(starts)], self._runs, 0)

    @staticmethod
    def suits(target: Target) -> bool:
        """Whether the priors are conjugate, and the rows few enough to sweep in good time."""
        problem = target.problem
        try:
            Sweep.of(target.priors, problem.sample.take(slice(1)))
        except NotConjugate:
            return False
        return problem.compressible or cells(problem.layout, problem.sample) <= MOST_CELLS_A_DRAW

    def run(self) -> Chains:
        chains, draws = self.target.chains, self.target.draws
        sweep = replace(self._sweep, exchange=self._exchange)
        wanted = math.ceil(draws / self._runs) - sum(len(part[0][0]) for part in self._history)
        moves = self._exchange.repeats if self._exchange else 0
        warm_up = 0 if self._history else max(WARM_UP // (1 + moves // 4), wanted * self._thin // 5)
        with progress.stage("Sampling by Gibbs", warm_up + wanted * self._thin) as stage:
            states = sweep.run(self.rng, self._states, 1, warm_up, stage)[0][:, 0]
            self._history.append(sweep.run(self.rng, states, wanted, self._thin, stage))
        kept, logliks = (np.hstack(parts) for parts in zip(*self._history, strict=True))
        self._states, self._history = kept[:, -1], [(kept, logliks)]
        return Chains(
            kept.reshape(chains, -1, kept.shape[-1])[:, :draws],
            {"loglik": logliks.reshape(chains, -1)[:, :draws]},
            self._sample,
            self._bins,
        )

    def refine(self, probes: Array) -> None:
        self._use(*_rows(self.target, probes, 4 * (self._bins or FEWEST_BINS)))

    def try_harder(self, last: Posterior) -> bool:
        """Run on for some times as long, and thin all the draws by as much."""
        if not self._exchange and (last.stuck or not last.identified):
            self._exchange = _exchange(self.target)
            if self._exchange and self._cells() <= MOST_CELLS_A_DRAW:
                self._history = []
                return True
        if self._several_modes and last.stuck:
            return False
        affordable = int(MOST_CELLS_A_DRAW / (self._thin * self._cells()))
        # A very low ESS is often understated, so a run that promises half enough is worth making.
        if affordable < 2 or not affordable * last.least_ess > LEAST_ESS / 2:
            return False
        times = min(affordable, math.ceil(np.clip(SAFE_ESS / last.least_ess, 2, 10)))
        self._thin *= times
        self._history = [
            (a[:, times - 1 :: times], b[:, times - 1 :: times]) for a, b in self._history
        ]
        return True

    def gap_from_pymc(self, chains: Chains) -> float:
        logliks = chains.statistics["loglik"].ravel()
        draws = chains.draws.reshape(len(logliks), -1)
        return gap_from_pymc(self.target.priors, chains.sample, draws, logliks)

    def _cells(self) -> float:
        """The work of one run's sweep and moves, with its share of the overheads."""
        layout, runs = self.target.problem.layout, self.target.chains * self._runs
        work = cells(layout, self._sample) + SWEEP_OVERHEAD / runs
        if self._exchange:
            each = len(self._exchange.sample) * layout.n_components + MOVE_OVERHEAD / runs
            work += self._exchange.repeats * each
        return work

    def _use(self, sample: Sample, bins: int | None) -> None:
        self._sample, self._bins = sample, bins
        self._sweep = Sweep.of(self.target.priors, sample)
        self._history = []

    def _starts(self) -> Array:
        """Points near those of EM's optima that hold enough of the mass to get chains.

        A short run from each gives its typical log posterior, which stands for the mass.
        """
        starts = self.target.starts
        if len(starts) > 1:
            draws, logliks = self._sweep.run(self.rng, starts, WARM_UP)
            log_posteriors = logliks + self.target.priors.log_density(draws)
            shares = softmax(np.nan_to_num(log_posteriors[:, WARM_UP // 2 :].mean(1), nan=-np.inf))
            starts = draws[np.argsort(-shares)[: max(1, (shares >= SAMPLED_MODE).sum())], -1]
        return starts


def _exchange(target: Target) -> Exchange | None:
    """The moves that follow each sweep: more for more observations, if they cost little."""
    layout, sample = target.problem.layout, target.problem.sample
    coarse = compress(sample, COARSE_BINS) if target.problem.compressible else sample
    affordable = max(2, CELLS_AT_ONCE // (len(coarse) * layout.n_components))
    moves = int(min(sample.total // OBSERVATIONS_A_MOVE, affordable, MOST_MOVES))
    return Exchange.of(target.priors, coarse, moves) if moves else None


def _rows(target: Target, probes: Array, fewest: int) -> tuple[Sample, int | None]:
    """What to sweep over: a binned column where that is quicker, and otherwise all the rows."""
    layout, sample = target.problem.layout, target.problem.sample
    if target.problem.compressible:
        binned, bins = smallest_binning(target.loglik, sample, probes, fewest, whole=True)
        if cells(layout, binned) < cells(layout, sample) / 2:
            return binned, bins
    return sample, None
