"""`audit`: from a model, its data and someone's draws to a verdict."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from zipbayes import limits, progress
from zipbayes.arrays import Array, quietly
from zipbayes.auditing.burn_in import burn_in, stacked_chains
from zipbayes.auditing.diagnosis import Diagnosis
from zipbayes.auditing.differences import Runs, differences
from zipbayes.auditing.draws.chains import read_draws
from zipbayes.auditing.reference import Reference
from zipbayes.auditing.result import Audit
from zipbayes.bayes.priors.stated import Given, stated_priors
from zipbayes.display import counted, listing
from zipbayes.em.fit import fit_em
from zipbayes.errors import InputError, whole_number
from zipbayes.mistakes.causes import SAMPLER_TEXTS, causes
from zipbayes.model.layout import Layout
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem, prepare

WEIGHT_SUM = 0.02  # how far from 1 the sum of the weights may be, once they are rounded


class Auditor:
    """One posterior, which is computed once for any number of samplers' draws."""

    def __init__(self, problem: Problem, priors: Given | None, seed: int = 0) -> None:
        if not problem.layout.n_params:
            raise InputError("Every parameter is fixed, so there are no draws to audit. Free one.")
        self.problem, self.stated = problem, stated_priors(problem.layout, priors)
        self.seed = whole_number("The seed", seed, 0, limits.SEED)

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(fit_em(self.problem.model, self.problem.data), self.stated, self.seed)

    @progress.stage("Auditing the draws")
    @quietly
    def audit(self, source: Any, *, hints: bool = False, **reading: Any) -> Audit:
        """`reading` goes to `read_draws`."""
        layout = self.problem.layout
        read = read_draws(source, layout, **reading)  # first, so that bad input is refused at once
        reference, chains = self.reference, read.chains
        values = [reference.quantities(chain) for chain in chains]
        extremes = np.quantile(reference.values, [0, 1], axis=0)
        if len(chains) == 1:
            count = stacked_chains(values[0], extremes)
            chains, values = np.split(chains[0], count), np.split(values[0], count)
        dropped = [burn_in(chain, extremes) for chain in values]
        draws, kept = (
            np.vstack([chain[cut:] for chain, cut in zip(each, dropped, strict=True)])
            for each in (chains, values)
        )
        runs = Runs(kept, reference.values, reference.optimism)
        found, impossible = differences(runs, reference.names), _impossible(layout, draws)
        mistakes = [("burn-in", f"{counted(sum(dropped), 'draw')} dropped")] if any(dropped) else []
        diagnosis, suspicious = Diagnosis(reference, draws, self.seed), found and not impossible
        stranded = bool(suspicious) and diagnosis.stranded(kept)
        if suspicious and not stranded:
            mistakes += diagnosis.mistakes()
        return Audit(
            reference=reference,
            chains=values,
            burn_in=dropped,
            columns=read.columns,
            effective=runs.effective[0, 0],
            differences=found,
            impossible=impossible,
            stranded=stranded,
            causes=causes(SAMPLER_TEXTS, mistakes, ["The draws"]),
            default_priors=[
                name
                for name in dict.fromkeys(u.parameter.name for u in layout.unknowns)
                if _takes_default(layout, name, self.stated)
            ],
            hints=hints,
        )


def _takes_default(layout: Layout, name: str, stated: Mapping[int, Any]) -> bool:
    indices = {i for i in layout.estimated if layout.unknowns[i].parameter.name == name}
    return bool(indices) and indices.isdisjoint(stated)


def _impossible(layout: Layout, draws: Array) -> str:
    """What no posterior of this model allows, if the draws have any such thing."""
    outside = ((draws < layout.bounds[0]) | (draws > layout.bounds[1])).any(0)
    if names := [layout.names[index] for index in layout.estimated if outside[index]]:
        return (
            f"Some draws of {listing(names)} are outside its range. If a column holds a function "
            "of a parameter, say so, as in --map 'log(sigma)=COLUMN'."
        )
    sums = draws[:, layout.weight_indices].sum(1)
    if len(layout.weight_indices) and np.abs(sums - 1).max() > WEIGHT_SUM:
        return "The weights of some draws do not sum to 1. Draw them together, from a Dirichlet."
    return ""


def audit(
    draws: Any,
    model: Mixture,
    data: Any,
    *,
    freq: Any = None,
    priors: Given | None = None,
    mapping: Mapping[str, str | int] | None = None,
    seed: int = 0,
) -> Audit:
    """Say whether draws are from a model's posterior, and name the mistake if they are not.

    Parameters
    ----------
    draws : path, list of paths, DataFrame, mapping of arrays or ArviZ result
        A file may be a table, CmdStan's CSV, a CODA index or ArviZ's netCDF. Arrays are
        (draws, ...) or (chains, draws, ...). Labels may switch, and a burn-in may be left in.
    model, data, freq, priors
        As for `fit_bayes`. Give the priors that the sampler was meant to use.
    mapping : mapping, optional
        From a parameter, or a form of it such as "sigma^2" or "1-w", to the column that holds it.
    seed : int
        Makes the run reproducible.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import numpy as np
    >>> import zipbayes as zb
    >>> model, counts, priors = zb.named_model("poisson"), [2, 3, 7], {"lambda": "Gamma(2, 1)"}
    >>> draws = np.random.default_rng(0).gamma(2 + 12, 1 / (1 + 3), 2000)
    >>> zb.audit({"lambda": draws}, model, counts, priors=priors).correct
    True
    """
    auditor = Auditor(prepare(model, data, freq), priors, seed)
    return auditor.audit(draws, mapping=mapping)
