"""Samples drawn from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.sample import LABELS, Sample
from zipbayes.errors import InputError, whole_number
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import known_components, log_weights, parameters
from zipbayes.model.mixture import Mixture
from zipbayes.model.resolve import resolve


def draw(layout: Layout, theta: Array, like: Sample, rng: np.random.Generator) -> Array:
    """New values for the rows of `like`, given their covariates and any known classes."""
    return _draw_values(layout, theta, like, _known_or_drawn(layout, theta, like, rng), rng)


def replicate(layout: Layout, theta: Array, like: Sample, rng: np.random.Generator) -> Sample:
    """A new sample for the rows of `like`. Those with a known class get a new one too."""
    components = _draw_components(layout, theta, like, rng)
    sample = like.with_values(_draw_values(layout, theta, like, components, rng))
    if not layout.classes:
        return sample
    classes = np.full(layout.n_components, -1)
    classes[list(layout.classes)] = range(len(layout.classes))
    labels = np.where(like.extras[LABELS] < 0, -1, classes[components])
    return replace(sample, extras={**sample.extras, LABELS: labels})


def _known_or_drawn(layout: Layout, theta: Array, like: Sample, rng: np.random.Generator) -> Array:
    known = known_components(layout, like)
    return np.where(known < 0, _draw_components(layout, theta, like, rng), known)


def _draw_components(layout: Layout, theta: Array, like: Sample, rng: np.random.Generator) -> Array:
    cumulative = np.exp(log_weights(layout, theta, like)).cumsum(0)
    return (rng.random(len(like)) > cumulative[:-1]).sum(0)


def _draw_values(
    layout: Layout, theta: Array, like: Sample, components: Array, rng: np.random.Generator
) -> Array:
    values = np.empty(like.values.shape)
    for block in layout.blocks:
        params = parameters(block, theta, like)
        for place, component in enumerate(block.components):
            rows = np.flatnonzero(components == component)
            own = [each[place] if each.shape[1] == 1 else each[place, rows] for each in params]
            values[..., rows] = block.family.draw(rng, own, len(rows))
    return values


def simulate_rows(
    layout: Layout,
    theta: Array,
    columns: Sequence[str],
    rows: int | Sample,
    seed: int,
    labels: str | None = None,
) -> Any:
    """A Series, or a DataFrame for several columns, of so many rows or of given covariates."""
    if not isinstance(rows, Sample):
        n = whole_number("The number of rows", rows, 1, limits.SIMULATED_VALUES // len(columns))
        shape = (n,) if len(columns) == 1 else (len(columns), n)
        rows = Sample(np.broadcast_to(0.0, shape), np.broadcast_to(1.0, n))
    rng = np.random.default_rng(whole_number("The seed", seed, 0, limits.SEED))
    try:
        components = _known_or_drawn(layout, theta, rows, rng)
        values = _draw_values(layout, theta, rows, components, rng)
    except (np.linalg.LinAlgError, ValueError):
        values = np.full(1, np.nan)
    if not np.abs(values).max() <= (limits.LARGEST_COUNT if layout.discrete else np.inf):
        raise InputError(
            "These values are impossible: a covariance matrix must be positive definite, and "
            f"counts below {limits.LARGEST_COUNT:.0e}."
        )
    table = pd.DataFrame(values.T.astype(int) if layout.discrete else values.T, columns=columns)
    if labels is not None:
        if labels in table:
            raise InputError(f"{labels!r} already names a column. Give the labels another name.")
        table[labels] = components + 1
    return table if table.shape[1] > 1 else table[columns[0]]


def simulate(
    model: Mixture,
    values: Mapping[str, float],
    n: int,
    *,
    seed: int = 0,
    columns: Sequence[str] = ("x",),
    labels: str | None = None,
) -> Any:
    """Draw observations from a model with the given parameter values.

    Parameters
    ----------
    model : Mixture
        Without a formula or a column of trials; for those, use a fit's `simulate`.
    values : mapping
        Each parameter's value, by name. The last weight may be left out.
    n : int
        The number of observations.
    seed : int
        Makes the sample reproducible.
    columns : str or sequence of str
        The columns' names. Several give multivariate data.
    labels : str, optional
        The name of a further column, for the component from which each row came.

    Returns
    -------
    pandas.Series, or pandas.DataFrame for several columns

    Examples
    --------
    >>> import zipbayes as zb
    >>> len(zb.simulate(zb.ZIP(), {"w": 0.3, "lambda": 4}, n=100))
    100
    """
    if not isinstance(model, Mixture):
        raise InputError(f"model must be a model such as ZIP(), not {model!r}.")
    columns = (columns,) if isinstance(columns, str) else tuple(columns)
    if model.formula is not None or model.extra_columns:
        raise InputError(
            "This model reads covariates, trials or labels from each row. Fit it, then call the "
            "fit's simulate."
        )
    layout = resolve(model, columns)
    return simulate_rows(layout, layout.complete(values), columns, n, seed, labels)
