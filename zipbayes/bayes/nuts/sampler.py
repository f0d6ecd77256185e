"""NUTS from each heavy mode, on as few rows as give the same posterior."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.bayes.diagnostics.findings import NOTED_SWITCHING
from zipbayes.bayes.diagnostics.summaries import LEAST_ESS, least_bfmi
from zipbayes.bayes.nuts import zero_part
from zipbayes.bayes.nuts.chains import FLAGS, NutsSettings, run_chains
from zipbayes.bayes.nuts.corrected import corrected_subsample
from zipbayes.bayes.nuts.density import Density, LogDensity
from zipbayes.bayes.nuts.geometry import Whitening, whitening_at_mode
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import SAMPLED_MODE, Chains, Sampler, Target
from zipbayes.errors import InputError
from zipbayes.reduction.policy import smallest_binning

# Tried in turn until the checks pass. Whitening allows a short warm-up.
SETTINGS = (NutsSettings(200, 0.8, 1), NutsSettings(500, 0.95, 2), NutsSettings(1000, 0.99, 4))
# On a lopsided posterior a bold first attempt often fails, and the mode says little of the shape.
CAUTIOUS_SETTINGS = (NutsSettings(200, 0.95, 1), NutsSettings(300, 0.98, 2), SETTINGS[-1])
PILOT, PILOT_DRAWS = NutsSettings(100, 0.8, 1), 200
NEARLY_ENOUGH = 0.75 * LEAST_ESS  # a sound run with such an ESS needs only to be twice as long
SAME_MODE = 2  # modes are one if they are within this many posterior sds
# Time is bounded by counting work, not by a clock, so that a seed gives one result. A cell is one
# Gaussian's density at one value, with its gradient, and takes about 10 ns.
CELLS_A_DRAW = 1_500_000  # over all attempts: about a minute at the default draws
FEWEST_STEPS_A_DRAW = 90  # whatever they cost: enough for two attempts at a fair posterior
GRADIENT_OVERHEAD = 2_000  # in cells
SHALLOWEST_TREE = 5  # enough for a round posterior of any size
DEAR_CELL = 8  # the cost of a density that needs a link or a gamma function


class Nuts(Sampler):
    name = "nuts"

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        super().__init__(target, rng)
        self._level, self._spent = 0, 0.0  # which settings are next, and the gradients used a draw
        self._whitenings: list[Whitening]  # one for each mode that gets chains
        self._positions: list[Array]  # the last run's, in each of those
        self._earlier: Chains | None = None  # a run to which the next is joined
        self._bins: int | None = None
        self._densities = self._ever_fuller()
        if target.problem.compressible:
            self._bin(target.typical_fits())
        else:
            self._use(next(self._densities))

    def run(self) -> Chains:
        target, settings = self.target, self._settings()
        earlier, self._earlier = self._earlier, None
        if self._level == 0 and target.lopsided and not (target.priors.exchangeable or earlier):
            self._run_from_each_mode(
                "Exploring the posterior", PILOT_DRAWS, replace(PILOT, max_depth=settings.max_depth)
            )
            self._refit_whitenings()
        records, energies = self._run_from_each_mode("Sampling by NUTS", target.draws, settings)
        points = [
            whitening.centre + z @ whitening.axes.T
            for whitening, z in zip(self._whitenings, self._positions, strict=True)
        ]
        log_prior, draws = self._density.constrain(np.vstack(points))
        statistics = {name: np.vstack([each[name] for each in records]) for name in records[0]}
        statistics["loglik"] = statistics["lp"] - log_prior.reshape(target.chains, -1)
        self._steps = float(statistics["n_steps"].mean())
        self._spent += self._steps * settings.thin
        self._last = Chains(
            draws.reshape(target.chains, target.draws, -1),
            statistics,
            self._density.sample,
            self._bins,
            self._shares.tolist(),
            least_bfmi(np.vstack(energies)),
        )
        return _joined(earlier, self._last) if earlier else self._last

    def refine(self, probes: Array) -> None:
        if self._bins:
            self._bin(probes, 4 * self._bins)
        else:
            self._use(next(self._densities))

    def try_harder(self, last: Posterior) -> bool:
        sound = all(check.passed for check in last.sampling.checks())
        if (
            sound
            and last.sampling.attempts == 1
            and last.least_ess > NEARLY_ENOUGH
            and not last.stuck
        ):
            self._earlier = self._last
            return True
        if self._level + 1 == len(SETTINGS):
            return False
        # The last settings double the draws, which cannot mend an ESS that is far too low.
        if self._level > 0 and not last.least_ess > LEAST_ESS / 3:
            return False
        self._level += 1
        # Draws that straddle labellings have no one covariance.
        if last.sampling.switched < NOTED_SWITCHING:
            self._refit_whitenings()
        return self._steps <= self._affordable_steps()

    def _run_from_each_mode(
        self, name: str, draws: int, settings: NutsSettings
    ) -> tuple[Sequence[dict[str, Array]], Sequence[Array]]:
        """Keep each mode's positions, and give its statistics and its energies."""
        groups = np.array_split(np.arange(self.target.chains), len(self._whitenings))
        iterations = self.target.chains * (settings.tune + draws * settings.thin)
        with progress.stage(name, iterations) as stage:
            runs = [
                run_chains(
                    self._density.function,
                    whitening,
                    len(group),
                    draws,
                    settings,
                    int(self.rng.integers(2**62)),
                    stage,
                )
                for whitening, group in zip(self._whitenings, groups, strict=True)
            ]
        positions, records, energies = zip(*runs, strict=True)
        self._positions = [z.reshape(-1, z.shape[-1]) for z in positions]
        return records, energies

    def _refit_whitenings(self) -> None:
        self._whitenings = list(map(Whitening.refitted, self._whitenings, self._positions))

    def _affordable_steps(self) -> float:
        """How many gradients each transition of the next attempt may take."""
        layout = self.target.problem.layout
        cheap = not layout.regressions and all(block.family.conjugates for block in layout.blocks)
        cells = self._density.cost * max(
            layout.n_components * (1 if cheap else DEAR_CELL), len(layout) / 8
        )
        allowed = max(CELLS_A_DRAW / (GRADIENT_OVERHEAD + cells), FEWEST_STEPS_A_DRAW)
        return (allowed - self._spent) / SETTINGS[self._level].thin

    def _settings(self) -> NutsSettings:
        """A tree of depth d takes up to 2ᵈ gradients, but seldom all of them."""
        settings = (CAUTIOUS_SETTINGS if self.target.lopsided else SETTINGS)[self._level]
        depth = round(math.log2(max(self._affordable_steps(), 2**SHALLOWEST_TREE)))
        return replace(settings, max_depth=min(settings.max_depth, depth))

    def _ever_fuller(self) -> Iterator[LogDensity]:
        """The densities to sample in turn, for as long as each proves too far from all the rows."""
        problem, priors, starts = self.target.problem, self.target.priors, self.target.starts
        linear = zero_part.suits(problem)
        # A subsample's correction holds near one mode only.
        if len(starts) == 1 and not (linear and self.target.lopsided):
            subsample = corrected_subsample(problem, priors, starts[0])
            if not linear or subsample.cost < zero_part.greatest_cost(problem):
                yield subsample
        whole = Density(priors, problem.sample)
        if linear:
            yield from zero_part.approximations(whole, self._modes(whole)[0])
        yield whole

    def _bin(self, probes: Array, fewest: int | None = None) -> None:
        target = self.target
        binned, self._bins = smallest_binning(target.loglik, target.problem.sample, probes, fewest)
        self._use(Density(target.priors, binned))

    def _use(self, density: LogDensity) -> None:
        modes, self._shares = self._modes(density)
        heavy = np.clip((self._shares >= SAMPLED_MODE).sum(), 1, self.target.chains)
        self._density, self._whitenings = density, modes[:heavy]

    @progress.stage("Compiling the model and finding its modes")
    def _modes(self, density: LogDensity) -> tuple[list[Whitening], Array]:
        """The distinct modes near EM's optima, heaviest first, and their shares of the mass."""
        function, modes = density.function(), list[Whitening]()
        for theta in self.target.starts:
            point = self.target.priors.unconstrained(theta)
            if np.isfinite(np.hstack(function(point))).all():
                mode = whitening_at_mode(function, point)
                if all(other.distance(mode) > SAME_MODE for other in modes):
                    modes.append(mode)
        if not modes:
            raise InputError("The priors give no weight to any fit of these data. Widen them.")
        shares = softmax([mode.log_mass(function) for mode in modes])
        order = np.argsort(-shares)
        return [modes[i] for i in order], shares[order]


def _joined(first: Chains, second: Chains) -> Chains:
    """Each chain's two runs laid end to end, and thinned by two."""

    def pairs(a: Array, b: Array) -> Array:
        return np.hstack([a, b]).reshape(len(a), -1, 2, *a.shape[2:])

    statistics = {}
    for name, values in first.statistics.items():
        both = pairs(values, second.statistics[name])
        statistics[name] = both.max(2) if name in FLAGS.values() else both[:, :, -1]
    assert first.bfmi is not None and second.bfmi is not None
    draws, bfmi = pairs(first.draws, second.draws)[:, :, -1], min(first.bfmi, second.bfmi)
    return replace(second, draws=draws, statistics=statistics, bfmi=bfmi)
