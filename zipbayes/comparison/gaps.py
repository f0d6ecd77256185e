"""The gap between each MLE and its posterior mean, and what it is made of."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.derived import Derived
from zipbayes.bayes.diagnostics.summaries import Summary
from zipbayes.bayes.result import Posterior
from zipbayes.display import interval, listing, number
from zipbayes.em.result import MLE
from zipbayes.em.uncertainty.estimate import Estimate
from zipbayes.findings import Finding
from zipbayes.model.lookup import find_parameter_index

DIFFER = 0.5  # the shift, in posterior sds, from which the two fits differ
ENDS_DIFFER = 1.0  # the same for an interval's end, which is noisier and matters less
SENSITIVE = 0.05  # Kallioinen et al.'s threshold for power-scaling
POWERS = (1 / 1.01, 1.01)  # of the prior, close enough to 1 to give a derivative
CAUSE = 0.35  # the share of a shift from which a part of it is named as a cause


@dataclass(frozen=True)
class Gap:
    """In posterior sds. NaN where the MLE is not finite."""

    shift: float  # posterior mean − MLE
    prior_pull: float  # posterior mode − MLE
    skew: float  # posterior mean − mode
    mc_error: float
    prior_sensitivity: float  # how far the posterior moves when the prior is raised to a power
    end_shift: float  # posterior − MLE, at whichever end of the intervals they differ more

    @property
    def estimates_differ(self) -> bool:
        return not abs(self.shift) < DIFFER

    @property
    def intervals_differ(self) -> bool:
        return abs(self.end_shift) >= ENDS_DIFFER

    @property
    def differs(self) -> bool:
        return self.estimates_differ or self.intervals_differ

    @property
    def borderline(self) -> bool:
        """Whether another seed could put the shift on the other side of the threshold."""
        return abs(abs(self.shift) - DIFFER) < 2 * self.mc_error and not self.intervals_differ


def parameter_gaps(mle: MLE, posterior: Posterior) -> dict[str, Gap]:
    layout = mle.problem.layout
    draws = {
        layout.names[index]: Derived(posterior.draws[..., index], posterior.mode[index])
        for index in layout.estimated
    }
    return measure_gaps(mle.parameters, posterior.parameters, draws, posterior)


def measure_gaps(
    estimates: Mapping[str, Estimate],
    summaries: Mapping[str, Summary],
    draws: Mapping[str, Derived],
    posterior: Posterior,
) -> dict[str, Gap]:
    """For each of the `draws` that has an estimate. Robust intervals are not compared."""
    gaps = {
        name: gap_between(
            estimates[name], summaries[name], each.at_mode, _sensitivity(each.draws, posterior)
        )
        for name, each in draws.items()
        if name in estimates
    }
    if posterior.problem.data.cluster is None:
        return gaps
    return {name: replace(gap, end_shift=math.nan) for name, gap in gaps.items()}


@quietly
def _sensitivity(draws: Array, posterior: Posterior) -> float:
    from arviz_stats.base import array_stats as stats

    log_prior, sd = posterior.log_prior.ravel(), draws.std()
    if not math.isfinite(sd):
        return math.nan
    if np.ptp(log_prior) <= 1e-9 or sd == 0:  # a flat prior cannot be scaled
        return 0.0
    # So slight a power gives nearly equal weights, which need no Pareto smoothing.
    lower, upper = (softmax((power - 1) * log_prior).reshape(draws.shape) for power in POWERS)
    return float(stats.power_scale_sense((draws - draws.mean()) / sd, lower, upper, *POWERS))


@quietly
def gap_between(mle: Estimate, posterior: Summary, mode: float, prior_sensitivity: float) -> Gap:
    """The gap in any one quantity, from both engines' summaries of it."""

    def in_sds(difference: float) -> float:
        return float(np.divide(difference, posterior.sd))

    estimate = mle.estimate if math.isfinite(mle.estimate) else math.nan
    ends = [posterior.lower - mle.lower, posterior.upper - mle.upper]
    return Gap(
        shift=in_sds(posterior.mean - estimate),
        prior_pull=in_sds(mode - estimate),
        skew=in_sds(posterior.mean - mode),
        mc_error=in_sds(posterior.mcse_mean),
        prior_sensitivity=float(prior_sensitivity),
        end_shift=in_sds(max(ends, key=abs)),
    )


def explain_gaps(mle: MLE, posterior: Posterior, gaps: Mapping[str, Gap]) -> Iterator[Finding]:
    """A finding for the parameters whose gap is large, by its cause."""
    large = sorted(
        (name for name, gap in gaps.items() if abs(gap.shift) >= DIFFER),
        key=lambda n: -abs(gaps[n].shift),
    )
    pulled = [name for name in large if gaps[name].prior_pull / gaps[name].shift >= CAUSE]
    skewed = [name for name in large if gaps[name].skew / gaps[name].shift >= CAUSE]
    if pulled:
        yield Finding("prior-driven", _pulled(mle, posterior, gaps, pulled))
    if skewed:
        name, gap = skewed[0], gaps[skewed[0]]
        yield Finding(
            "skewed",
            f"{_opening(name, gap, gap.skew)} from skew: the posterior has a long tail on that "
            "side, so its mean lies away from its mode. Neither engine is wrong; quote the "
            f"interval, not one number.{_likewise(skewed)}",
        )
    if apart := [name for name, gap in gaps.items() if gap.intervals_differ]:
        apart.sort(key=lambda name: -abs(gaps[name].end_shift))
        yield Finding("intervals-differ", _intervals(mle, posterior, gaps, apart))
    if unanchored := [name for name, gap in gaps.items() if math.isnan(gap.shift)]:
        yield Finding(
            "prior-driven",
            f"The data do not bound {listing(unanchored)}, so the prior decides how far the "
            "posterior goes. Rely on the end of the interval that faces the data, not on the "
            "mean.",
        )


def _pulled(mle: MLE, posterior: Posterior, gaps: Mapping[str, Gap], pulled: list[str]) -> str:
    name, gap = pulled[0], gaps[pulled[0]]
    index, estimate = find_parameter_index(mle.problem.layout, name), mle.parameters[name]
    # A prior pulls other parameters too, through their correlation with its own.
    step = math.copysign(0.1 * posterior.parameters[name].sd, gap.prior_pull)
    density = posterior.priors.marginal(index, posterior.mode[index] + np.array([0, step]))
    own = density is None or density[1] > density[0] * (1 + 0.02 * abs(gap.prior_pull))
    source = (
        f"its prior, {posterior.priors.describe()[name]}, which favours values "
        f"{'above' if gap.prior_pull > 0 else 'below'} the data's "
        f"{number(estimate.estimate, estimate.se)}"
        if own
        else "the priors of the parameters that it is correlated with"
    )
    return (
        f"{_opening(name, gap, gap.prior_pull)} from {source}. If you do not hold that belief, "
        f"widen the prior; more data would also close the gap.{_likewise(pulled)}"
    )


def _intervals(mle: MLE, posterior: Posterior, gaps: Mapping[str, Gap], apart: list[str]) -> str:
    name, gap = apart[0], gaps[apart[0]]
    em, bayes = mle.parameters[name], posterior.parameters[name]
    narrower = bayes.upper - bayes.lower < em.upper - em.lower
    if abs(gap.prior_pull) >= DIFFER or (narrower and gap.prior_sensitivity > SENSITIVE):
        advice = "The prior shapes the posterior's: trust it if you hold that prior, else EM's."
    elif em.interval == "wald":
        advice = (
            "Trust the posterior's: Wald's assumes a quadratic log-likelihood, unlike this one."
        )
    else:
        wider = "EM's" if narrower else "the posterior's"
        advice = f"The data say little about that end, so trust the wider one, {wider}."
    return (
        f"The interval of {name} is {interval(em.lower, em.upper, bayes.sd)} by EM, but "
        f"{interval(bayes.lower, bayes.upper, bayes.sd)} in the posterior. {advice}"
        + (f" They also differ for {listing(apart[1:])}." if apart[1:] else "")
    )


def _opening(name: str, gap: Gap, part: float) -> str:
    amounts = {1: "all", 0.85: "nearly all", 0.5: "mostly", 0: "partly"}
    amount = next(word for least, word in amounts.items() if part / gap.shift >= least)
    side = "above" if gap.shift > 0 else "below"
    return f"The posterior mean of {name} is {abs(gap.shift):.1f} sd {side} its MLE, {amount}"


def _likewise(names: list[str]) -> str:
    return f" The same goes for {listing(names[1:])}." if len(names) > 1 else ""
