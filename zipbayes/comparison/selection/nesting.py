"""Whether one model is a special case of another, and of which kind.

On the scale of their links, a model's parameters and log odds over the rows form an affine set,
whatever is regressed, shared or fixed. So one model is nested in another if a random point of its
set lies in the other's, which least squares can tell. What the smaller model lacks, such as a
point mass or a dispersion, lies at infinity on that scale: on a boundary of the larger.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.families import Exponential, Family, Gamma, Measure
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import log_weights, parameters
from zipbayes.model.problem import Problem

ROUNDING = 1e-8  # the relative size of a residual that counts as none
BLOCK_ROWS = 4096
# For a family that is an interior special case of another, under other parameters: the map from
# its parameters to the other's, on their link scales.
EMBEDDINGS: dict[tuple[type[Family], type[Family]], Callable[..., list[Array]]] = {
    (Exponential, Gamma): lambda log_rate: [-log_rate, np.zeros(1)],  # mu = 1 / rate, shape = 1
}


@dataclass(frozen=True)
class Nesting:
    df: int  # how many more parameters the larger model has
    boundaries: int  # how many of them the smaller holds at an edge of their range
    drops_component: bool  # in which case that component's parameters mean nothing


def nesting(small: Problem, large: Problem) -> Nesting | None:
    """How `small` lies in `large`, or None if it does not. Both must have the same rows."""
    df = large.layout.n_params - small.layout.n_params
    matched = _matched_components(small.layout, large.layout, large.data.rows)
    if df <= 0 or matched is None or not _keeps_fixed_weights(small.layout, large.layout, matched):
        return None
    point, corners = _random_point(small.layout), _corners(large.layout)
    inside, at_infinity = _Span(len(corners)), _Span(len(corners))
    drops_component = False
    for own_rows, rows in zip(
        *(p.data.rows.blocks(BLOCK_ROWS) for p in (small, large)), strict=True
    ):
        pairs = _paired(small.layout, point, own_rows, large.layout, corners, rows, matched)
        for target, values, is_component_weight in pairs:
            if np.isinf(values).any():  # the larger model is itself held at an edge
                if not (values == target).all():
                    return None
            elif np.isinf(target).any():
                at_infinity.add(values[1:] - values[0], np.sign(target))
                drops_component |= is_component_weight
            else:
                inside.add(values[1:] - values[0], target - values[0])
    if not (inside.holds_target() and at_infinity.holds_target()):
        return None
    return Nesting(df, at_infinity.rank(), drops_component)


def _matched_components(small: Layout, large: Layout, rows: Sample) -> dict[int, int] | None:
    """The component of the smaller model that each of the larger's stands for, if any."""
    matched: dict[int, int] = {}
    for own, own_block, _ in small.members():
        # The narrowest family goes first, which leaves a wider one for a component that needs it.
        candidates = [
            (len(block.family.parameters), component)
            for component, block, _ in large.members()
            if component not in matched and _generalizes(block.family, own_block.family, rows)
        ]
        if not candidates:
            return None
        matched[min(candidates)[1]] = own
    return matched


@quietly
def _generalizes(wide: Family, narrow: Family, rows: Sample) -> bool:
    """Whether `narrow` is `wide`, is embedded in it, or is its limit as last parameters grow."""
    if (type(narrow), type(wide)) in EMBEDDINGS:
        return True
    known = wide.known(rows.extras)
    if type(wide) is type(narrow):
        return wide.extra_columns == narrow.extra_columns and all(
            map(np.array_equal, known, narrow.known(rows.extras))
        )
    further = wide.parameters[len(narrow.parameters) :]
    if not further or known or narrow.extra_columns or wide.measure is not narrow.measure:
        return False
    if not all(math.inf in parameter.edges for parameter in further):
        return False
    x, shared = np.array([1.0, 2.0, 5.0]), [np.array([[0.7]]) for _ in narrow.parameters]
    limit = wide.log_density(x, [*shared, *(np.array([[np.inf]]) for _ in further)])
    narrow_known = [value[None] for value in narrow.known(rows.extras)]
    return bool(np.allclose(limit, narrow.log_density(x, [*shared, *narrow_known]), atol=1e-3))


def _keeps_fixed_weights(small: Layout, large: Layout, matched: Mapping[int, int]) -> bool:
    """Log odds do not show a weight that is fixed among several that are not."""
    own = dict(enumerate(small.fixed[small.weight_indices]))
    return all(
        math.isclose(weight, own.get(matched[component], math.nan) if component in matched else 0)
        for component, weight in enumerate(large.fixed[large.weight_indices])
        if not math.isnan(weight)
    )


def _random_point(layout: Layout) -> Array:
    """Values that are possible for any parameter, and that make every term count."""
    theta = np.random.default_rng(0).uniform(0.2, 0.8, len(layout))
    for regression in layout.regressions:
        theta[regression.indices] /= regression.scale
    return np.where(layout.held, layout.fixed, theta)


def _corners(layout: Layout) -> Array:
    """A point, and then that point with each free unknown halved."""
    halvings = 1 - np.eye(len(layout))[~layout.held] / 2
    return _random_point(layout) * np.vstack([np.ones(len(layout)), halvings])


def _paired(
    small: Layout,
    point: Array,
    own_rows: Sample,
    large: Layout,
    corners: Array,
    rows: Sample,
    matched: Mapping[int, int],
) -> Iterator[tuple[Array, Array, bool]]:
    """Each log odds and parameter: in the smaller model, and at the larger's corners."""
    own_members = list(small.members())
    own_weights, weights = log_weights(small, point, own_rows), log_weights(large, corners, rows)
    baseline = next(component for component in matched if component != large.atom)
    infinite = np.array([np.inf])
    for component, block, place in large.members():
        own = matched.get(component)
        own_odds = -infinite if own is None else own_weights[own] - own_weights[matched[baseline]]
        is_fitted = block.family.measure is not Measure.ATOM
        yield own_odds, weights[:, component] - weights[:, baseline], is_fitted
        if own is not None:
            _, own_block, position = own_members[own]
            targets = _on_links(own_block, position, point, own_rows)
            if embed := EMBEDDINGS.get((type(own_block.family), type(block.family))):
                targets = embed(*targets)
            for target, values in zip_longest(targets, _on_links(block, place, corners, rows)):
                yield infinite if target is None else target, values, False


@quietly
def _on_links(block: Block, place: int, theta: Array, rows: Sample) -> list[Array]:
    """One component's parameters, each (..., 1) or (..., rows)."""
    params = parameters(block, theta, rows)
    if rows.values.ndim > 1:  # the forms of a covariance differ in parameters, but not in entries
        moments = block.family.moments([each[..., place : place + 1, :] for each in params])
        return [moment.reshape(*theta.shape[:-1], -1) for moment in moments]
    return [
        block.regressions[at][place].predictor(theta, rows)
        if at in block.regressions
        else parameter.link.forward(params[at][..., place, :])
        for at, parameter in enumerate(block.family.parameters)
    ]


class _Span:
    """Directions and a target, kept as the triangle of their QR decomposition as rows arrive."""

    def __init__(self, columns: int) -> None:
        self.triangle = np.zeros((1, columns))

    def add(self, directions: Array, target: Array) -> None:
        block = np.column_stack(np.broadcast_arrays(*directions, target))
        self.triangle = np.asarray(np.linalg.qr(np.vstack([self.triangle, block]), "r"))

    def rank(self) -> int:
        return self._rank(self.triangle[:, :-1])

    def holds_target(self) -> bool:
        return self._rank(self.triangle) == self.rank()

    def _rank(self, matrix: Array) -> int:
        # Every direction moves its values by about 1, so one far shorter is only rounding.
        lengths = np.maximum(np.linalg.norm(matrix, axis=0), 1)
        return int(np.linalg.matrix_rank(matrix / lengths, tol=ROUNDING))
