"""Naming a mistake by making it: a suspect is named if its draws are like the user's.

Each faulty sampler starts from the user's own draws. If it is the one that made them, it is
already in its stationary distribution, even one with several modes; if not, it soon leaves.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import softmax

from zipbayes import progress
from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.auditing.differences import Runs, differences
from zipbayes.auditing.faults import faults
from zipbayes.auditing.implied_priors import implied_priors
from zipbayes.auditing.reference import Reference
from zipbayes.bayes.gibbs.steps import NotConjugate
from zipbayes.bayes.gibbs.sweep import Sweep, cells
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.mistakes.slips import slips
from zipbayes.mistakes.wrong_priors import wrong_priors
from zipbayes.reduction.binning import compress

GLANCE, TRIAL = 400, 4_000  # draws of every suspect, and of each that is still plausible
RUNS = (8, 32)  # the fewest and the most that a faulty sampler makes at once
CELLS_AT_ONCE = 32_000  # which decides between those
MOST_CELLS = 50_000  # of one run's sweep; past it, trying every fault would take minutes
BINS = 128  # of a long column
MOST_TRIALS = 12
PLAUSIBLE = 0.8  # the largest shift in sds, or log ratio of sds, at a glance
LEEWAY = 0.05  # is added to each error, for another order of the steps or another formula
NUDGE, BLUR = 0.2, 0.03  # in the posterior's sds; see `_leniently`
MATCH = 4  # errors, within which every location and spread must lie
RIVAL = 6  # in χ²: a suspect that fits worse than the best by more is not listed
LEAST_EFFECTIVE = 500  # draws after reweighting, below which the result is not known
PRIOR_SHIFT = 0.15  # in sds
MOST_SLOPES = 2_000_000  # draws × rows from which a prior is worked out
STRAY = 0.1  # a run with this share of its draws beyond all the user's has left their region
MOST_CODES = 3


@dataclass(frozen=True)
class Suspect:
    code: str
    detail: str
    run: Callable[[int], Array]  # about so many draws, (draws, unknowns)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    reference: Reference
    draws: Array  # the user's, without any burn-in
    seed: int

    @quietly
    def mistakes(self) -> list[tuple[str, str]]:
        """The code and the detail of each that fits, and fits better than no mistake."""
        layout = self.reference.layout
        frozen = [i for i in layout.estimated if np.ptp(self.draws[:, i]) == 0]
        if frozen:
            names = dict.fromkeys(layout.unknowns[i].parameter.name for i in frozen)
            return [("not-drawn", f"{name} never changes") for name in names]
        theirs = self.reference.features(evenly_spaced(self.draws, 5 * TRIAL))
        as_is = Runs(theirs, self.reference.values[:, :-1])
        found = self._fitting(list(self._suspects()), as_is)
        # Some prior can mimic many a mistake, so that is the last resort. One that only narrows
        # the draws would have to be centred on the answer, which is no slip.
        if not found and np.abs(as_is.shifts).max() > PRIOR_SHIFT:
            return self._fitting(list(self._unusual_priors()), as_is)
        return found

    @quietly
    def stranded(self, values: Array) -> bool:
        """Whether a right sampler that never left the region of these draws would give them.

        A posterior may have a minor mode that a right chain finds once in thousands of sweeps.
        `values` are the draws' quantities.
        """
        reference = self.reference
        if not (sweep := self._sweep(reference.priors)):
            return False
        runs = reference.quantities(self._run(sweep, 2 * TRIAL))
        runs = runs.reshape(self._runs, -1, runs.shape[-1])
        outside = ((runs < values.min(0)) | (runs > values.max(0))).any(-1).mean(1)
        stayed = np.vstack([values[:0], *runs[outside < STRAY]])
        if len(stayed) < TRIAL:
            return False
        partial_view = differences(Runs(stayed, reference.values), reference.names)
        return bool(partial_view) and not differences(Runs(values, stayed), reference.names)

    def _fitting(self, suspects: list[Suspect], as_is: Runs) -> list[tuple[str, str]]:
        theirs = as_is.values[0]
        few, glances = evenly_spaced(theirs, 2 * GLANCE), []
        for suspect in progress.each("Trying mistakes", suspects):
            if runs := self._beside(few, suspect, GLANCE):
                glances.append((np.abs([runs.shifts, runs.log_ratios]).max(), suspect))
        glances.sort(key=lambda pair: pair[0])
        blameless, fits = (_misfits(as_is) ** 2).sum(), []
        for gap, suspect in glances[:MOST_TRIALS]:
            if gap < PLAUSIBLE and (runs := self._beside(theirs, suspect, TRIAL)):
                misfits = _misfits(runs)
                if misfits.max() < MATCH and (misfits**2).sum() < blameless - RIVAL:
                    fits.append(((misfits**2).sum(), suspect.code, suspect.detail))
        best = [fit[1:] for fit in sorted(fits) if fit[0] < min(fits)[0] + RIVAL]
        codes = list(dict.fromkeys(code for code, _ in best))[:MOST_CODES]
        return [(code, detail) for code, detail in best if code in codes]

    def _beside(self, theirs: Array, suspect: Suspect, count: int) -> Runs | None:
        """None if the suspect breaks down, as the user's sampler did not."""
        with suppress(ValueError):  # NumPy refuses to draw with NaN, and to invert it
            if np.isfinite(draws := suspect.run(count)).all():
                return self._leniently(theirs, self.reference.features(draws))
        return None

    def _leniently(self, theirs: Array, suspected: Array) -> Runs:
        """Ranks would magnify differences far below the posterior's sd where draws barely vary.

        There, rounding matters, and so does which estimate took the place of a draw.
        """
        sd, rng = self.reference.values[:, :-1].std(0), np.random.default_rng(self.seed)
        reach = NUDGE * (sd - theirs.std(0)).clip(0)
        suspected = suspected + np.nan_to_num(theirs.mean(0) - suspected.mean(0)).clip(
            -reach, reach
        )
        first, second = (
            run + BLUR * sd * rng.standard_normal(run.shape) for run in (theirs, suspected)
        )
        return Runs(first, second)

    def _suspects(self) -> Iterator[Suspect]:
        reference, layout = self.reference, self.reference.layout
        right = partial(evenly_spaced, reference.draws)
        for slip in slips(layout):
            for change in (slip.made, slip.undone):
                run = partial(lambda change, count: change(right(count)), change)
                yield Suspect(slip.code, "in the saved draws", run)
        if sweep := self._sweep(reference.priors):
            for code, detail, faulty in faults(sweep):
                yield Suspect(code, detail, partial(self._run, faulty))
        for code, detail, priors in wrong_priors(reference.priors):
            yield from self._under(code, detail, priors)
        for detail, log_ratios in self._without_jacobians():
            if reweighted := self._reweighted(log_ratios):
                yield Suspect("missing-jacobian", detail, reweighted)

    def _unusual_priors(self) -> Iterator[Suspect]:
        draws = evenly_spaced(self.draws, min(TRIAL, 2 + MOST_SLOPES // len(self._rows)))
        for name, priors in implied_priors(self.reference.priors, draws, self._rows):
            yield from self._under("wrong-prior", f"on {name}", priors)

    def _under(self, code: str, detail: str, priors: Priors) -> Iterator[Suspect]:
        """Reweighting is quicker than sampling, and takes any prior that is near enough."""
        draws, stated = self.reference.draws, self.reference.priors
        if reweighted := self._reweighted(priors.log_density(draws) - stated.log_density(draws)):
            yield Suspect(code, detail, reweighted)
        elif sweep := self._sweep(priors):
            yield Suspect(code, detail, partial(self._run, sweep))

    def _without_jacobians(self) -> Iterator[tuple[str, Array]]:
        """A walk on the scale of a link that leaves out its Jacobian weights draws by its slope."""
        layout, draws = self.reference.layout, self.reference.draws
        by_name: dict[str, Array] = {}
        for index, unknown in enumerate(layout.unknowns):
            low, name = layout.bounds[0, index], unknown.parameter.name
            if low == 0 and not layout.held[index]:
                # Both weights count, which makes the logit's w (1 − w).
                by_name[name] = by_name.get(name, 0) - np.log(draws[:, index])
        if len(by_name) > 1:
            by_name[" and ".join(by_name)] = np.sum(list(by_name.values()), 0)
        yield from ((f"in the proposals of {name}", ratios) for name, ratios in by_name.items())

    def _reweighted(self, log_ratios: Array) -> Callable[[int], Array] | None:
        """Systematic resampling keeps the draws' order, so repeats show in the ESS."""
        importance = softmax(np.nan_to_num(log_ratios, nan=-np.inf))
        if not 1 / (importance @ importance) >= LEAST_EFFECTIVE:
            return None
        ends = importance.cumsum()
        return lambda n: self.reference.draws[np.searchsorted(ends, (np.arange(n) + 0.5) / n)]

    @cached_property
    def _rows(self) -> Sample:
        problem = self.reference.mle.problem
        if problem.compressible:
            binned = compress(problem.sample, BINS, whole=True)
            return min(problem.sample, binned, key=partial(cells, problem.layout))
        return problem.sample

    def _sweep(self, priors: Priors) -> Sweep | None:
        with suppress(NotConjugate):
            if cells(priors.layout, self._rows) <= MOST_CELLS:
                return Sweep.of(priors, self._rows)
        return None

    @cached_property
    def _runs(self) -> int:
        runs = np.clip(CELLS_AT_ONCE // cells(self.reference.layout, self._rows), *RUNS)
        return min(int(runs), len(self.draws))

    def _run(self, sweep: Sweep, count: int) -> Array:
        starts, each = evenly_spaced(self.draws, self._runs), count // self._runs
        draws = sweep.run(np.random.default_rng(self.seed), starts, each + each // 3)[0]
        return draws[:, -each:].reshape(-1, len(sweep.layout))


def _misfits(runs: Runs) -> Array:
    """Of each location and spread, in errors."""
    gaps = runs.location, runs.spread
    return np.concatenate([np.abs(g.sizes) / np.hypot(g.errors, LEEWAY) for g in gaps])
