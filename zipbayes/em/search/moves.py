"""Moves: starts that drop a component where it does little, and split another with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.em.search.runs import Runs
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.search.splits import Split, Splitter
from zipbayes.em.search.starts import starts_from
from zipbayes.em.starts import fitted_components
from zipbayes.model.likelihood import log_joint, normalize

NEVER = -1e9  # a log density that stands for none, and keeps sums finite
Move = tuple[int, Split]  # the component to drop, and the split that it then takes a part of


@dataclass(frozen=True, eq=False)
class Moves:
    """The moves from the fit `theta`. Its `degenerate` components, if any, must all move."""

    runs: Runs
    theta: Array
    rng: np.random.Generator
    degenerate: tuple[int, ...] = ()

    def starts(self, groups: list[Array], limit: int) -> Array:
        """Up to `limit` starts, best first. `groups` are rows that the fit is known to miss."""
        ranked = self._ranked(groups)
        if self.degenerate:
            plans = [self._together(ranked[skip:]) for skip in range(min(limit, len(ranked)))]
        else:
            sound = [move for move in ranked if not move[1].degenerate]
            narrow = [move for move in ranked if move[1].degenerate]
            gainful = self._together([move for move in sound if self._net_gain(move) > 0])
            plans = [[move] for move in sound[:limit] + narrow[:1]]
            if len(gainful) > 1:
                plans.insert(0, gainful)
            plans += [[move] for move in self._from_overlap(groups)]
        return self._starts(plans)

    def starts_onto(self, groups: list[Array]) -> Array:
        """Starts that just put the least useful component on each of the first groups."""
        if not self._movable:
            return self._starts([])
        moves = [*self._straight_onto(self._weakest, groups), *self._from_overlap(groups)]
        return self._starts([[move] for move in moves])

    def _starts(self, plans: list[list[Move]]) -> Array:
        memberships = [self._memberships_after(plan) for plan in plans]
        if not memberships:
            return np.empty((0, len(self.theta)))
        layout, sample = self.runs.layout, self.runs.sample
        return starts_from(layout, np.array(memberships) + SETTINGS.hard_share, sample)

    def _ranked(self, groups: list[Array]) -> list[Move]:
        """The moves that are worth a try, by what they seem to gain."""
        if not self._movable:
            return []
        memberships, weakest = self._without(self.degenerate), self._weakest
        moves = [
            (dropped, split)
            for split in self._splits(self._fitted, memberships, groups, self._costs[weakest])
            for dropped in self._movable
            if dropped != split.parent
        ]
        if not self.degenerate and memberships[weakest].mean() < SETTINGS.small_share:
            moves += self._choosing_again(weakest, groups)
        if self._costs[weakest] < SETTINGS.long_shot:
            moves += self._straight_onto(weakest, groups)
        hopeful = [move for move in moves if self._is_worth_trying(*move)]
        return sorted(hopeful, key=self._net_gain, reverse=True)

    def _choosing_again(self, small: int, groups: list[Array]) -> Iterator[Move]:
        """Merged with its heir and split off anew: it may be in place, but with the wrong rows."""
        merged = self._without((small,))
        for split in self._splits([self._heirs[small]], merged, groups, self._costs[small]):
            yield small, split

    def _straight_onto(self, weak: int, groups: list[Array]) -> Iterator[Move]:
        """A group that lies across two parents shows in neither one's split, so none is fitted."""
        others = self._without((weak, *self.degenerate))
        for group in groups[: SETTINGS.direct_moves]:
            parent, half = int(others[:, group].sum(1).argmax()), np.full(len(group), 0.5)
            yield weak, Split(parent, self._costs[weak], group, half, degenerate=False)

    def _from_overlap(self, groups: list[Array]) -> Iterator[Move]:
        """The least distinct component onto the first group, where every drop seems costly.

        A cost holds the other components still, which overstates it where three overlap.
        """
        if groups and self._movable and self._costs[self._weakest] >= SETTINGS.long_shot:
            memberships, frequencies = (
                self._without(())[self._movable],
                self.runs.sample.frequencies,
            )
            distinctness = (
                np.square(memberships) @ frequencies / (memberships @ frequencies + 1e-300)
            )
            if distinctness.min() < SETTINGS.distinct:
                yield from self._straight_onto(self._movable[distinctness.argmin()], groups[:1])

    def _splits(
        self, parents: list[int], memberships: Array, groups: list[Array], cost: float
    ) -> Iterator[Split]:
        """Of each parent, unless it is far from repaying `cost`. Its share of `groups` seeds it."""
        needed = (cost - SETTINGS.long_shot) / SETTINGS.optimism
        for parent in parents:
            own = [g for g in groups if memberships[parent, g].mean() > SETTINGS.small_share]
            yield from self._splitter.splits(parent, memberships[parent], own, needed)

    def _is_worth_trying(self, dropped: int, split: Split) -> bool:
        cost = self._costs[dropped]
        if split.degenerate:  # it will be set aside, but users should hear of a large gain
            if self.runs.subsampled or self.degenerate:
                return False
            enough_rows = split.shares.sum() > SETTINGS.narrow_rows
            return enough_rows and split.gain > cost + SETTINGS.narrow_gain
        return SETTINGS.optimism * max(split.gain, 0) + SETTINGS.long_shot > cost

    def _net_gain(self, move: Move) -> float:
        dropped, split = move
        return float(split.gain - self._costs[dropped])

    def _together(self, ranked: list[Move]) -> list[Move]:
        """As many of the moves as touch no component twice."""
        plan, touched = [], set[int]()
        for dropped, split in ranked:
            if not {dropped, split.parent} & touched:
                plan.append((dropped, split))
                touched |= {dropped, split.parent}
                if not self.degenerate:  # its cost counted on its heir's staying as it is
                    touched.add(self._heirs[dropped])
        return plan

    def _memberships_after(self, plan: list[Move]) -> Array:
        memberships = self._without((*self.degenerate, *(dropped for dropped, _ in plan)))
        for dropped, split in plan:
            taken = memberships[split.parent, split.rows] * split.shares
            memberships[split.parent, split.rows] -= taken
            memberships[dropped, split.rows] = taken
        return memberships

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.runs, self.theta, self.rng)

    @cached_property
    def _fitted(self) -> list[int]:
        everyone = fitted_components(self.runs.layout)
        return [j for j in everyone if j not in self.degenerate]

    @cached_property
    def _movable(self) -> list[int]:
        return [j for j in self.degenerate or self._fitted if j not in self.runs.layout.classes]

    @property
    def _weakest(self) -> int:
        return min(self._movable, key=self._costs.item)

    @cached_property
    def _joint(self) -> Array:
        layout, sample = self.runs.layout, self.runs.sample
        return np.fmax(log_joint(layout, self.theta, sample), NEVER)

    def _without(self, components: tuple[int, ...]) -> Array:
        """The memberships, when the other components share out these ones' rows."""
        joint = self._joint.copy()
        joint[list(components)] = -np.inf
        return normalize(joint)[0]

    @cached_property
    def _heirs(self) -> dict[int, int]:
        """For each component, the one that would take most of its rows."""
        counts = self._without(()) * self.runs.sample.frequencies
        heirs = {}
        for j in self._fitted:
            others = [i for i in self._fitted if i != j]
            heirs[j] = others[np.bincount(self._joint[others].argmax(0), counts[j]).argmax()]
        return heirs

    @cached_property
    @quietly
    def _costs(self) -> Array:
        """Of dropping each component: by merging it with its heir, or just leaving it out."""
        sample, memberships = self.runs.sample, self._without(())
        if self.degenerate:
            return np.zeros(len(memberships))
        weights = memberships @ sample.frequencies / sample.total
        costs = sample.total * np.log1p(-weights) - np.log1p(-memberships) @ sample.frequencies
        merged = self._splitter.merge_costs(self._joint, np.array(list(self._heirs.items())))
        costs[self._fitted] = np.fmin(costs[self._fitted], merged)
        return costs
