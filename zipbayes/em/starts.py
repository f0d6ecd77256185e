"""The one start of textbook EM, and the orderings of the rows that starts are built from."""

from collections.abc import Mapping

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.steps import from_memberships
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import evaluate, ruled_out

OVERLAP = 0.02  # of each row for the other slices' components, so that none starts collapsed


def textbook_start(layout: Layout, sample: Sample, given: Mapping[str, float]) -> Array:
    """The `given` values; otherwise equal weights, and each family fitted to all the rows.

    The components of one family get equal slices of the rows, from low to high.
    """
    positions = ranks(principal_components(sample)[0], sample)
    memberships = np.zeros((layout.n_components, len(sample)))
    for component, block, place in layout.members():
        slices = (positions * len(block.components)).astype(int)
        memberships[component] = (slices == place) + OVERLAP
    if layout.classes:
        memberships *= ~ruled_out(layout, sample)
    default = from_memberships(layout, memberships / (1 + OVERLAP) / len(layout.blocks), sample)
    for regression in layout.weight_model.regressions.values():
        default[regression.indices] = 0
    theta = layout.vector(given)
    unset = layout.weight_indices[np.isnan(theta[layout.weight_indices])]
    default[unset] = (1 - np.nansum(theta[layout.weight_indices])) / max(len(unset), 1)
    theta = np.where(np.isnan(theta), default, theta)
    if given:
        _check(layout, theta, sample)
    return theta


def fitted_components(layout: Layout) -> list[int]:
    """All but a point mass."""
    return [j for j in range(layout.n_components) if j != layout.atom]


def principal_components(sample: Sample) -> Array:
    """Of the standardized columns, (columns, rows), the widest first."""
    z = sample.standardized()
    return np.linalg.eigh((z * sample.frequencies) @ z.T / sample.total)[1].T[::-1] @ z


def ranks(key: Array, sample: Sample) -> Array:
    """The share of the observations that lie below each row's `key`."""
    order = np.argsort(key, kind="stable")
    frequencies, below = sample.frequencies[order], np.empty(len(key))
    below[order] = np.cumsum(frequencies) - frequencies / 2
    return np.minimum(below / sample.total, np.nextafter(1, 0))


def _check(layout: Layout, theta: Array, sample: Sample) -> None:
    stuck = np.flatnonzero(layout.on_edge(theta) & np.isfinite(theta) & ~layout.held)
    if len(stuck):
        raise InputError(
            f"The start is impossible: EM could never move {layout.names[stuck[0]]} from "
            f"{theta[stuck[0]]:g}. Start weights and probabilities strictly between 0 and 1, and "
            "means of counts above 0."
        )
    memberships, densities = evaluate(layout, theta, sample)
    if not np.isfinite(densities).all():
        raise InputError(
            "The start is impossible: it gives the data no likelihood. Choose another."
        )
    for component in fitted_components(layout):
        if not memberships[component].max() > 1e-100:
            raise InputError(
                f"The start is impossible: component {component + 1} gets none of the data. "
                "Start it nearer to them."
            )
