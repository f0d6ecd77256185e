"""The steps of a Gibbs sweep. Each draws some unknowns from their full conditional."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Weights
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.families.conjugacy import (
    Conjugate,
    Dirichlet,
    InverseWishart,
    MultivariateNormal,
    Normal,
)
from zipbayes.families.links import IDENTITY
from zipbayes.model.layout import Block
from zipbayes.model.likelihood import parameters, restrict


class NotConjugate(InputError):
    def __init__(self, cause: str, remedy: str = "") -> None:
        advice = f"Use {remedy}, or" if remedy else "Use"
        super().__init__(f"Gibbs sampling is not possible: {cause}. {advice} the nuts sampler.")


@dataclass(frozen=True)
class Step:
    """`theta[:, indices] = values(pick(update(prior, *sums(theta, counts)), rng))`

    `theta` is (chains, unknowns) and `counts` is (chains, components, rows). Replacing `sums`,
    `update` or `pick` gives a sampler with one mistake in it.
    """

    indices: Array
    prior: Any  # a distribution of families/conjugacy.py
    sums: Callable[[Array, Array], Sequence[Array]]
    values: Callable[[Array], Array] = lambda drawn: drawn
    update: Callable[..., Any] = lambda prior, *sums: prior.given(*sums)
    pick: Callable[[Any, np.random.Generator], Array] = lambda given, rng: given.draw(rng)

    def apply(self, rng: np.random.Generator, theta: Array, counts: Array) -> None:
        conditional = self.update(self.prior, *self.sums(theta, counts))
        theta[:, self.indices] = self.values(self.pick(conditional, rng))


def conjugate_steps(priors: Priors, sample: Sample) -> Iterator[Step]:
    """A step for every free unknown. Raises `NotConjugate` if one has none."""
    layout = priors.layout
    if layout.weight_model.regressions:
        raise NotConjugate("the coefficients of regressed weights have no conjugate prior")
    if len(layout.free_weights):
        yield _weights_step(priors)
    for block in layout.blocks:
        rows = sample.with_values(restrict(layout, block, sample.values)[0])
        conjugates = {place: each for each in block.family.conjugates for place in each.places}
        for place in range(block.slots.shape[1]):
            conjugate = conjugates.get(place)
            together = conjugate.places if conjugate else [place]
            if place in block.regressions:
                yield _coefficients_step(priors, block, place, conjugate, rows)
            elif place == together[0] and not layout.held[block.slots[:, together]].all():
                if conjugate is None:
                    name = block.family.parameters[place].name
                    raise NotConjugate(f"{name} has no conjugate prior in this model")
                yield _BUILDERS.get(conjugate.kind, _number_step)(priors, block, conjugate, rows)


def _weights_step(priors: Priors) -> Step:
    layout = priors.layout
    term = next(term for term in priors.terms if isinstance(term, Weights))
    if term.concentrations is None:
        raise _wrong_prior(priors, term.indices[0], "a Beta or a Dirichlet")
    components = [layout.weight_indices.tolist().index(index) for index in term.indices]
    return Step(
        term.indices,
        Dirichlet(np.array(term.concentrations)),
        lambda theta, counts: [counts.sum(-1)[:, components]],
        lambda shares: term.share * shares,
    )


def _number_step(priors: Priors, block: Block, conjugate: Conjugate, rows: Sample) -> Step:
    slots = _distinct(block.slots[:, conjugate.places[0]])
    free, numbers = np.flatnonzero(~priors.layout.held[slots]), []
    for index in slots[free]:
        stated = priors.stated[index]
        numbers.append(conjugate.kind.numbers(stated.prior))
        if numbers[-1] is None or stated.squared != conjugate.squared:
            name = priors.layout.unknowns[index].parameter.name
            subject = f"{name}^2" if conjugate.squared else name
            raise _wrong_prior(priors, index, f"one such as {subject}={conjugate.kind.example}")

    def sums(theta: Array, counts: Array) -> list[Array]:
        return [
            each[:, free, 0] for each in _sums(block, conjugate, rows, len(slots), theta, counts)
        ]

    prior = conjugate.kind(*np.array(numbers).T)
    return (
        Step(slots[free], prior, sums, np.sqrt)
        if conjugate.squared
        else Step(slots[free], prior, sums)
    )


def _matrix_step(priors: Priors, block: Block, conjugate: Conjugate, rows: Sample) -> Step:
    """The family's parameters are the entries on and above the diagonal, by rows."""
    slots, columns = _distinct(block.slots[:, conjugate.places]), len(rows.matrix)
    free, numbers = np.flatnonzero(~priors.layout.held[slots].all(1)), []
    for entries in slots[free]:
        if priors.layout.held[entries].any():
            raise NotConjugate("a covariance matrix that is partly fixed has no conjugate prior")
        numbers.append(InverseWishart.numbers(priors.stated[entries[0]].prior, columns))
        if numbers[-1] is None:
            raise _wrong_prior(priors, entries[1], f"one such as cov={InverseWishart.example}")

    def sums(theta: Array, counts: Array) -> list[Array]:
        return [each[:, free] for each in _sums(block, conjugate, rows, len(slots), theta, counts)]

    prior, (a, b) = (
        InverseWishart(*map(np.array, zip(*numbers, strict=True))),
        np.triu_indices(columns),
    )
    return Step(slots[free], prior, sums, lambda matrices: matrices[..., a, b])


def _vector_step(priors: Priors, block: Block, conjugate: Conjugate, rows: Sample) -> Step:
    slots = _distinct(block.slots[:, conjugate.places])
    return _normal_step(
        priors,
        slots,
        np.zeros(slots.shape),
        lambda theta, counts: _sums(block, conjugate, rows, len(slots), theta, counts),
    )


def _coefficients_step(
    priors: Priors, block: Block, place: int, conjugate: Conjugate | None, rows: Sample
) -> Step:
    """A Gaussian log-likelihood is quadratic in the coefficients, so two derivatives give it."""
    regression = block.regressions[place][0]
    if regression.link is not IDENTITY or conjugate is None or conjugate.kind is not Normal:
        raise NotConjugate(f"the coefficients {regression.name}[…] have no conjugate prior")
    slots = _distinct(np.array([each.indices for each in block.regressions[place]]))
    terms = regression.design(rows).matrix

    def sums(theta: Array, counts: Array) -> list[Array]:
        params, own = parameters(block, theta, rows), counts[:, block.span]
        first, second = block.family.link_derivatives(place, rows.values, params)
        information = (terms * (-own * second)[..., None, :]) @ terms.T
        return [_pooled(each, len(slots)) for each in (information, (own * first) @ terms.T)]

    return _normal_step(priors, slots, np.broadcast_to(regression.centre, slots.shape), sums)


def _normal_step(
    priors: Priors, slots: Array, centres: Array, sums: Callable[[Array, Array], list[Array]]
) -> Step:
    """For vectors `slots` (vectors, entries), whose `sums` are an information and a score.

    A centred intercept's prior is on itself plus the other entries times their `centres`.
    """
    layout, size = priors.layout, slots.shape[1]
    free = ~layout.held[slots]
    means, sds = np.where(free, 0, layout.fixed[slots]), np.ones(slots.shape)
    subjects = np.tile(np.eye(size), (len(slots), 1, 1))  # what each prior is on
    for vector, entry in np.argwhere(free):
        stated = priors.stated[index := slots[vector, entry]]
        if (numbers := Normal.numbers(stated.prior)) is None:
            raise _wrong_prior(priors, index, f"one such as {Normal.example}")
        means[vector, entry], sds[vector, entry] = numbers
        if stated.centred:
            subjects[vector, entry] = np.where(np.arange(size) == entry, 1, centres[vector])
    # A fixed entry is cut loose from the others, and its draw is thrown away.
    coupled, scaled = free[:, :, None] & free[:, None, :], subjects / sds[..., None]
    prior = MultivariateNormal(
        np.linalg.solve(subjects, means[..., None])[..., 0],
        np.where(coupled, scaled.mT @ scaled, np.eye(size)),
    )

    def free_sums(theta: Array, counts: Array) -> list[Array]:
        information, score = sums(theta, counts)
        return [information * coupled, score * free, theta[:, slots]]

    return Step(slots[free], prior, free_sums, lambda vectors: vectors[:, free])


_BUILDERS = {InverseWishart: _matrix_step, MultivariateNormal: _vector_step}


def _sums(
    block: Block, conjugate: Conjugate, rows: Sample, distinct: int, theta: Array, counts: Array
) -> list[Array]:
    sums = conjugate.sums(rows.values, counts[:, block.span], parameters(block, theta, rows))
    return [_pooled(each, distinct) for each in sums]


def _distinct(slots: Array) -> Array:
    """Each component's indices; or the first's alone, if all the components share them."""
    return slots[:1] if (slots == slots[0]).all() else slots


def _pooled(sums: Array, distinct: int) -> Array:
    """A shared parameter learns from the observations of every component."""
    return sums if sums.shape[1] == distinct else sums.sum(1, keepdims=True)


def _wrong_prior(priors: Priors, index: int, remedy: str) -> NotConjugate:
    term = next(term for term in priors.terms if index in term.indices)
    name, prior = priors.layout.names[index], term.describe(index, priors.layout)
    return NotConjugate(f"the prior of {name}, {prior}, is not conjugate", remedy)
