"""The PyMC model that a user would write: priors, and one observed variable over the rows.

The samplers run on a tallied form of it. Both take their likelihood from `graph.log_likelihood`.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from zipbayes.arrays import Array
from zipbayes.bayes import graph
from zipbayes.bayes.export.variables import (
    OBSERVED,
    Variables,
    as_observed,
    observations,
    observed_coords,
)
from zipbayes.bayes.internals import pytensor_to_ourselves
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.tensors import Tensors
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import admitted
from zipbayes.model.problem import Problem
from zipbayes.model.simulation import draw

UNITS_IN_A_PRIOR_SD = 4  # `pm.sample` starts up to one unit from the prior's centre


class Rescaled(Transform):
    """Lets the sampler work in natural units, as standardizing the data would."""

    name = "rescaled"

    def __init__(self, unit: Array) -> None:
        self.unit = unit

    def forward(self, value: Any, *inputs: Any) -> Any:
        return value / self.unit

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value * self.unit

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value) + np.log(self.unit)


def pymc_model(problem: Problem, priors: Priors, theta: Array) -> Any:
    """`theta` is any fit. It sets only the units in which the sampler moves."""
    layout, variables = problem.layout, Variables(priors)
    units, coords = _units(problem, priors, theta), variables.coords | observed_coords(problem)
    # With no parent, it stays out of any model that the user has open.
    with pytensor_to_ourselves(), pm.Model(coords=coords, model=None) as model:
        tensors = graph.fixed_tensors(layout, _constants(graph.other_inputs(priors)))
        for term in variables.terms:
            keywords: dict[str, Any] = {"dims": variables.dims(term.name) or None}
            if term.unbounded:
                keywords["default_transform"] = Rescaled(units[term.entries])
            tensors.pieces += term.build(_constants(term.inputs()), tensors, **keywords)
        for name, indices in variables.reported.items():
            if name not in model.named_vars:
                value = tensors(indices) + np.zeros(indices.shape)
                pm.Deterministic(name, value, dims=variables.dims(name) or None)
        _observe(problem, tensors(np.arange(len(layout))) + np.zeros(len(layout)))
    return model


def _constants(values: dict[str, Any]) -> dict[str, Any]:
    return {name: pt.as_tensor(np.array(value, float, order="C")) for name, value in values.items()}


def _observe(problem: Problem, theta: Any) -> None:
    layout, rows = problem.layout, observations(problem)
    covariates = graph.covariate_inputs(layout, rows)

    def logp(value: Any, theta: Any, *_: Any) -> Any:
        tensors = Tensors([(np.arange(len(layout)), theta.reshape((len(layout),)))])
        with pytensor_to_ourselves():
            data = _constants(covariates) | _response_inputs(layout, value.T.astype("float64"))
            return graph.log_likelihood(layout, tensors, data).ravel()

    def random(theta: Array, *_: Any, rng: np.random.Generator, size: Any) -> Array:
        return as_observed(problem, draw(layout, np.ravel(theta), rows, rng))

    # PyMC learns the length of a multivariate observation only from a parameter's shape.
    columns = [np.zeros(len(rows.matrix))] if rows.values.ndim > 1 else []
    pm.CustomDist(
        OBSERVED,
        theta,
        *columns,
        logp=logp,
        random=random,
        signature="(p),(d)->(d)" if columns else "(p)->()",
        dtype="int64" if layout.discrete else "float64",
        observed=as_observed(problem, rows.values),
        dims=tuple(observed_coords(problem)),
        class_name="Mixture",
    )


def _response_inputs(layout: Layout, x: Any) -> dict[str, Any]:
    """What `graph.row_inputs` takes from the response, for values that are not yet known."""
    if len(layout.blocks) == 1:  # its own density rules out what it cannot produce
        return {"x_0": x}
    data = {}
    for number, block in enumerate(layout.blocks):
        # Blocks differ only in the signs that they admit. Their densities rule out the rest.
        negative, zero, positive = admitted(layout, block, np.array([-1.0, 0.0, 1.0]))
        possible = pt.where(x < 0, negative, pt.where(x > 0, positive, zero))
        data[f"x_{number}"] = pt.where(possible, x, block.family.placeholder)
        data[f"support_{number}"] = pt.where(possible, 0, -np.inf)
    return data


def _units(problem: Problem, priors: Priors, theta: Array) -> Array:
    """A modest step in each location or coefficient. The default priors know the data's scales."""
    units = np.ones(len(theta))
    for index, (prior, *_) in complete_priors(problem, theta, {}).stated.items():
        units[index] = prior.arguments.get("sigma", UNITS_IN_A_PRIOR_SD) / UNITS_IN_A_PRIOR_SD
    for regression in problem.layout.regressions:
        stated = [priors.stated[i] for i in regression.indices.tolist() if i in priors.stated]
        if not any(each.centred for each in stated):  # a slope then moves the mean predictor too
            units[regression.indices] /= np.hypot(1, regression.centre / regression.scale)
    return units
