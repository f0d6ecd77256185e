"""The posterior of quantities and effects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from zipbayes.arrays import Array, evenly_spaced
from zipbayes.bayes.diagnostics.summaries import Summary, summarize
from zipbayes.display import Grid, interval, number, plain
from zipbayes.quantities import Definitions, Effects, Quantities, at_draws, requested

if TYPE_CHECKING:
    from zipbayes.bayes.result import Posterior

TRIAL_DRAWS = 4  # enough to see what a quantity depends on


@dataclass(frozen=True, eq=False)
class Derived:
    """One quantity's draws. They are NaN if it belongs to a component that is not identified."""

    draws: Array  # (chains, draws)
    at_mode: float


class WithQuantities:
    """The part of `Posterior` that concerns functions of the parameters."""

    level: float
    quantity_draws: dict[str, Derived]

    @property
    def _posterior(self) -> "Posterior":
        return cast("Posterior", self)

    def with_quantities(self, quantities: Definitions | None) -> "Posterior":
        """A copy with more `quantities`. Nothing is sampled again.

        Parameters
        ----------
        quantities : mapping
            As for `fit_em`.

        Returns
        -------
        Posterior
            Its `quantity_draws[name].draws` are (chains, draws).

        Examples
        --------
        >>> import zipbayes as zb
        >>> posterior = zb.fit_bayes(zb.ZIP(), [0, 0, 3, 5] * 20, sampler="gibbs")
        >>> round(posterior.with_quantities({"average": "mean"}).quantities["average"].mean)
        2
        """
        if not quantities:
            return self._posterior
        found = _derive(self._posterior, requested(self._posterior.problem, quantities))
        return replace(self._posterior, quantity_draws=self.quantity_draws | found)

    @cached_property
    def effect_draws(self) -> dict[str, Derived]:
        return _derive(self._posterior, Effects.of(self._posterior.problem))

    @cached_property
    def quantities(self) -> dict[str, Summary]:
        return _summaries(self.quantity_draws, self.level)

    @cached_property
    def effects(self) -> dict[str, Summary]:
        return _summaries(self.effect_draws, self.level)

    def _quantity_section(self) -> dict[str, Any]:
        effects = {"effects": self.effects} if self._posterior.problem.model.formula else {}
        return plain({"quantities": self.quantities, **effects})


def summary_grid(kind: str, summaries: dict[str, Summary], level: float) -> Grid:
    header = [kind, "Mean", "SD", f"{100 * level:g}% interval", "R-hat", "Bulk ESS", "Tail ESS"]
    rows = [
        [
            name,
            number(summary.mean, summary.sd),
            number(summary.sd, summary.sd),
            interval(summary.lower, summary.upper, summary.sd),
            *summary.diagnostic_cells(),
        ]
        for name, summary in summaries.items()
    ]
    return Grid([*header, "MCSE"], rows)


def _derive(posterior: "Posterior", quantities: Quantities) -> dict[str, Derived]:
    if not quantities.definitions:
        return {}
    values = at_draws(quantities, np.vstack([posterior.flat, posterior.mode]))
    if not posterior.identified:
        values[:, _blurred(posterior, quantities)] = np.nan
    return {
        name: Derived(each[:-1].reshape(posterior.draws.shape[:2]), float(each[-1]))
        for name, each in zip(quantities.definitions, values.T, strict=True)
    }


def _summaries(derived: dict[str, Derived], level: float) -> dict[str, Summary]:
    return {name: summarize(each.draws[..., None], level)[0] for name, each in derived.items()}


def _blurred(posterior: "Posterior", quantities: Quantities) -> Array:
    """Which quantities read a component that is not identified, and depend on its label."""
    layout = posterior.problem.layout
    draws = evenly_spaced(posterior.flat, TRIAL_DRAWS)
    order = np.arange(layout.n_components)
    for members in layout.exchangeable:
        order[members] = np.roll(members, 1)
    relabelled = layout.relabel(draws, np.tile(order, (len(draws), 1)))
    own = np.concatenate([layout.own_indices(j) for j in posterior.unidentified_components])
    exchanged = draws.copy()
    exchanged[:, own] = np.roll(draws[:, own], 1, axis=0)
    before, *after = np.split(quantities(np.vstack([draws, relabelled, exchanged])), 3)
    changed = ~np.isclose(after, before, rtol=1e-7, atol=0, equal_nan=True)
    return np.asarray(changed.any(1).all(0))
