"""Rebuild a saved model on its saved rows, and verify it against the saved log-likelihood."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from zipbayes.arrays import Array
from zipbayes.data.dataset import regression_dataset
from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.families import Family
from zipbayes.families.serialization import (
    LOADING_ADVICE,
    FamilyDefinition,
    format_saved_family,
    generate_components,
    is_builtin,
    is_saved_as_custom,
)
from zipbayes.model.likelihood import loglik
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import Problem, bind, create_encoding_options, create_extras
from zipbayes.model.resolve import resolve

LOGLIK_TOLERANCE = 1e-3
# A count's log-probability is a difference of terms of order x log x, which machines round apart.
ROUNDING_PER_COUNT = 1e-13


@dataclass(frozen=True)
class SavedRows:
    table: pd.DataFrame
    freq: str | None
    cluster: str | None
    uses_frequencies: bool  # as in EncodingOptions

    def bind_model(self, model: Mixture, parameter_names: Sequence[str]) -> Problem:
        """The coefficients keep their saved names, however this release would name the terms."""
        if model.formula is None:
            return bind(model, self.table, self.freq, self.cluster)
        options = replace(create_encoding_options(model), uses_frequencies=self.uses_frequencies)
        data = regression_dataset(
            self.table, self.freq, model.formula, options, create_extras(model, self.cluster)
        )
        assert data.encoding is not None
        layout = resolve(replace(model, fixed={}), data.columns, data)
        if len(layout) == len(parameter_names):
            # The term is what follows the prefix in a name such as count[x] or mu[2,x].
            term_names = {
                regression.part: [
                    parameter_names[index][len(layout.names[index]) - len(term) - 1 : -1]
                    for index, term in zip(
                        regression.indices,
                        data.encoding.get_term_names(regression.part),
                        strict=True,
                    )
                ]
                for regression in layout.regressions
                if regression.part
            }
            data = replace(data, encoding=data.encoding.with_term_names(term_names))
        return bind(model, data)


def restore_problem(
    description: Mapping[str, Any],
    families: Iterable[FamilyDefinition],
    rows: SavedRows,
    names: list[str],
    theta: Array,
    expected_loglik: float,
) -> Problem:
    """Return the first candidate for `description` that has `expected_loglik` at `theta`.

    `description` is from `Mixture.to_dict`, and `families` are those that the user passed.
    `names` are those of the entries of `theta`.
    """
    saved_components, builtin_error = description["components"], None
    for components in generate_components(saved_components, _validate_definitions(families)):
        try:
            problem = rows.bind_model(Mixture.from_dict(description, components), names)
            if problem.layout.names == names and _reproduces_loglik(
                problem, theta, expected_loglik
            ):
                return problem
        except Exception as error:  # a family that is not the fitted one may fail in any way
            if all(map(is_builtin, components)):
                builtin_error = error
    if builtin_error:
        raise builtin_error
    subject = f"the saved parameters and log-likelihood ({expected_loglik:.4f})"
    if custom := [item for item in saved_components if is_saved_as_custom(item)]:
        labels = listing(dict.fromkeys(map(format_saved_family, custom)))
        raise InputError(
            f"No definition of the custom family {labels} reproduces {subject}. {LOADING_ADVICE}"
        )
    raise InputError(
        f"The built-in families do not reproduce {subject}. The saved files are from different "
        "fits or damaged, or an earlier release saved a custom family under a built-in name. "
        f"{LOADING_ADVICE}"
    )


def _validate_definitions(families: Iterable[FamilyDefinition]) -> list[FamilyDefinition]:
    definitions = list(families) if isinstance(families, Iterable) else [families]
    for definition in definitions:
        if not issubclass(definition if isinstance(definition, type) else type(definition), Family):
            raise InputError(f"families must list families or their classes, not {families!r}.")
    return definitions


def _reproduces_loglik(problem: Problem, theta: Array, expected_loglik: float) -> bool:
    layout, sample = problem.layout, problem.sample
    rounding = ROUNDING_PER_COUNT * (sample.values @ sample.frequencies) if layout.discrete else 0
    actual_loglik = loglik(layout, theta, sample)
    return math.isclose(actual_loglik, expected_loglik, abs_tol=LOGLIK_TOLERANCE + rounding)
