"""The PyMC model, with the indicators marginalized."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.tensors import BlockTensors, Tensors, column
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import restrict, ruled_out
from zipbayes.model.regression import Regression

LARGEST = 1e12  # in place of a parameter that is fixed at infinity, which PyMC cannot hold


def row_inputs(layout: Layout, sample: Sample) -> dict[str, Array]:
    """The numbers that the model reads from the data, with the rows along the last axis."""
    data = {"frequency": sample.frequencies}
    for number, block in enumerate(layout.blocks):
        data[f"x_{number}"], possible = restrict(layout, block, sample.values)
        if possible is not None:
            data[f"support_{number}"] = np.where(possible, 0, -np.inf)
    return data | covariate_inputs(layout, sample)


def covariate_inputs(layout: Layout, sample: Sample) -> dict[str, Array]:
    """Those of `row_inputs` that do not depend on the response."""
    data = {}
    for number, block in enumerate(layout.blocks):
        for place, known in enumerate(block.family.known(sample.extras)):
            data[f"known_{number}_{place}"] = np.broadcast_to(known, len(sample))
        if layout.classes:
            excluded = ruled_out(layout, sample)[block.span]
            data[f"classes_{number}"] = np.where(excluded, -np.inf, 0)
    for part, design in sample.designs.items():
        data |= {f"{part}_terms": design.matrix, f"{part}_offset": design.offset}
    return data


def other_inputs(priors: Priors) -> dict[str, Any]:
    """The fixed values, and the priors' numbers."""
    layout = priors.layout
    data = {f"fixed_{i}": min(layout.fixed[i], LARGEST) for i in np.flatnonzero(layout.held)}
    for term in priors.terms:
        data |= {f"{term.name}_prior_{key}": value for key, value in term.inputs().items()}
    return data


def build(priors: Priors, sample: Sample) -> tuple[Any, Tensors]:
    """The `pm.Model` over a tallied sample, and the unknowns as its tensors."""
    import pymc as pm

    # Transforms keep the parameters in range, so checking them again would only cost time.
    # With no parent, the model stays out of any that the user has open.
    with pm.Model(check_bounds=False, model=None) as model:
        inputs = row_inputs(priors.layout, sample) | other_inputs(priors)
        data = {name: pm.Data(name, np.array(value, float)) for name, value in inputs.items()}
        tensors = fixed_tensors(priors.layout, data)
        for term in priors.terms:
            numbers = {key: data[f"{term.name}_prior_{key}"] for key in term.inputs()}
            tensors.pieces += term.build(numbers, tensors)
        pointwise = log_likelihood(priors.layout, tensors, data)
        pm.Potential("likelihood", (pointwise * data["frequency"]).sum())
    return model, tensors


def fixed_tensors(layout: Layout, data: Mapping[str, Any]) -> Tensors:
    """The unknowns that are fixed, from the tensors of `other_inputs`."""
    return Tensors([(np.array(i), data[f"fixed_{i}"]) for i in np.flatnonzero(layout.held)])


def log_likelihood(layout: Layout, tensors: Tensors, data: Mapping[str, Any]) -> Any:
    """log Σ weight × density for each row, from the tensors of `row_inputs`.

    pm.Mixture would add a point mass to a density, so the sum is written out.
    """
    import pytensor.tensor as pt

    log_weights, log_total = _log_weights(layout, tensors, data)
    joints = []
    for number, (block, log_weight) in enumerate(zip(layout.blocks, log_weights, strict=True)):
        regressed = {
            place: each[0].link.inverse(_predictors(each, tensors, data), pt)
            for place, each in block.regressions.items()
        }
        known = [value for name, value in data.items() if name.startswith(f"known_{number}_")]
        params = BlockTensors(tensors, block.slots, regressed, known)
        joint = log_weight + block.family.pymc_log_density(data[f"x_{number}"], params)
        joint = joint + data.get(f"support_{number}", 0) + data.get(f"classes_{number}", 0)
        joints.append(_sum_in_logs(joint) if len(block.components) > 1 else joint)
    return reduce(_add_in_logs, joints) - log_total


def _log_weights(
    layout: Layout, tensors: Tensors, data: Mapping[str, Any]
) -> tuple[list[Any], Any]:
    """Each block's, up to a term that is the same for all; and that term."""
    import pytensor.tensor as pt

    odds = layout.weight_model.regressions
    if not odds:
        return [pt.log(column(tensors, layout.weight_indices[b.span])) for b in layout.blocks], 0
    logits = {j: _predictors([regression], tensors, data) for j, regression in odds.items()}
    stacked = [
        sum(
            np.equal(block.components, j)[:, None] * logits[j]
            for j in block.components
            if j in odds
        )
        for block in layout.blocks
    ]
    return stacked, reduce(_add_in_logs, logits.values(), 0)


def _predictors(
    regressions: Sequence[Regression], tensors: Tensors, data: Mapping[str, Any]
) -> Any:
    """The linear predictors of regressions on one design, (regressions, rows)."""
    import pytensor.tensor as pt

    part, indices = regressions[0].part, np.array([each.indices for each in regressions])
    if not indices.size:
        return data[f"{part}_offset"] + np.zeros((len(indices), 1))
    # As a matrix even for one regression, the value and the gradient are fused into one loop.
    coefficients = tensors(indices if len(indices) > 1 else indices[0]) + np.zeros(indices.shape)
    if part is None:
        return coefficients
    return pt.dot(coefficients, data[f"{part}_terms"]) + data[f"{part}_offset"]


def _sum_in_logs(terms: Any) -> Any:
    """Any shift gives the same sum, so keeping it out of the gradient saves work."""
    import pytensor.tensor as pt
    from pytensor.gradient import disconnected_grad

    shift = disconnected_grad(pt.maximum(terms.max(0), -1e300))
    return shift + pt.log(pt.exp(terms - shift).sum(0) + 1e-300)


def _add_in_logs(a: Any, b: Any) -> Any:
    """One `exp` and one `log` give both the value and the gradient."""
    import pytensor.tensor as pt

    larger, smaller = pt.where(a > b, a, b), pt.where(a > b, b, a)
    ratio = pt.exp(smaller - pt.maximum(larger, -1e300))
    # Halved, or PyTensor would put a softplus and a sigmoid in its place, at twice the cost.
    return larger + pt.log(0.5 + 0.5 * ratio) + math.log(2)
