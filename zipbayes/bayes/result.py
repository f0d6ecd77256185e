"""A sampled posterior."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.arrays import Array
from zipbayes.bayes.clustering import Occupied, WithClusters
from zipbayes.bayes.derived import Derived, WithQuantities, summary_grid
from zipbayes.bayes.diagnostics import identification
from zipbayes.bayes.diagnostics.findings import sampling_findings
from zipbayes.bayes.diagnostics.summaries import Check, Summary, mixing_checks, summarize
from zipbayes.bayes.exact import ExactZIP, exact_zip
from zipbayes.bayes.export.arviz_result import ArvizResult
from zipbayes.bayes.loo import Loo, psis_loo
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.record import TITLES, SamplingRecord
from zipbayes.data.sample import Sample
from zipbayes.display import Grid, counted, number, plain
from zipbayes.em.diagnostics.advice import simplification
from zipbayes.em.newton import newton_ascent
from zipbayes.findings import Finding
from zipbayes.model.lookup import find_parameter_index
from zipbayes.model.problem import Problem
from zipbayes.reduction.binning import compress


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(WithQuantities, WithClusters):
    """Draws from a posterior, as `fit_bayes` gives them.

    Attributes
    ----------
    draws : ndarray
        (chains, draws, unknowns), with the components labelled as EM's are.
    table : DataFrame
        Each parameter's mean, sd, interval and diagnostics. Those that are not identified are NaN.
    quantities, effects : dict of str to Summary
        The same figures of each quantity, and of a regression's average marginal effects.
    converged : bool
        Whether the draws passed all their `checks`.
    identified : bool
        Whether the data tell the components apart. If not, use `density` and `occupied`.
    occupied : Occupied
        The posterior of the number of components that hold an observation.
    loo : Loo
        Leave-one-out cross-validation.
    sampling : SamplingRecord
        How the draws were made.

    Examples
    --------
    >>> import zipbayes as zb
    >>> posterior = zb.fit_bayes(zb.ZIP(), [0, 0, 3, 5] * 20, sampler="gibbs")
    >>> posterior.sampler, list(posterior.table.index)
    ('gibbs', ['w', 'lambda'])
    """

    problem: Problem
    priors: Priors
    draws: Array
    level: float
    seed: int
    sampling: SamplingRecord
    quantity_draws: dict[str, Derived] = field(default_factory=dict)

    @classmethod
    def restored(
        cls,
        problem: Problem,
        priors: Priors,
        draws: Array,
        saved: dict[str, Any],
        statistics: dict[str, Array],
    ) -> "Posterior":
        """The posterior whose `section` was `saved`, with the sampler's `statistics`."""
        record = SamplingRecord.from_dict(saved, statistics)
        return cls(problem, priors, draws, saved["level"], saved["seed"], record)

    # The draws

    @property
    def flat(self) -> Array:
        """The draws of all the chains, (draws, unknowns)."""
        return self.draws.reshape(-1, self.draws.shape[-1])

    def values(self, name: str) -> Array:
        """One parameter's draws.

        Parameters
        ----------
        name : str
            As in `table`, such as "mu[2]". A name of several parameters, such as "mu", is refused.

        Returns
        -------
        ndarray
            (chains, draws)

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_bayes(zb.ZIP(), [0, 0, 3, 5] * 20, sampler="gibbs").values("w").shape
        (4, 1000)
        """
        return self.draws[..., find_parameter_index(self.problem.layout, name)]

    def representatives(self) -> Array:
        return self.flat

    def plausible(self) -> Array:
        return self.flat

    @property
    def loglik(self) -> Array:
        """The log-likelihood of each draw, (chains, draws)."""
        return self.sampling.statistics["loglik"]

    @cached_property
    def log_prior(self) -> Array:
        return self.priors.log_density(self.draws)

    @property
    def sampler(self) -> str:
        return self.sampling.sampler

    @property
    def divergent(self) -> Array:
        """Which draws followed a divergence, (chains, draws)."""
        return self.sampling.flag("diverging")

    # What they identify

    @cached_property
    def _occupancy(self) -> Array:
        return identification.occupancy(self.problem, self.flat, self.seed)

    @cached_property
    def occupied(self) -> Occupied:
        return Occupied.of(self._occupancy)

    @cached_property
    def unidentified_components(self) -> list[int]:
        if not self.priors.exchangeable:
            return []
        return identification.unidentified_components(
            self.problem, self.flat, self._occupancy, self.priors.exchangeable
        )

    @property
    def identified(self) -> bool:
        return not self.unidentified_components

    @cached_property
    def parameters(self) -> dict[str, Summary]:
        """Of the relabelled draws of every free parameter, identified or not."""
        layout = self.problem.layout
        summaries = summarize(self.draws[..., layout.estimated], self.level)
        return {layout.names[i]: s for i, s in zip(layout.estimated, summaries, strict=True)}

    @cached_property
    def meaningful(self) -> dict[str, Summary]:
        """The `parameters` whose summaries describe something, and so may be shown."""
        if self.identified:
            return self.parameters
        layout = self.problem.layout
        blurred = {
            layout.names[i] for c in self.unidentified_components for i in layout.own_indices(c)
        }
        # The checks are then of the density, so a parameter must pass them by itself.
        return {n: s for n, s in self.parameters.items() if n not in blurred and s.converged}

    @property
    def table(self) -> pd.DataFrame:
        rows = {name: vars(summary) for name, summary in self.parameters.items()}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")
        table.loc[~table.index.isin(list(self.meaningful))] = np.nan
        return table

    # Whether to trust them

    @cached_property
    def _invariants(self) -> Array:
        return identification.invariants(self.problem, self.draws, self.loglik)

    @cached_property
    def _judged(self) -> list[Summary]:
        if self.identified:
            return list(self.parameters.values())
        return summarize(self._invariants, self.level)

    @property
    def least_ess(self) -> float:
        return float(np.min([(summary.ess_bulk, summary.ess_tail) for summary in self._judged]))

    @cached_property
    def checks(self) -> list[Check]:
        subject = "each parameter" if self.identified else "the fitted density"
        return [*mixing_checks(self._judged, subject), *self.sampling.checks()]

    @property
    def converged(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def stuck(self) -> bool:
        """Whether the chains have settled on different densities."""
        return not self.converged and identification.chains_disagree(self._invariants)

    @cached_property
    def findings(self) -> list[Finding]:
        labels = [self.problem.layout.labels[c] for c in self.unidentified_components]
        simpler = simplification(self.problem)
        own = sampling_findings(self.sampling, self.checks, labels, self.stuck, simpler)
        return [*self.problem.findings, *own]

    # What follows from them

    @property
    def sampled(self) -> Sample:
        """The rows whose posterior the draws follow: all of them, unless they were binned."""
        sample, reduction = self.problem.sample, self.sampling.reduction
        return compress(sample, reduction.bins) if reduction and reduction.bins else sample

    @cached_property
    def mode(self) -> Array:
        """On the scale on which the parameters are reported."""
        best = self.flat[np.nanargmax(self.loglik + self.log_prior)]
        penalty = self.priors.log_density
        return newton_ascent(
            self.problem.layout, best, self.sampled, penalty=penalty, settled=1e-7
        ).theta

    @cached_property
    def loo(self) -> Loo:
        return psis_loo(self.problem, self.flat, self.loglik.ravel())

    @cached_property
    def exact(self) -> ExactZIP | None:
        return exact_zip(self.priors, self.problem.sample)

    def exact_errors(self) -> dict[str, dict[str, float]] | None:
        """The exact mean and sd, and the sampled mean's error, also in its Monte Carlo errors."""
        if self.exact is None:
            return None
        return {
            name: {
                "mean": mean,
                "sd": sd,
                "error": (error := self.parameters[name].mean - mean),
                "error_in_mcse": float(np.divide(error, self.parameters[name].mcse_mean)),
            }
            for name, (mean, sd) in self.exact.moments().items()
        }

    @property
    def pymc_model(self) -> Any:
        """The `pm.Model` of these data and priors, with one observed variable, `y`.

        `pm.sample`, predictive sampling and `pm.compute_log_likelihood` work on it, and take the
        draws of `to_arviz`. Each use builds a new one, since a model can be changed: PyMC 5.28's
        `sample_posterior_predictive` leaves it unfit for `pm.sample`.
        """
        from zipbayes.bayes.export.pymc_model import pymc_model

        return pymc_model(self.problem, self.priors, self.flat[self.loglik.argmax()])

    @property
    def for_arviz(self) -> ArvizResult:
        return ArvizResult(self.problem, self.priors, self.draws, self.sampling.statistics)

    def to_arviz(self, *, log_likelihood: bool = True) -> Any:
        """The posterior, the prior, their predictions, the data and the sampler's statistics.

        Parameters
        ----------
        log_likelihood : bool
            Whether to include each observation's, which `arviz.loo` needs.

        Returns
        -------
        arviz.InferenceData, or xarray.DataTree from ArviZ 1.0
            A group of over 50 million values is left out, with a warning that names it.
        """
        return self.for_arviz.whole(self.pymc_model, self.seed, log_likelihood)

    # How they are shown

    def section(self) -> dict[str, Any]:
        """The `posterior` part of the JSON."""
        return {
            "priors": self.priors.describe(),
            "parameters": plain(self.parameters),
            **self._quantity_section(),
            "identified": self.identified,
            "unidentified": [name for name in self.parameters if name not in self.meaningful],
            "occupied": plain(self.occupied),
            "converged": self.converged,
            "checks": plain(self.checks),
            "level": self.level,
            "seed": self.seed,
            "chains": self.draws.shape[0],
            "draws": self.draws.shape[1],
            **self.sampling.to_dict(),
            "loo": plain(self.loo.figures()),
            "exact": plain(self.exact_errors()),
        }

    def to_dict(self) -> dict[str, Any]:
        return self.problem.to_dict() | {
            "posterior": self.section(),
            "findings": plain(self.findings),
        }

    def remarks(self) -> list[str]:
        """The fit's overall figures, as sentences."""
        chains, draws, _ = self.draws.shape
        checks = ", ".join(
            f"{c.name} {c.value}" if c.passed else f"{c.name} {c.value} (failed)"
            for c in self.checks
        )
        title = TITLES[self.sampler]
        remarks = [f"{title}, {counted(chains, 'chain')} of {counted(draws, 'draw')}: {checks}."]
        if self.sampling.reason:
            remarks.append(f"{title} was used because {self.sampling.reason}.")
        if not self.identified:
            remarks.append(self.occupied.sentence)
        if errors := self.exact_errors():
            parts = [
                f"{name} {number(error['mean'], error['sd'] / 100)} (sampled: "
                f"{error['error_in_mcse']:+.1f} MCSE)"
                for name, error in errors.items()
            ]
            remarks.append(f"Exact posterior means: {', '.join(parts)}.")
        return remarks

    def prior_grid(self) -> Grid:
        return Grid(["Parameter", "Prior"], list(self.priors.describe().items()), numeric=False)

    def sections(self) -> list[str | Grid]:
        tables = {"Parameter": self.meaningful, "Quantity": self.quantities, "Effect": self.effects}
        return [
            *self.problem.heading(),
            *(summary_grid(kind, rows, self.level) for kind, rows in tables.items() if rows),
            self.prior_grid(),
            *self.remarks(),
            *map(str, self.findings),
        ]
