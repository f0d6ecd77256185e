"""The priors that students use in place of the assignment's."""

from collections.abc import Iterator
from dataclasses import replace

from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Stated
from zipbayes.distributions import Prior
from zipbayes.families import Domain

FLAT_RATE = Prior("Gamma", {"alpha": 1.0, "beta": 1e-9})
_USUAL = {
    "weight": ["Beta(1, 1)", "Beta(0.5, 0.5)", "Beta(2, 2)"],
    "positive": [
        "Gamma(0.001, 0.001)",
        "Gamma(1, 0.1)",
        "Gamma(1, 1)",
        "Gamma(2, 1)",
        "Gamma(2, 2)",
    ],
    "variance": ["InverseGamma(0.001, 0.001)", "InverseGamma(1, 1)", "InverseGamma(1, 2)"],
    "real": ["Normal(0, 1)", "Normal(0, 10)", "Normal(0, 1000)"],
}
_KINDS = {Domain.UNIT: "weight", Domain.REAL: "real", Domain.POSITIVE: "positive"}
_RATES = {"Exponential": "lam", "Gamma": "beta", "InverseGamma": "beta"}


def wrong_priors(priors: Priors) -> Iterator[tuple[str, str, Priors]]:
    """A code, a detail, and the priors with those of one kind of parameter changed."""
    for name, kind, indices in kinds_of_parameter(priors):
        stated = priors.stated[indices[0]]
        for code, other in _others(kind, stated):
            if other != stated:
                shown = "a flat one" if other.prior is FLAT_RATE else other.prior
                subject = f"{name}^2" if other.squared else name
                yield code, f"{shown} on {subject}", with_prior(priors, indices, other)


def kinds_of_parameter(priors: Priors) -> Iterator[tuple[str, str, list[int]]]:
    """Each name whose prior may be exchanged, with its kind and the indices that take it."""
    layout = priors.layout
    by_name: dict[str, list[int]] = {}
    for index in sorted(priors.stated):
        if not layout.unknowns[index].parameter.columns and (
            index not in layout.weight_indices or layout.n_components == 2
        ):
            by_name.setdefault(layout.unknowns[index].parameter.name, []).append(index)
    for name, indices in by_name.items():
        kind = _KINDS[layout.unknowns[indices[0]].parameter.domain]
        yield name, "variance" if priors.stated[indices[0]].squared else kind, indices


def with_prior(priors: Priors, indices: list[int], stated: Stated) -> Priors:
    return replace(priors, stated={**priors.stated, **dict.fromkeys(indices, stated)})


def _others(kind: str, stated: Stated) -> Iterator[tuple[str, Stated]]:
    prior = stated.prior
    if key := _RATES.get(prior.name):
        inverted = Prior(prior.name, {**prior.arguments, key: 1 / prior.arguments[key]})
        yield "rate-for-scale", stated._replace(prior=inverted)
    if prior.name == "Normal":
        for power in (2, 0.5):
            wider = Prior("Normal", {**prior.arguments, "sigma": prior.arguments["sigma"] ** power})
            yield "variance-for-sd", Stated(wider)
    if stated.squared:
        yield "wrong-prior", Stated(prior)
    if kind == "positive":
        yield "wrong-prior", Stated(FLAT_RATE)
    for text in _USUAL[kind]:
        yield "wrong-prior", stated._replace(prior=Prior.parse(text))
