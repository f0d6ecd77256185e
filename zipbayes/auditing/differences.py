"""Whether two runs sample one distribution, allowing for the Monte Carlo error of both.

Each quantity is replaced by the normal scores of its ranks among both runs. If the runs agree,
the scores are standard normal whatever the posterior's shape, so the errors of their means, sds
and tails follow from the effective sample sizes alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from zipbayes.arrays import Array, quietly
from zipbayes.threads import WARNING_FILTERS_LOCK

Aspect = Literal["location", "spread", "lower tail", "upper tail", "correlation"]

FALSE_ALARMS = 0.003  # the chance that a right run fails any test, shared among them by Bonferroni
DRAWS_A_DEGREE = 4  # an ESS is itself an estimate, with a degree of freedom for so many draws
TAIL = 1.96  # the score at the end of a 95% interval
# Rounded draws and binned data cause differences as small as these, which mislead nobody.
NEGLIGIBLE: dict[Aspect, float] = {
    "location": 0.05,  # sds
    "spread": 0.04,  # in the log of the sd
    "lower tail": 0.03,  # in the root of its share: 2.5% against 1.6% or 3.5%
    "upper tail": 0.03,
    "correlation": 0.05,  # in Fisher's z
}
LARGE_SHIFT, LARGE_RATIO = 0.7, 0.15  # in sds, and in the log of the sd
ASTRAY = 0.25  # with such a share beyond all the other run's draws, no ESS is needed to tell


@dataclass(frozen=True)
class Gaps:
    """How far one aspect of the first run is from the second's, for each quantity or pair."""

    aspect: Aspect
    subjects: Array  # (tests, 1 or 2): the quantities
    sizes: Array
    errors: Array
    effective: Array  # the draws on which each error rests

    def limits(self, tests: int) -> Array:
        """The largest size that chance explains, among so many tests."""
        degrees = np.maximum(self.effective / DRAWS_A_DEGREE, 1)
        return -stdtrit(degrees, FALSE_ALARMS / (2 * tests)) * self.errors


class Runs:
    """Two runs' quantities, (draws, quantities), each with its chains end to end.

    The errors take the first run's ESS to be too high by the factor `optimism`.
    """

    def __init__(self, first: Array, second: Array, optimism: float = 1) -> None:
        from scipy.stats import rankdata

        self.values, self.optimism = (first, second), optimism
        ranks = rankdata(np.vstack(self.values), axis=0)
        self.scores = np.split(ndtri((ranks - 0.5) / len(ranks)), [len(first)])

    @property
    def shifts(self) -> Array:
        return self.scores[0].mean(0) - self.scores[1].mean(0)

    @property
    def log_ratios(self) -> Array:
        """Of the sds. A quantity that never changes has a tiny one."""
        first, second = (np.log(scores.std(0) + 1e-6) for scores in self.scores)
        return first - second

    @cached_property
    def effective(self) -> Array:
        """(runs, 2, quantities): the ESS for a mean, and that for a variance."""
        return np.array([[ess(z), ess((z - z.mean(0)) ** 2)] for z in self.scores])

    @cached_property
    def location(self) -> Gaps:
        return self._gaps("location", self.shifts, 1, self.effective[:, 0])

    @cached_property
    def spread(self) -> Gaps:
        return self._gaps("spread", self.log_ratios, 1 / 2, self.effective[:, 1])

    def tail(self, aspect: Aspect, sign: int) -> Gaps:
        # A soft edge keeps rounded draws from falling all on one side. The root steadies the error.
        beyond = [(sign * z - TAIL + 0.5).clip(0, 1) for z in self.scores]
        first, second = (np.sqrt(each.mean(0)) for each in beyond)
        pooled = np.vstack(beyond)
        variance = pooled.var(0) / (4 * pooled.mean(0))
        # A run that has missed the tail cannot show how long it would stay there.
        effective = np.minimum([ess(each) for each in beyond], self.effective.max(1))
        return self._gaps(aspect, first - second, variance, effective)

    def correlation(self) -> Gaps:
        a, b = np.triu_indices(self.scores[0].shape[1], 1)
        units = [np.nan_to_num((z - z.mean(0)) / z.std(0)) for z in self.scores]
        first, second = ((u.T @ u / len(u))[a, b].clip(-0.9999, 0.9999) for u in units)
        # The variance of a correlation, from the second run's fourth moments.
        u, r = units[1], second
        squares, cubes = (u**2).T @ u**2 / len(u), (u**3).T @ u / len(u)
        fourths = squares[a, a] + squares[b, b] + 2 * squares[a, b]
        variance = squares[a, b] - r * (cubes[a, b] + cubes[b, a]) + r**2 / 4 * fourths
        least = self.effective.min(1)
        sizes, effective = np.arctanh(first) - np.arctanh(r), np.minimum(least[:, a], least[:, b])
        return self._gaps("correlation", sizes, variance / (1 - r**2) ** 2, effective, np.c_[a, b])

    def _gaps(
        self,
        aspect: Aspect,
        sizes: Array,
        variance: Array | float,
        effective: Array,
        subjects: Array | None = None,
    ) -> Gaps:
        subjects = np.arange(len(sizes))[:, None] if subjects is None else subjects
        effective = effective / [[self.optimism], [1]]
        errors = np.sqrt(variance * (1 / effective).sum(0))
        return Gaps(aspect, subjects, sizes, errors, effective.min(0))


@dataclass(frozen=True)
class Difference:
    aspect: Aspect
    quantities: tuple[str, ...]
    direction: str

    def __str__(self) -> str:
        return f"the {self.aspect} of {' and '.join(self.quantities)} is {self.direction}"


_DIRECTIONS = {"location": ("too low", "too high"), "spread": ("too narrow", "too wide")}
_DIRECTIONS |= dict.fromkeys(["lower tail", "upper tail"], ("too light", "too heavy"))
_DIRECTIONS["correlation"] = _DIRECTIONS["location"]


@quietly
def differences(runs: Runs, names: list[str]) -> list[Difference]:
    """Those that chance does not explain. Tails and correlations count where all else agrees."""
    first, second = runs.values
    astray = ((first < second.min(0)) | (first > second.max(0))).mean(0) > ASTRAY
    moved = np.abs(np.median(first, 0) - np.median(second, 0)) > second.std(0)
    certain = {"location": astray & moved, "spread": astray & ~moved}
    # A large shift squeezes the scores, so the values themselves must bear a spread out.
    log_ratios = np.log(first.std(0) / second.std(0)) * np.sign(runs.log_ratios)
    squeezed = (np.abs(runs.shifts) > LARGE_SHIFT) & ~(log_ratios > LARGE_RATIO)
    tails = [runs.tail("lower tail", -1), runs.tail("upper tail", 1)]
    found: list[Difference] = []
    # Half the chance of a false alarm goes to what most mistakes move.
    for stage in ([runs.location, runs.spread], [*tails, runs.correlation()]):
        explained = {name for difference in found for name in difference.quantities}
        tests = 2 * sum(len(gaps.sizes) for gaps in stage)
        for gaps in stage:
            beyond = np.abs(gaps.sizes) > np.maximum(gaps.limits(tests), NEGLIGIBLE[gaps.aspect])
            if gaps is runs.spread:
                beyond &= ~squeezed
            for at in np.flatnonzero(beyond | certain.get(gaps.aspect, False)):
                subjects = tuple(names[each] for each in gaps.subjects[at])
                if explained.isdisjoint(subjects):
                    direction = _DIRECTIONS[gaps.aspect][int(gaps.sizes[at] > 0)]
                    found.append(Difference(gaps.aspect, subjects, direction))
    return found


@quietly
def ess(values: Array) -> Array:
    """Of each column's mean. Draws that never change, or that alternate, count as independent."""
    from arviz_stats.base import array_stats

    with WARNING_FILTERS_LOCK:
        return np.fmin(array_stats.ess(values.T[:, None], method="mean"), len(values))
