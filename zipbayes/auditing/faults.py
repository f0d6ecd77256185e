"""Bugs that people write into a Gibbs sampler, each as one change to the real sweep."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.gibbs.steps import Step
from zipbayes.bayes.gibbs.sweep import Sweep
from zipbayes.data.sample import Sample
from zipbayes.em.textbook import Joint
from zipbayes.families.conjugacy import (
    Beta,
    Dirichlet,
    Gamma,
    InverseGamma,
    InverseWishart,
    MultivariateNormal,
    Normal,
)
from zipbayes.mistakes.joints import wrong_joints
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import log_joint, log_weights, normalize

TINY = 1e-3  # a prior's numbers where the prior is left out, so that an empty component survives

Fault = tuple[str, str, Sweep]  # a code, a detail and the faulty sampler
StepFault = tuple[str, str, Step]  # the detail has a place for the parameter's name

# What is taken in place of a draw: the mean of the full conditional, or near it.
_CENTRES: dict[type, Callable[[Any], Array]] = {
    Beta: lambda given: given.alpha / (given.alpha + given.beta),
    Dirichlet: lambda given: given.concentrations / given.concentrations.sum(-1, keepdims=True),
    Gamma: lambda given: given.shape / given.rate,
    InverseGamma: lambda given: given.scale / given.shape,
    InverseWishart: lambda given: given.scale / given.nu[..., None, None],
    MultivariateNormal: lambda given: given.mean,
    Normal: lambda given: given.mean,
}


def faults(sweep: Sweep) -> Iterator[Fault]:
    """Those that this model leaves room for."""
    layout = sweep.layout
    for code, joint in [*wrong_joints(layout, sweep.sample), *_own_joints(layout)]:
        yield code, "in the indicators", replace(sweep, e_step=partial(_e_step, joint))
    if layout.n_components > 1:
        yield "hard-assignment", "", replace(sweep, allocate=_to_the_likeliest)
    # One misunderstanding may show in one step, or in every step where it can.
    alike: dict[tuple[str, str], dict[int, Step]] = {}
    for at, step in enumerate(sweep.steps):
        for code, detail, faulty in _step_faults(sweep, step):
            yield code, detail.format(_name(layout, step)), _with_steps(sweep, {at: faulty})
            alike.setdefault((code, detail), {}).setdefault(at, faulty)
    for (code, detail), steps in alike.items():
        if len(steps) > 1:
            names = " and ".join(_name(layout, step) for step in steps.values())
            yield code, detail.format(names), _with_steps(sweep, steps)


def _name(layout: Layout, step: Step) -> str:
    return layout.unknowns[step.indices.flat[0]].parameter.name


def _with_steps(sweep: Sweep, steps: dict[int, Step]) -> Sweep:
    return replace(sweep, steps=tuple(steps.get(at, step) for at, step in enumerate(sweep.steps)))


# The indicators


def _e_step(joint: Joint, layout: Layout, theta: Array, sample: Sample) -> tuple[Array, Array]:
    return normalize(joint(layout, theta, sample))


def _own_joints(layout: Layout) -> Iterator[tuple[str, Joint]]:
    def with_sds(change: Callable[[Array], Array]) -> Joint:
        return lambda layout, theta, rows: log_joint(layout, _sds(change, layout, theta), rows)

    if layout.n_components > 1:
        yield "missing-density", _weights_alone
        if _is_sd(layout).any():
            yield "variance-for-sd", with_sds(np.sqrt)
            yield "missing-half", with_sds(lambda sd: sd / np.sqrt(2))


def _weights_alone(layout: Layout, theta: Array, sample: Sample) -> Array:
    possible = log_joint(layout, theta, sample) > -np.inf
    return np.where(possible, log_weights(layout, theta, sample), -np.inf)


def _to_the_likeliest(rng: np.random.Generator, memberships: Array, frequencies: Array) -> Array:
    components = np.arange(memberships.shape[-2])[:, None]
    return (memberships.argmax(-2, keepdims=True) == components) * frequencies


def _is_sd(layout: Layout) -> Array:
    return np.array([unknown.parameter.power == 1 for unknown in layout.unknowns])


def _sds(change: Callable[[Array], Array], layout: Layout, theta: Array) -> Array:
    return np.where(_is_sd(layout), change(theta), theta)


# The parameters


def _step_faults(sweep: Sweep, step: Step) -> Iterator[StepFault]:
    kind = type(step.prior)
    undrawn = replace(step, pick=lambda given, rng: _CENTRES[kind](given))
    yield "not-drawn", "{}", undrawn
    if kind in (Beta, Dirichlet, Gamma, InverseGamma, Normal):
        yield "not-drawn", "{}", replace(undrawn, prior=_left_out(step.prior))
    if kind in (Gamma, InverseGamma, Normal) and sweep.layout.n_components > 1:
        yield from _wrong_totals(step, sweep.sample.frequencies)
    if kind in _BY_KIND:
        yield from _BY_KIND[kind](sweep.layout, step)


def _left_out(prior: Any) -> Any:
    if isinstance(prior, Normal):
        return Normal(prior.mean, prior.sd / TINY)
    return type(prior)(*(TINY * numbers for numbers in astuple(prior)))


def _drawn_from(step: Step, change: Callable[[Any], Any]) -> Step:
    return replace(step, pick=lambda given, rng: change(given).draw(rng))


def _given(step: Step, change: Callable[..., tuple[Array, ...]]) -> Step:
    return replace(step, update=lambda prior, *sums: prior.given(*change(*sums)))


def _wrong_totals(step: Step, frequencies: Array) -> Iterator[StepFault]:
    """One of a full conditional's two sums, or both, is over the wrong observations."""

    def sums(others: bool, wrong: tuple[bool, bool], theta: Array, counts: Array) -> list[Array]:
        rows = frequencies - counts if others else np.broadcast_to(frequencies, counts.shape)
        pairs = zip(step.sums(theta, counts), step.sums(theta, rows), strict=True)
        return [pair[is_wrong] for pair, is_wrong in zip(pairs, wrong, strict=True)]

    for others, whose in {False: "all the observations", True: "the other component's"}.items():
        for wrong in ((False, True), (True, False), (True, True)):
            faulty = replace(step, sums=partial(sums, others, wrong))
            yield "wrong-denominator", f"{whose} for {{}}", faulty


def _of_dirichlet(layout: Layout, step: Step) -> Iterator[StepFault]:
    if len(step.indices) == 2:
        crossed = _drawn_from(step, lambda given: Dirichlet(given.concentrations[..., ::-1]))
        yield "swapped-weight", "the Beta's arguments are crossed", crossed
        uncut = _given(step, lambda counts: (counts.cumsum(-1),))
        yield "wrong-denominator", "n in the Beta's second argument", uncut


def _of_beta(layout: Layout, step: Step) -> Iterator[StepFault]:
    crossed = _drawn_from(step, lambda given: Beta(given.beta, given.alpha))
    yield "swapped-weight", "the arguments of {}'s Beta are crossed", crossed
    uncut = _given(step, lambda successes, failures: (successes, successes + failures))
    yield "wrong-denominator", "the trials for the failures of {}", uncut


def _of_gamma(layout: Layout, step: Step) -> Iterator[StepFault]:
    inverted = _drawn_from(step, lambda given: Gamma(given.shape, 1 / given.rate))
    yield "rate-for-scale", "in the draw of {}", inverted


def _of_inverse_gamma(layout: Layout, step: Step) -> Iterator[StepFault]:
    inverted = _drawn_from(step, lambda given: InverseGamma(given.shape, 1 / given.scale))
    yield "rate-for-scale", "in the draw of {}", inverted
    yield "variance-for-sd", "the variance is kept as {}", replace(step, values=lambda drawn: drawn)
    precision = _drawn_from(step, lambda given: Gamma(given.shape, given.scale))
    yield "precision-for-variance", "in the draw of {}", precision
    halves = {"shape": (2, 1), "scale": (1, 2), "shape and scale": (2, 2)}
    for where, (a, b) in halves.items():
        whole = _given(step, partial(lambda a, b, count, squares: (a * count, b * squares), a, b))
        yield "missing-half", f"in the {where} for {{}}", whole


def _of_normal(layout: Layout, step: Step) -> Iterator[StepFault]:
    def with_power(power: int) -> Step:
        return _drawn_from(step, lambda given: Normal(given.mean, given.sd**power))

    def reading(change: Callable[[Array], Array]) -> Step:
        return replace(step, sums=lambda theta, n: step.sums(_sds(change, layout, theta), n))

    yield "variance-for-sd", "in the draw of {}", with_power(2)
    yield "precision-for-variance", "in the draw of {}", with_power(-1)
    for change in (np.sqrt, np.square):
        yield "variance-for-sd", "in the full conditional of {}", reading(change)


_BY_KIND = {
    Beta: _of_beta,
    Dirichlet: _of_dirichlet,
    Gamma: _of_gamma,
    InverseGamma: _of_inverse_gamma,
    Normal: _of_normal,
}
