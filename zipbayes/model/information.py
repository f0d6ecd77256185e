"""The gradient and the observed information of the log-likelihood, by Louis' identity."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.families.links import IDENTITY
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import evaluate, parameters, restrict
from zipbayes.model.regression import Regression
from zipbayes.model.weights import Terms

BLOCK_ROWS = 16384  # for each component
BLOCK_SCORES = 1 << 19  # cells
UNOWNED = 1e-7  # a membership, against the component's average, too small to bear on the Hessian
MOSTLY_SHARED = 0.8  # of pairs of a row and a component; above it, grouping saves too little
FEW_ROWS = 1024  # below this, grouping rows by component costs more than it saves
ILL_CONDITIONED = 1e-3  # an eigenvalue of scaled information, below which whitening pays


@dataclass(frozen=True)
class Quadratic:
    """The log-likelihood near a point, along the directions in which the point may move.

    A move of `delta` changes theta by `directions @ delta`. The directions are scaled by the
    complete-data information, so nothing here depends on the data's units.
    """

    loglik: float
    directions: Array  # (unknowns, free)
    gradient: Array
    information: Array


@quietly
def expand(layout: Layout, theta: Array, sample: Sample, held: Array) -> Quadratic:
    """Expand the log-likelihood at one `theta`, with the unknowns marked `held` kept still."""
    size = len(layout)
    standardizing = np.eye(size)
    for regression in layout.regressions:
        own = np.ix_(regression.indices, regression.indices)
        standardizing[own] = regression.standardizing(held)
    loglik, sums = 0.0, _Sums(layout, theta, held)
    for block in sample.blocks(BLOCK_ROWS * layout.n_components):
        memberships, densities = evaluate(layout, theta, block)
        loglik += float(densities @ block.frequencies)
        for rows, shares in _by_owner(block, memberships, BLOCK_SCORES // size):
            sums.add(rows, shares)

    gradient, hessian, scale = sums.gradient, sums.complete + sums.missing, sums.scale
    for regression in layout.regressions:
        if regression.link is not IDENTITY:  # it has no units, and separation erases information
            scale[regression.indices] = sample.total
    hessian[held], hessian[:, held], scale[held] = 0, 0, 0
    basis = _free_basis(layout, theta, held)
    basis /= np.sqrt(np.maximum(scale @ basis**2, 1e-300))
    basis = _whitened(layout, basis, sums.complete)
    return Quadratic(loglik, standardizing @ basis, gradient @ basis, -basis.T @ hessian @ basis)


class _Sums:
    """The derivatives of the log-likelihood, and their natural sizes, over the rows so far.

    Those in coefficients are on standardized terms. The Hessian is that of the complete data,
    plus the missing information: the variance of the score over the components.
    """

    def __init__(self, layout: Layout, theta: Array, held: Array) -> None:
        self.layout, self.theta, self.held = layout, theta, held
        self.gradient, self.scale = np.zeros((2, len(layout)))
        self.complete, self.missing = np.zeros((2, len(layout), len(layout)))

    def add(self, rows: Sample, shares: dict[int, Array]) -> None:
        @cache
        def terms(regression: Regression) -> Array:
            return regression.standardizing(self.held).T @ regression.design(rows).matrix

        scores = []
        for component, share in shares.items():
            counts = share * rows.frequencies
            own, score, hessian = component_derivatives(
                self.layout, component, self.theta, rows, counts, terms
            )
            score[self.held[own]] = 0
            weighted = score * counts
            self.gradient[own] += weighted.sum(1)
            self.scale[own] += np.vecdot(weighted, score) + np.abs(hessian.diagonal())
            self.complete[np.ix_(own, own)] += hessian
            if len(shares) > 1:
                self.missing[np.ix_(own, own)] += weighted @ score.T
                scores.append((own, weighted))
        if scores:
            used = np.unique(np.concatenate([own for own, _ in scores]))
            mean_score = np.zeros((len(used), len(rows)))
            for own, weighted in scores:
                for place, contribution in zip(np.searchsorted(used, own), weighted, strict=True):
                    mean_score[place] += contribution
            mean_score /= np.sqrt(np.maximum(rows.frequencies, 1e-300))
            self.missing[np.ix_(used, used)] -= mean_score @ mean_score.T


def _by_owner(
    sample: Sample, memberships: Array, length: int
) -> Iterator[tuple[Sample, dict[int, Array]]]:
    """Groups of up to `length` rows, with their possible components' memberships.

    A row that only one component can have produced has no missing information, and so is cheap.
    One that lies between two needs only their unknowns.
    """
    if len(sample) < FEW_ROWS:
        yield sample, dict(enumerate(memberships))
        return
    usual = memberships @ sample.frequencies / sample.total
    possible = ~(memberships <= UNOWNED * usual[:, None])
    if possible.mean() > MOSTLY_SHARED:
        step = min(length, BLOCK_ROWS)
        for chunk in (slice(at, at + step) for at in range(0, len(sample), step)):
            yield sample.take(chunk), dict(enumerate(memberships[:, chunk]))
        return
    owners = possible.sum(0)
    groups = [(np.flatnonzero((owners == 1) & own), [j]) for j, own in enumerate(possible)]
    left, contested = owners != 1, (possible & (owners == 2)).astype(np.float32)
    for pair in np.argwhere(np.triu(contested @ contested.T, 1) >= FEW_ROWS // 2):
        groups.append((rows := np.flatnonzero(contested[pair].all(0)), pair.tolist()))
        left[rows] = False
    groups.append((np.flatnonzero(left), list(range(len(memberships)))))
    for rows, components in groups:
        for at in range(0, len(rows), length):
            chosen = rows[at : at + length]
            yield sample.take(chosen), {j: memberships[j, chosen] for j in components}


def _free_basis(layout: Layout, theta: Array, held: Array) -> Array:
    """One direction for each free unknown. The largest free weight makes up the others' changes."""
    basis, moving = np.eye(len(layout)), ~held
    weights = layout.weight_indices[moving[layout.weight_indices]]
    if len(weights):
        largest = weights[np.argmax(theta[weights])]
        basis[largest, weights] = -1
        moving[largest] = False
    return basis[:, moving]


def _whitened(layout: Layout, basis: Array, complete: Array) -> Array:
    """The basis, with each covariance matrix's directions whitened by their information.

    Where columns are highly correlated, the entries' own directions would look flat.
    """
    for readers in {u.components for u in layout.unknowns if u.parameter.is_covariance}:
        entries = np.array(
            [u.parameter.spread and u.components == readers for u in layout.unknowns]
        )
        own = np.flatnonzero(basis[entries].any(0))
        directions = basis[np.ix_(entries, own)]
        information = -directions.T @ complete[np.ix_(entries, entries)] @ directions
        if np.isfinite(information).all():
            values, vectors = np.linalg.eigh(information)
            if len(values) and np.abs(values).min() < ILL_CONDITIONED:
                basis[:, own] = basis[:, own] @ (vectors / np.sqrt(np.abs(values) + 1e-15))
    return basis


def component_derivatives(
    layout: Layout, component: int, theta: Array, sample: Sample, counts: Array, terms: Terms
) -> tuple[Array, Array, Array]:
    """The indices that log(weight × density) reads, its score by row, and its summed Hessian."""
    _, block, place = list(layout.members())[component]
    weight = layout.weight_model.derivatives(component, theta, sample, counts, terms)
    density = _density_derivatives(layout, block, place, theta, sample, counts, terms)
    indices, scores, (first, second) = zip(weight, density, strict=True)
    hessian = np.zeros((len(first) + len(second),) * 2)
    hessian[: len(first), : len(first)], hessian[len(first) :, len(first) :] = first, second
    return np.concatenate(indices), np.concatenate(scores), hessian


def _density_derivatives(
    layout: Layout,
    block: Block,
    place: int,
    theta: Array,
    sample: Sample,
    counts: Array,
    terms: Terms,
) -> tuple[Array, Array, Array]:
    x, _ = restrict(layout, block, sample.values)
    params = [param[place] for param in parameters(block, theta, sample)]
    if not block.regressions:
        return block.slots[place], *block.family.summed_derivatives(x, params, counts)

    # The chain rule. A constant is a regression on an intercept, with no link.
    first, second = block.family.derivatives(x, params)
    places = range(len(first))
    indices = [block.slots[place, [a]] for a in places]
    matrices, slopes, bends = [np.ones((1, len(x))) for _ in places], [1.0 for _ in places], {}
    for a, regressions in block.regressions.items():
        regression = regressions[place]
        indices[a], matrices[a] = regression.indices, terms(regression)
        slopes[a], bends[a] = regression.link.slopes(params[a])

    def hessian(a: int, b: int) -> Array:
        along = second[a][b] * slopes[a] * slopes[b]
        if a == b and a in bends:
            along = along + first[a] * bends[a]
        return (matrices[a] * (counts * along)) @ matrices[b].T

    score = np.vstack([matrices[a] * (first[a] * slopes[a]) for a in places])
    return (
        np.concatenate(indices),
        score,
        np.block([[hessian(a, b) for b in places] for a in places]),
    )
