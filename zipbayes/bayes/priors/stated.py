"""The priors that a user gives, checked against the model."""

import re
from collections.abc import Mapping

import numpy as np

from zipbayes.bayes.priors.terms import (
    Stated,
)
from zipbayes.distributions import JOINT, Prior
from zipbayes.errors import InputError
from zipbayes.families import Domain
from zipbayes.model.layout import Layout

Given = Mapping[str, str | Prior]
_RECIPROCAL = re.compile(r"^1\s*/\s*(?:\((.*)\)|(.*))$")  # as in 1/sigma^2, a precision
_SQUARE = re.compile(r"(\^2|\*\*2|²)(?=(\[[^]]+\])?\s*$)")


def stated_priors(layout: Layout, given: Given | None) -> dict[int, Stated]:
    """The user's priors by index, checked. This needs no fit, so mistakes are found at once."""
    given = {} if given is None else given
    if not (hasattr(given, "items") and all(isinstance(name, str) for name, _ in given.items())):
        raise InputError(
            "priors must map parameter names to priors, as in {'lambda': 'Gamma(alpha=2, beta=1)'}."
        )
    found = []
    for name, value in given.items():
        prior = Prior.validate(value)
        inverted, reciprocal = _RECIPROCAL.subn(r"\1\2", name.strip())
        prior = prior.reciprocal() if reciprocal else prior
        plain_name, squared = parameter_named(inverted)
        named = layout.find(plain_name)
        indices = applicable(layout, named, prior)
        if layout.held[named].all():
            raise InputError(f"{name} is fixed, so it cannot have a prior. Give one or the other.")
        if not indices:
            raise InputError(
                f"{prior.name} cannot be the prior of {name}. Correlations take "
                "corr=LKJCorr(eta=…), or a full covariance matrix cov=InverseWishart(nu=…, "
                "scale=…), and nothing else does."
            )
        if prior.name == "InverseWishart":
            _check_wishart(layout, prior, squared)
        else:
            for index in indices:
                _check(layout, index, prior, squared, name)
        found.append((indices, Stated(prior, squared)))
    found.sort(key=lambda pair: -len(pair[0]))  # a name with an index overrides one without
    stated = {index: item for indices, item in found for index in indices}
    if len({str(stated[index].prior) for index in layout.free_weights if index in stated}) > 1:
        raise InputError(
            "The weights sum to 1, so they take one prior between them. Give only one."
        )
    for matrix in _matrices(layout):
        items = [stated.get(index) for index in matrix]
        if any(map(is_wishart, items)) and any(item != items[0] for item in items):
            raise InputError(
                "An InverseWishart is the prior of a whole covariance matrix, so no entry of that "
                "matrix can be fixed or have another prior. Leave one of them out."
            )
    return stated


def parameter_named(name: str) -> tuple[str, bool]:
    """The parameter that a prior's name refers to, and whether the prior is on its square."""
    plain_name, squares = _SQUARE.subn("", name.strip())
    return "cov" if plain_name == "corr" else plain_name, bool(squares)


def applicable(layout: Layout, indices: list[int], prior: Prior) -> list[int]:
    """Off-diagonal covariances take an LKJ prior, and only they do. Or a whole matrix takes one."""
    if prior.name == "InverseWishart":
        named = [i for matrix in _matrices(layout) if set(matrix) & set(indices) for i in matrix]
        return [index for index in named if not layout.held[index]]
    correlations = prior.name == "LKJCorr"
    free = [index for index in indices if not layout.held[index]]
    return [i for i in free if layout.unknowns[i].parameter.is_covariance == correlations]


def _matrices(layout: Layout) -> list[list[int]]:
    """The indices of each full covariance matrix."""
    matrices = []
    for block in layout.blocks:
        if any(parameter.is_covariance for parameter in block.family.parameters):
            spreads = [parameter.spread for parameter in block.family.parameters]
            matrices += np.unique(block.slots[:, spreads], axis=0).tolist()
    return matrices


def is_wishart(stated: Stated | None) -> bool:
    return stated is not None and stated.prior.name == "InverseWishart"


def _check_wishart(layout: Layout, prior: Prior, squared: bool) -> None:
    columns = len({column for entry in layout.unknowns for column in entry.parameter.columns})
    if squared or not prior.arguments["nu"] > columns - 1:
        raise InputError(f"An InverseWishart is for cov itself, with nu above {columns - 1}.")
    if set(np.shape(prior.arguments["scale"])) - {columns}:
        raise InputError(
            f"An InverseWishart's scale must be one number, {columns} numbers for its diagonal, "
            f"or a {columns} × {columns} matrix."
        )


def _check(layout: Layout, index: int, prior: Prior, squared: bool, name: str) -> None:
    domain, weights = layout.unknowns[index].parameter.domain, len(layout.free_weights)
    if squared and domain is not Domain.POSITIVE:
        raise InputError(f"Only a positive parameter can have a prior on its square, not {name}.")
    if prior.name == "Dirichlet":
        if index not in layout.weight_indices or np.shape(prior.arguments["a"]) not in (
            (),
            (1,),
            (weights,),
        ):
            raise InputError(
                f"A Dirichlet prior is for w, and its a must be 1 or {weights} numbers."
            )
    elif index in layout.weight_indices and weights > 2:
        raise InputError(f"{weights} weights need one joint prior, such as w=Dirichlet(a=1).")
    elif prior.name not in JOINT and not (
        domain.value[0] <= prior.support[0] and prior.support[1] <= domain.value[1]
    ):
        example = "Beta(alpha=1, beta=1)" if domain is Domain.UNIT else "Gamma(alpha=2, beta=1)"
        raise InputError(
            f"The prior {prior} reaches outside the range of {name}, which is {domain.value[0]:g} "
            f"to {domain.value[1]:g}. Use one inside it, such as {example}."
        )
