"""Bugs in log(weight × density), from which EM and Gibbs both get their memberships."""

from collections.abc import Iterator
from functools import partial

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.textbook import Joint
from zipbayes.mistakes.slips import Slip, slips
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import log_joint, log_weights, restrict


def wrong_joints(layout: Layout, sample: Sample) -> Iterator[tuple[str, Joint]]:
    """A code and the faulty function, for each that this model leaves room for."""
    if layout.n_components == 1:
        return
    yield "missing-weights", _without_weights
    for slip in slips(layout):
        yield slip.code, partial(_slipped, slip)
    if needs_jacobian(layout, sample):
        yield "missing-jacobian", without_jacobian


def needs_jacobian(layout: Layout, sample: Sample) -> bool:
    """One that all the components have cancels from the memberships."""
    return len(layout.blocks) > 1 and any(each.any() for each in _jacobians(layout, sample))


def without_jacobian(layout: Layout, theta: Array, sample: Sample) -> Array:
    joint = log_joint(layout, theta, sample)
    for block, jacobian in zip(layout.blocks, _jacobians(layout, sample), strict=True):
        joint[..., block.span, :] -= jacobian
    return joint


def _jacobians(layout: Layout, sample: Sample) -> list[Array]:
    return [b.family.log_jacobian(restrict(layout, b, sample.values)[0]) for b in layout.blocks]


def _without_weights(layout: Layout, theta: Array, sample: Sample) -> Array:
    even = theta.copy()  # dividing by a weight would fail where it is 0
    even[..., layout.weight_indices] = 1
    return log_joint(layout, even, sample) - log_weights(layout, even, sample)


def _slipped(slip: Slip, layout: Layout, theta: Array, sample: Sample) -> Array:
    return log_joint(layout, slip.made(theta), sample)
