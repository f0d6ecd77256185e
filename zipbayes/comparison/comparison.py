"""One model fitted by both engines."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from zipbayes import progress
from zipbayes.bayes.fit import Plan, sample_posterior
from zipbayes.bayes.priors.stated import Given
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.clusters import explain_clusters
from zipbayes.comparison.densities import DensityGap, explain_density_gap
from zipbayes.comparison.gaps import DIFFER, Gap, explain_gaps, measure_gaps, parameter_gaps
from zipbayes.comparison.occupancy import occupancy_grid, occupancy_table
from zipbayes.comparison.paired import Paired, blanked
from zipbayes.comparison.predictive.checks import PredictiveCheck, predictive_checks
from zipbayes.comparison.predictive.misfit import explain_misfit
from zipbayes.display import Grid, Shown, listing, plain
from zipbayes.em.fit import fit_em, refit_from
from zipbayes.em.result import MLE
from zipbayes.em.uncertainty.intervals import REPLICATES
from zipbayes.findings import Finding
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem, prepare
from zipbayes.quantities import Definitions, requested

Verdict = Literal["agree", "differ", "unreliable"]
VAST_COUNT = 1e11  # its log-probability is a difference of terms with errors near 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """Both engines' fits of one model, and how they compare.

    Attributes
    ----------
    mle : MLE
        EM's fit.
    posterior : Posterior
        PyMC's fit.
    gaps : dict of str to Gap
        Each free parameter's shift, and what it is made of.
    table, quantity_table, effect_table : DataFrame
        Both engines' figures for each parameter, quantity or average marginal effect.
    predictive : list of PredictiveCheck
        Statistics of the data against those of samples simulated from the posterior.
    verdict : {"agree", "differ", "unreliable"}
    subject : {"parameters", "density"}
        What the verdict is about: the fitted density, if the components are not identified.
    occupancy : DataFrame
        For each number of components, the probability that so many are occupied, and EM's BIC.
    findings : list of Finding
        Whatever bears on the answer.
    """

    mle: MLE
    posterior: Posterior

    @property
    def problem(self) -> Problem:
        return self.mle.problem

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        return blanked(parameter_gaps(self.mle, self.posterior), self.posterior.meaningful)

    @cached_property
    def density_gap(self) -> DensityGap:
        return DensityGap.of(self.mle, self.posterior)

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        return occupancy_table(self.mle, self.posterior)

    @property
    def subject(self) -> Literal["parameters", "density"]:
        return "parameters" if self.posterior.identified else "density"

    @cached_property
    def parameters(self) -> Paired:
        mle, posterior = self.mle, self.posterior
        summaries = blanked(posterior.parameters, posterior.meaningful)
        return Paired("parameter", mle.parameters, summaries, self.gaps, mle.level)

    @cached_property
    def quantities(self) -> Paired:
        both, posterior = (self.mle.quantities, self.posterior.quantities), self.posterior
        gaps = measure_gaps(*both, posterior.quantity_draws, posterior)
        return Paired("quantity", *both, gaps, self.mle.level)

    @cached_property
    def effects(self) -> Paired:
        both, posterior = (self.mle.effects, self.posterior.effects), self.posterior
        gaps = measure_gaps(*both, posterior.effect_draws, posterior)
        return Paired("effect", *both, gaps, self.mle.level)

    def with_quantities(self, quantities: Definitions) -> Self:
        """A copy with more quantities. Nothing is fitted again.

        Parameters
        ----------
        quantities : mapping
            As for `fit_em`.

        Returns
        -------
        Result

        Examples
        --------
        >>> import zipbayes as zb
        >>> result = zb.compare(zb.ZIP(), [0, 0, 3, 5] * 20, sampler="gibbs")
        >>> result.with_quantities({"average": "mean"}).quantity_table["mle"].round(3).tolist()
        [2.0]
        """
        fits = self.mle.with_quantities(quantities), self.posterior.with_quantities(quantities)
        return type(self)(*fits)

    @cached_property
    def predictive(self) -> list[PredictiveCheck]:
        return predictive_checks(self.posterior)

    @property
    def differing(self) -> list[str]:
        """The parameters whose estimates or intervals differ, or whose MLE is not finite."""
        return [name for name in self.posterior.meaningful if self.gaps[name].differs]

    @property
    def verdict(self) -> Verdict:
        if not (self.mle.converged and self.posterior.converged):
            return "unreliable"
        differs = self.density_gap.differs if self.subject == "density" else self.differing
        return "differ" if differs else "agree"

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        if self.verdict == "unreliable":
            culprit = (
                "the sampler failed its checks" if self.mle.converged else "EM did not converge"
            )
            return f"The comparison is unreliable: {culprit}."
        sentences = [self._agreement()]
        close = [name for name, gap in self.gaps.items() if gap.borderline]
        if self.subject == "parameters" and close and set(self.differing) <= set(close):
            sentences.append(
                f"The shift of {listing(close, 4)} is within Monte Carlo error of the threshold, "
                f"{DIFFER}, so another seed could change the verdict; more draws may settle it."
            )
        if not all(check.passed for check in self.predictive):
            sentences.append("The model fits the data poorly.")
        return " ".join(sentences)

    def _agreement(self) -> str:
        if self.subject == "density":
            return self.density_gap.sentence
        shifts = [abs(gap.shift) for gap in self.gaps.values() if math.isfinite(gap.shift)]
        largest, names = max(shifts, default=0), listing(self.differing, 4)
        if not self.differing:
            return f"The two fits agree: the largest gap is {largest:.2f} posterior sd."
        if len(shifts) < len(self.gaps):
            return f"The two fits differ on {names}; not every MLE is finite."
        if largest < DIFFER:
            return f"The two fits have close estimates, but differ on the interval of {names}."
        return f"The two fits differ on {names}, by up to {largest:.2f} posterior sd."

    @cached_property
    def findings(self) -> list[Finding]:
        found = [*self.mle.findings, *self.posterior.findings]
        if self.verdict != "unreliable" and self.subject == "density":
            found += explain_density_gap(self.mle, self.posterior, self.density_gap)
        elif self.verdict != "unreliable":
            found += explain_gaps(self.mle, self.posterior, self.gaps)
        elif self.problem.layout.discrete and self.problem.sample.values.max() > VAST_COUNT:
            message = (
                f"With counts above {VAST_COUNT:.0e}, rounding swamps the log-likelihood. Divide "
                "them by a large unit, and fit a continuous family such as gamma or gaussian."
            )
            found.append(Finding("not-converged", message))
        found += explain_clusters(self.problem.data, self.parameters)
        found += explain_misfit(self.problem, self.predictive)
        return list(dict.fromkeys(found))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each free parameter."""
        return self.parameters.table

    @property
    def quantity_table(self) -> pd.DataFrame:
        return self.quantities.table

    @property
    def effect_table(self) -> pd.DataFrame:
        return self.effects.table

    def to_dict(self) -> dict[str, Any]:
        """Every figure of the comparison.

        Returns
        -------
        dict
            As `--json` prints it, and as results.json holds it.
        """
        return self.problem.to_dict() | {
            "em": self.mle.section(),
            "posterior": self.posterior.section(),
            "comparison": {
                "verdict": self.verdict,
                "subject": self.subject,
                "summary": self.sentence,
                "density": self.density_gap.to_dict() if self.subject == "density" else None,
                "parameters": plain(self.gaps),
                "quantities": plain(self.quantities.gaps),
                **({"effects": plain(self.effects.gaps)} if self.problem.model.formula else {}),
                "predictive_checks": plain(self.predictive),
            },
            "findings": plain(self.findings),
        }

    def estimate_grid(self) -> Grid:
        return self.parameters.grid()

    def quantity_note(self) -> str:
        """What the quantities are, and which of their posteriors cannot be relied on."""
        note, summaries = self.mle.quantity_note(), self.posterior.quantities
        if absent := [name for name, each in summaries.items() if math.isnan(each.sd)]:
            cause = "is not finite in every draw"
            if not self.posterior.identified:
                cause = "depends on components that the data do not tell apart"
            note += f" There is no posterior summary of what {cause}: {listing(absent)}."
        if noisy := [
            name for name, each in summaries.items() if each.sd > 0 and not each.converged
        ]:
            note += f" R-hat or ESS fails for {listing(noisy)}; take more draws."
        return note

    def gap_grid(self) -> Grid:
        """What each shift is made of, and how far its figures can be trusted."""
        header = [
            "Parameter",
            "Prior pull",
            "Skew",
            "MC error",
            "Sensitivity",
            "R-hat",
            "Bulk ESS",
            "Tail ESS",
            "MCSE",
        ]
        kinds = self.parameters, self.quantities, self.effects
        return Grid(header, [row for kind in kinds for row in kind.gap_rows()])

    def remarks(self) -> list[str]:
        return [*self.mle.remarks(), self.posterior.loo.sentence, *self.posterior.remarks()]

    def sections(self) -> list[str | Grid]:
        parts: list[str | Grid] = [*self.problem.heading(), self.sentence, self.estimate_grid()]
        if self.quantities.gaps:
            parts += [self.quantities.grid(), self.quantity_note()]
        if self.effects.gaps:
            parts += [self.effects.grid(), self.mle.effect_note()]
        if self.mle.moments:
            parts.append(self.mle.moments.sentence)
        return [
            *parts,
            *map(str, self.findings),
            occupancy_grid(self.occupancy) if self.subject == "density" else self.gap_grid(),
            self.posterior.prior_grid(),
            *self.remarks(),
        ]


@progress.stage("Fitting by both engines")
def fit_both(
    model: Mixture,
    data: Any,
    freq: Any,
    priors: Given | None,
    draws: int,
    chains: int,
    seed: int,
    level: float,
    sampler: str,
    quantities: Definitions | None,
    em_options: Mapping[str, Any],
) -> tuple[MLE, Posterior]:
    problem = prepare(model, data, freq, em_options.get("cluster"))
    requested(problem, quantities)
    plan = Plan.of(problem.layout, priors, draws, chains, seed, level, sampler)
    mle = best = fit_em(model, problem.data, level=level, seed=seed, **em_options)
    if mle.start or mle.trace:  # one start may miss a mode, and the sampler must not
        best = fit_em(model, problem.data, seed=seed)
        if mle.converged and not mle.trace and best.loglik > mle.loglik + 0.01:
            message = (
                f"This start leads to a local optimum, {best.loglik - mle.loglik:.2f} below the "
                "best in log-likelihood. Leave the start out to get the MLE."
            )
            mle = replace(mle, findings=[*mle.findings, Finding("multimodal", message)])
    posterior = sample_posterior(best, plan, mle.theta)
    # The sampler searches too: any point above the MLE shows that EM stopped at a lesser optimum.
    points, replicates = (
        np.vstack([posterior.flat, posterior.mode]),
        em_options.get("replicates", REPLICATES),
    )
    higher = refit_from(mle, points, seed=seed, replicates=replicates)
    if higher is not mle:
        mle, posterior = higher, sample_posterior(higher, plan)
    return mle.with_quantities(quantities), posterior.with_quantities(quantities)
