"""The likelihood, in log space. `theta` is (..., unknowns), for any number of starts or draws."""

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import LABELS, Sample
from zipbayes.families import Measure
from zipbayes.model.layout import Block, Layout

BLOCK_CELLS = 1 << 16  # keeps the arrays of one pass in cache


def parameters(block: Block, theta: Array, sample: Sample) -> list[Array]:
    """What the block's family reads: each (..., components, 1) or (..., components, rows)."""
    values = theta[..., block.slots.T, None]
    params = [values[..., place, :, :] for place in range(values.shape[-3])]
    for place, regressions in block.regressions.items():
        predictors = np.stack([each.predictor(theta, sample) for each in regressions], -2)
        params[place] = regressions[0].link.value(predictors)
    known = block.family.known(sample.extras)
    return [*params, *(np.broadcast_to(each, (len(block.slots), len(each))) for each in known)]


def log_weights(layout: Layout, theta: Array, sample: Sample) -> Array:
    """(..., components, 1), or (..., components, rows) where they are regressed."""
    return layout.weight_model.log(theta, sample)


def mean_weights(layout: Layout, theta: Array, sample: Sample) -> Array:
    """Each component's weight (..., components), averaged over the rows if it is regressed."""
    weights = np.exp(log_weights(layout, theta, sample))
    return (
        weights[..., 0] if weights.shape[-1] == 1 else weights @ sample.frequencies / sample.total
    )


def admitted(layout: Layout, block: Block, x: Array) -> Array:
    """The rows that a block can have produced. A density gives nothing to a value on an atom."""
    possible = block.family.supports(x)
    if layout.atom is not None and block.family.measure is Measure.CONTINUOUS:
        return possible & (x != 0)
    return possible


def restrict(layout: Layout, block: Block, x: Array) -> tuple[Array, Array | None]:
    """`x` made harmless in the rows that a block cannot produce, and the rows that it can."""
    if not (possible := admitted(layout, block, x)).all():
        return np.where(possible, x, block.family.placeholder), possible
    return x, None


def known_components(layout: Layout, sample: Sample) -> Array:
    """Each row's component where its class is known, and otherwise −1."""
    if not layout.classes or LABELS not in sample.extras:
        return np.full(len(sample), -1)
    return np.array([*layout.classes, -1])[sample.extras[LABELS]]


def ruled_out(layout: Layout, sample: Sample) -> Array:
    """(components, rows): the components that a row's known class excludes."""
    known = known_components(layout, sample)
    return (known >= 0) & (known != np.arange(layout.n_components)[:, None])


@quietly
def log_joint(layout: Layout, theta: Array, sample: Sample) -> Array:
    """log(weight × density), (..., components, rows)."""
    result = np.empty((*theta.shape[:-1], layout.n_components, len(sample)))
    weights = log_weights(layout, theta, sample)
    for block in layout.blocks:
        x, possible = restrict(layout, block, sample.values)
        density = block.family.log_density(x, parameters(block, theta, sample))
        if possible is not None:
            density = np.where(possible, density, -np.inf)
        np.add(density, weights[..., block.span, :], out=result[..., block.span, :])
    if layout.classes:
        result[..., ruled_out(layout, sample)] = -np.inf
    return result


@quietly
def normalize(joint: Array) -> tuple[Array, Array]:
    """Memberships (..., components, rows) and log densities (..., rows). Overwrites `joint`."""
    top = np.maximum(joint.max(-2, keepdims=True), -1e300)
    joint -= top
    np.exp(joint, out=joint)
    total = joint.sum(-2, keepdims=True)
    joint /= total
    return joint, (np.log(total) + top)[..., 0, :]


def block_rows(layout: Layout, theta: Array) -> int:
    return max(2048, BLOCK_CELLS // (theta[..., 0].size * layout.n_components))


def evaluate(layout: Layout, theta: Array, sample: Sample) -> tuple[Array, Array]:
    """The E-step: memberships (..., components, rows) and log densities (..., rows)."""
    parts = [
        normalize(log_joint(layout, theta, rows))
        for rows in sample.blocks(block_rows(layout, theta))
    ]
    if len(parts) == 1:
        return parts[0]
    memberships, densities = zip(*parts, strict=True)
    return np.concatenate(memberships, -1), np.concatenate(densities, -1)


@quietly
def loglik(layout: Layout, theta: Array, sample: Sample) -> Array:
    """(...), in memory that does not grow with the rows."""
    total = np.zeros(theta.shape[:-1])
    for rows in sample.blocks(block_rows(layout, theta)):
        total += normalize(log_joint(layout, theta, rows))[1] @ rows.frequencies
    return total


def batches(draws: Array, cells_each: int) -> list[Array]:
    """The draws, in batches small enough that no draws × rows array is built."""
    size = max(1, 4 * BLOCK_CELLS // max(cells_each, 1))
    return [draws[at : at + size] for at in range(0, len(draws), size)]


@quietly
def component_moments(
    layout: Layout, theta: Array, sample: Sample, *, exact: bool = False
) -> tuple[Array, Array]:
    """Centres (..., components, rows, columns), and covariances with one more axis of columns.

    Rows is 1 unless the model is conditional. A heavy-tailed family gives its scale, which always
    exists, unless `exact` asks for its variance.
    """
    d = len(sample.matrix)
    shape = (*theta.shape[:-1], layout.n_components, len(sample) if layout.conditional else 1, d)
    means, covariances = np.empty(shape), np.empty((*shape, d))
    for block in layout.blocks:
        moments = block.family.moments if exact else block.family.extent
        mean, covariance = moments(parameters(block, theta, sample))
        means[..., block.span, :, :], covariances[..., block.span, :, :, :] = mean, covariance
    return means, covariances


@quietly
def mixture_moments(
    layout: Layout, theta: Array, sample: Sample, *, exact: bool = True
) -> tuple[Array, Array]:
    """The mean and the variance of each column, (..., rows, columns). Labels are not read.

    `exact` is as for `component_moments`.
    """
    means, covariances = component_moments(layout, theta, sample, exact=exact)
    weights = np.exp(log_weights(layout, theta, sample))[..., None]
    mean = (weights * means).sum(-3)
    spread = np.diagonal(covariances, axis1=-2, axis2=-1) + (means - mean[..., None, :, :]) ** 2
    return mean, (weights * spread).sum(-3)


@quietly
def cdf(layout: Layout, theta: Array, sample: Sample) -> Array:
    """P(X ≤ value) at each row's value, (..., rows), given its covariates and any known class."""
    weights = np.exp(log_weights(layout, theta, sample))
    if layout.classes:
        weights = weights * ~ruled_out(layout, sample)
        weights /= weights.sum(-2, keepdims=True)
    return (weights * component_cdfs(layout, theta, sample)).sum(-2)


@quietly
def component_cdfs(layout: Layout, theta: Array, sample: Sample) -> Array:
    """(..., components, rows)"""
    result = np.empty((*theta.shape[:-1], layout.n_components, len(sample)))
    for block in layout.blocks:
        params = parameters(block, theta, sample)
        result[..., block.span, :] = block.family.cdf(sample.values, params)
    return result
