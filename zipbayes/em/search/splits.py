"""What splitting a component would gain, and what dropping one would cost.

Both are judged on that component's own rows, with a model of one or two components, so the work
does not grow with the number of the others (after Ueda, Nakano, Ghahramani and Hinton).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import LABELS, Sample
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.search.runs import Runs
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.search.starts import partitions
from zipbayes.em.steps import from_memberships, step
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import admitted, evaluate, log_joint, loglik
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem
from zipbayes.model.resolve import resolve
from zipbayes.reduction.subsampling import subsample


@dataclass(frozen=True, eq=False)
class Split:
    parent: int
    gain: float
    rows: Array
    shares: Array  # of the parent's membership in these rows, which go to the smaller part
    degenerate: bool


class Splitter:
    """For the components of the fit `theta`."""

    def __init__(self, runs: Runs, theta: Array, rng: np.random.Generator) -> None:
        self.sample, self.by_rows, self.rng = runs.sample, runs.subsampled, rng
        self._single, self._pair = (_smaller(runs.problem, theta, k) for k in (1, 2))
        self._possible = admitted(runs.layout, _last_fitted(runs.layout), runs.sample.values)

    @quietly
    def splits(
        self, parent: int, memberships: Array, groups: list[Array], needed: float
    ) -> Iterator[Split]:
        """The best few splits of the component with these memberships, (rows,).

        Some are started from `groups` of rows. There are none if a gain of `needed` is far off.
        """
        rows = np.flatnonzero((memberships > SETTINGS.least_membership) & self._possible)
        if len(rows) < 2:
            return
        own = self.sample.take(rows, (memberships * self.sample.frequencies)[rows]).without(LABELS)
        few = own if groups else subsample(own, SETTINGS.split_rows)
        guard = DegeneracyCheck(self._pair, own, self.by_rows)
        whole = from_memberships(self._single, np.ones((1, len(own))), own)

        def best_after(steps: int, theta: Array) -> tuple[Array, Array]:
            for _ in range(steps):
                theta, _ = step(self._pair, theta, few)
            gains = loglik(self._pair, theta, own) - loglik(self._single, whole, own)
            alive = np.flatnonzero(np.isfinite(gains) & ~guard.collapsed(theta))
            best = alive[np.argsort(-gains[alive])[: 2 * SETTINGS.splits_kept]]
            return theta[best], gains[best]

        starts = self._starts(few, [np.isin(rows, group) for group in groups])
        theta, gains = best_after(SETTINGS.screening_steps, starts)
        if not len(theta) or SETTINGS.optimism * max(gains[0], 0) < needed:
            return
        theta, gains = best_after(SETTINGS.split_steps, theta)
        distinct = np.flatnonzero(np.abs(np.diff(gains, prepend=np.inf)) > 0.02 * np.abs(gains))
        for i in distinct[: SETTINGS.splits_kept]:
            parts = evaluate(self._pair, theta[i], own)[0]
            smaller = parts[(parts @ own.frequencies).argmin()]
            yield Split(parent, gains[i], rows, smaller, bool(guard.spurious(theta[i]).any()))

    def _starts(self, own: Sample, groups: list[Array]) -> Array:
        supply, count = partitions(self._pair, own, self.rng), SETTINGS.split_starts
        parts = [*groups, *islice(supply, count - count // 3)]
        parts += [supply.ball() for _ in range(count // 3)]
        if not self.by_rows:  # a subsample has too few rows of a small cluster
            parts += supply.crowded_balls(count // 3)
        memberships = np.stack([parts, np.subtract(1, parts)], 1) + SETTINGS.hard_share
        return from_memberships(self._pair, memberships, own)

    @quietly
    def merge_costs(self, joint: Array, pairs: Array) -> Array:
        """The loss from one component in place of each of `pairs`, given log(weight × density)."""
        sample = self.sample.take(self._possible).without(LABELS)
        joint = joint[:, self._possible]
        both = np.logaddexp(joint[pairs[:, 0]], joint[pairs[:, 1]])
        memberships = np.exp(both - np.logaddexp.reduce(joint))
        merged = from_memberships(self._single, memberships[:, None], sample)
        weights = memberships @ sample.frequencies / self.sample.total
        after = log_joint(self._single, merged, sample)[:, 0] + np.log(weights)[:, None]
        return np.where(memberships > 0, memberships * (both - after), 0) @ sample.frequencies


def _last_fitted(layout: Layout) -> Block:
    return next(block for block in reversed(layout.blocks) if block.span.start != layout.atom)


def _smaller(problem: Problem, theta: Array, k: int) -> Layout:
    """A model of `k` components like the problem's. What those have in common stays as it is."""
    block, data = _last_fitted(problem.layout), problem.data
    family = problem.model.components[block.span.start]
    layout = resolve(Mixture([family] * k, formula=problem.model.formula), data.columns, data)
    fixed = layout.fixed.copy()
    for place in block.constants:
        values = theta[block.slots[:, place]]
        common = len(set(block.slots[:, place])) < len(values)
        if common or (problem.layout.held[block.slots[:, place]].all() and np.ptp(values) == 0):
            fixed[layout.blocks[0].slots[:, place]] = values[0]
    return replace(layout, fixed=fixed)
