"""Which figures a report has, and what it says about each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from matplotlib.figure import Figure

from zipbayes.comparison.comparison import Comparison
from zipbayes.report import plots
from zipbayes.report.images import png
from zipbayes.report.parts import parts
from zipbayes.report.plots.chains import MOST_TRACES
from zipbayes.report.plots.decomposition import MOST_SHIFTS
from zipbayes.report.plots.effects import MOST_TERMS
from zipbayes.report.plots.ellipses import MOST_COLUMNS
from zipbayes.report.plots.labels import percent
from zipbayes.report.plots.signature import MOST_PANELS, MOST_QUANTITIES
from zipbayes.report.plots.surface import telling_pair
from zipbayes.report.plots.trends import measured_covariates

SIGNATURE = "posterior-vs-mle.png"


@dataclass(frozen=True)
class Exhibit:
    """A figure. It depends on no other, so another process can draw it."""

    file: str
    section: Literal["verdict", "effects", "gap", "fit", "diagnostics"]
    draw: Callable[[Comparison], Figure]
    alternative: str  # for a reader who cannot see it
    caption: str

    def png(self, comparison: Comparison) -> bytes:
        return png(self.draw(comparison))


def exhibits(comparison: Comparison) -> list[Exhibit]:
    sections = [_verdict, _effects, _gap, _fit, _diagnostics]
    if comparison.subject == "density":
        sections = [_densities, _effects, _fit, _diagnostics]
    return [exhibit for section in sections for exhibit in section(comparison)]


def _only(count: int, most: int, which: str) -> str:
    return f" Of {count}, only the {which.format(most)} are drawn." if count > most else ""


def _verdict(comparison: Comparison) -> Iterator[Exhibit]:
    yield Exhibit(
        SIGNATURE,
        "verdict",
        plots.posterior_vs_mle,
        "A panel for each parameter, with its posterior density above the intervals of both "
        f"engines. The verdict is: {comparison.verdict}.",
        "Each posterior (blue) against its MLE (orange), with the shift above and their "
        f"{percent(comparison.mle.level)} intervals below. Curves are scaled to fit, so compare "
        "their shapes: a prior that slopes across the likelihood pulls the posterior its way."
        + _only(len(comparison.gaps), MOST_PANELS, "{} parameters with the largest shifts")
        + _only(len(comparison.quantities.gaps), MOST_QUANTITIES, "first {} quantities"),
    )


def _densities(comparison: Comparison) -> Iterator[Exhibit]:
    yield Exhibit(
        SIGNATURE,
        "verdict",
        plots.densities,
        "The density that each engine fits, above their difference. The verdict is: "
        f"{comparison.verdict}.",
        "The two fitted densities, and below them EM's less the posterior mean. They differ when "
        "that gap, in posterior sds, has a root mean square of 0.5 over the observations.",
    )
    yield Exhibit(
        "occupied.png",
        "gap",
        plots.occupied,
        "The probability of each number of occupied components, beside BIC for each number.",
        "How many components hold an observation, beside how many BIC would choose. The posterior "
        "counts even a component with one observation, and follows the prior on the weights: a "
        "sparse one, such as w=Dirichlet(a=0.05), empties those that are not needed.",
    )


def _effects(comparison: Comparison) -> Iterator[Exhibit]:
    if comparison.effects.gaps:
        yield Exhibit(
            "predicted-mean.png",
            "effects",
            plots.predicted_mean,
            "The mean response along the covariate with the clearest effect, from both engines.",
            "The mean response along the covariate with the clearest effect. Covariates that are "
            "not shown are held at their median or commonest value, whereas the effects average "
            "over the rows.",
        )
    for name, part in parts(comparison.problem.layout).items():
        yield Exhibit(
            f"{name}-coefficients.png",
            "effects",
            partial(plots.coefficients, part=name),
            f"Each coefficient of the {name} part with its interval, from both engines.",
            f"Terms to the right of zero raise {part.outcome}. All but 0/1 terms are drawn per "
            "sd, so that their sizes can be compared."
            + _only(len(part.slopes), MOST_TERMS, "first {} terms"),
        )


def _gap(comparison: Comparison) -> Iterator[Exhibit]:
    layout = comparison.problem.layout
    yield Exhibit(
        "shifts.png",
        "gap",
        plots.shifts,
        "Each parameter's shift as two bars, the prior's pull and the posterior's skew.",
        "The prior pulls the mode away from the MLE; skew then carries the mean away from the "
        "mode. The dot is where the mean ends up."
        + _only(len(comparison.gaps), MOST_SHIFTS, "{} largest shifts"),
    )
    # Among many parameters no one pair tells much.
    if layout.n_params <= 8 and not layout.regressions and len(telling_pair(comparison)) == 2:
        others = " These two have the largest shifts; the rest follow the likelihood's ridge."
        yield Exhibit(
            "joint.png",
            "gap",
            plots.joint,
            "Posterior draws of two parameters among the likelihood's contours, with EM's path.",
            "The contours bound the likelihood's 50%, 90% and 99% regions. Where the draws sit "
            "off their centre, the prior has moved them. EM's path starts at the square, if that "
            "is in view." + (others if layout.n_params > 2 else ""),
        )


def _fit(comparison: Comparison) -> Iterator[Exhibit]:
    problem, layout = comparison.problem, comparison.problem.layout
    columns = len(problem.data.columns)
    if measured_covariates(comparison):
        yield Exhibit(
            "lines.png",
            "fit",
            plots.lines,
            "The data against a covariate, with each component's mean from both engines.",
            "Each component's mean, against the covariate that it follows most closely. The band "
            "is the posterior's uncertainty about the line, not the spread of the data.",
        )
    drawn_above = comparison.subject == "density" and problem.compressible
    if not layout.regressions and not drawn_above:
        yield Exhibit(
            "fit.png",
            "fit",
            plots.fit,
            "The data, with the distributions that EM and the posterior fit to them.",
            "The data with both fits. Two engines can agree on a model that misses the data, so "
            "look here too." + _only(columns, MOST_COLUMNS, "first {} columns"),
        )
    if layout.discrete:
        yield Exhibit(
            "rootogram.png",
            "fit",
            plots.rootogram,
            "A hanging rootogram: the observed frequencies hang from the expected ones.",
            "A bar that ends below zero is a count seen more often than EM expects; one that "
            "stops short, less often. Chance alone gives gaps of up to about 1.",
        )
    if layout.conditional:
        yield Exhibit(
            "residuals.png",
            "fit",
            partial(plots.residuals, seed=comparison.posterior.seed),
            "Quantile residuals against normal quantiles, and against the fitted mean.",
            "Randomized quantile residuals are standard normal if the model is right. A line "
            "steeper than the dashed one means overdispersion; a trend on the right, a "
            "missing term.",
        )
    elif columns == 1 and problem.model.k > 1 and comparison.posterior.identified:
        yield Exhibit(
            "memberships.png",
            "fit",
            plots.memberships,
            "The probability of each component against the value, from both engines.",
            "The probability that a value came from each component. EM gives one curve; the band "
            "shows how uncertain that curve is.",
        )


def _diagnostics(comparison: Comparison) -> Iterator[Exhibit]:
    if comparison.problem.layout.n_components > 1:  # one component leaves EM nothing to iterate on
        yield Exhibit(
            "em-convergence.png",
            "diagnostics",
            plots.em_convergence,
            "The log-likelihood after each step of EM.",
            "Plain EM from one start. No step may go down. A curve that ends below the dashed "
            "line is slow, or has met a local optimum.",
        )
    which = _only(len(comparison.gaps), MOST_TRACES, "{} parameters with the worst R-hat")
    if comparison.subject == "density":
        which = " These are of the fitted density, since the parameters are not identified."
    yield Exhibit(
        "traces.png",
        "diagnostics",
        plots.traces,
        "Each parameter's draws in order, a line for each chain.",
        "Healthy chains overlap in one level band, with no drift and no flat stretches." + which,
    )
