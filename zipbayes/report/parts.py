"""A regression's coefficients, grouped by the name that they share, and what they act on."""

from dataclasses import dataclass

from zipbayes.families.links import LOG, LOGIT
from zipbayes.model.layout import Layout
from zipbayes.model.regression import Regression


@dataclass(frozen=True)
class Slope:
    """A free coefficient that is not an intercept."""

    index: int
    regression: Regression
    place: int  # among the regression's terms
    term: str  # with its component, where there are several


@dataclass(frozen=True)
class Part:
    name: str  # as in count[x]
    slopes: list[Slope]
    outcome: str  # what a positive coefficient raises
    ratio: str | None  # what an exponentiated coefficient is, if anything


def parts(layout: Layout) -> dict[str, Part]:
    """Those that have slopes, by name."""
    found: dict[str, Part] = {}
    for regression in layout.regressions:
        ratios = {LOG: "rate ratio" if layout.discrete else "mean ratio", LOGIT: "odds ratio"}
        part = Part(regression.name, [], _outcome(layout, regression), ratios.get(regression.link))
        slopes = found.setdefault(regression.name, part).slopes
        for place, index in enumerate(regression.indices.tolist()):
            if place != regression.intercept and not layout.held[index]:
                (term,) = layout.unknowns[index].parameter.columns
                term = f"{regression.label}: {term}" if regression.label else term
                slopes.append(Slope(index, regression, place, term))
    return {name: part for name, part in found.items() if part.slopes}


def _outcome(layout: Layout, regression: Regression) -> str:
    if regression is layout.zero_regression:
        return f"the probability of a {'structural zero' if layout.zero_inflated else 'zero'}"
    if regression in layout.weight_model.regressions.values():
        return "a component's weight against the first's"
    return regression.parameter.meaning
