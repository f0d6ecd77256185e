"""Bugs that students write into EM, each as one change around the real E-step and M-step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em import textbook
from zipbayes.em.steps import maximize
from zipbayes.mistakes.joints import wrong_joints
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import log_joint, log_weights

SOFTENINGS = (0.1, 0.05, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)  # what students put in place of a 0


@dataclass(frozen=True)
class Fault:
    code: str
    detail: str = ""
    joint: textbook.Joint = log_joint
    m_step: textbook.MStep = maximize

    def iterate(self, layout: Layout, theta: Array, sample: Sample) -> Iterator[textbook.Update]:
        return textbook.iterate(layout, theta, sample, self.joint, self.m_step)


def faults(layout: Layout, start: Array, sample: Sample) -> Iterator[Fault]:
    """Those that this model leaves room for."""
    if _variance_powers(layout).any():
        yield Fault("n-minus-one", m_step=_with_n_minus_one)
    if layout.n_components == 1:
        return
    for code, joint in wrong_joints(layout, sample):
        yield Fault(code, "in the E-step", joint)
    for block in layout.blocks:
        yield from _wrong_totals(layout, block)
    names = np.array([unknown.parameter.name for unknown in layout.unknowns])
    for name in dict.fromkeys(names[i] for i in layout.estimated if i not in layout.weight_indices):
        yield Fault("stale-parameter", f"that of {name}", partial(_stale, names == name, start))
    if layout.atom is not None:
        for small in SOFTENINGS:
            yield Fault("softened-point-mass", f"{small:g}", partial(_softened, small))


def _stale(stale: Array, start: Array, layout: Layout, theta: Array, sample: Sample) -> Array:
    return log_joint(layout, np.where(stale, start, theta), sample)


@quietly
def _softened(small: float, layout: Layout, theta: Array, sample: Sample) -> Array:
    softened = log_weights(layout, theta, sample)[..., layout.atom, :] + np.log(small)
    joint = log_joint(layout, theta, sample)
    joint[..., layout.atom, :] = np.where(sample.values == 0, joint[..., layout.atom, :], softened)
    return joint


def _variance_powers(layout: Layout) -> Array:
    """For each free parameter, the power of a variance that it is: 1/2 for an sd, else 1 or 0."""
    parameters = [unknown.parameter for unknown in layout.unknowns]
    powers = [1 if p.is_covariance else max(p.power, 0) / 2 for p in parameters]
    return np.where(layout.held, 0, powers)


def _with_n_minus_one(layout: Layout, memberships: Array, theta: Array, sample: Sample) -> Array:
    theta = maximize(layout, memberships, theta, sample)
    totals, powers = memberships @ sample.frequencies, _variance_powers(layout)
    for index in np.flatnonzero(powers):
        n = totals[..., layout.unknowns[index].components].sum(-1)
        theta[..., index] *= (n / (n - 1)) ** powers[index]
    return theta


def _wrong_totals(layout: Layout, block: Block) -> Iterator[Fault]:
    """A mean is a weighted sum over the component's total; a rate is its inverse."""
    parameters = block.family.parameters
    if 0 not in block.constants or parameters[0].columns or layout.held[block.slots[:, 0]].any():
        return
    indices, power = block.slots[:, 0], -1 if parameters[0].power == -1 else 1
    fixed = layout.fixed.copy()
    fixed[indices] = 0  # any value: the M-step keeps those that it is given
    holding = replace(layout, fixed=fixed)

    def m_step(others: bool, _: Layout, memberships: Array, theta: Array, sample: Sample) -> Array:
        own = memberships[..., block.span, :] @ sample.frequencies
        wrong = sample.total - own if others else sample.total
        theta = maximize(layout, memberships, theta, sample)
        theta[..., indices] *= (own / wrong) ** power
        return maximize(holding, memberships, theta, sample)  # a spread is about the wrong mean

    for total, others in {"n": False, "the other component's total": True}.items():
        detail = f"{total} in that of {parameters[0].name}"
        yield Fault("wrong-denominator", detail, m_step=partial(m_step, others))
