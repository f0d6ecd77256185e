"""A posterior as ArviZ's groups."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.export.variables import (
    DRAWS,
    OBSERVED,
    Variables,
    as_observed,
    observations,
    observed_coords,
)
from zipbayes.bayes.internals import pytensor_to_ourselves
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.bayes.priors.joint import Priors
from zipbayes.model.problem import Problem
from zipbayes.model.simulation import draw

# Limits on draws × observed values, in each group that has a value for every pair.
MOST_CELLS = 50_000_000  # 400 MB
MOST_SAVED_CELLS = 10_000_000
PRIOR_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class ArvizResult:
    problem: Problem
    priors: Priors
    draws: Array  # (chains, draws, unknowns)
    statistics: Mapping[str, Array]  # the sampler's, (chains, draws)

    def groups(self, most_cells: int = MOST_SAVED_CELLS) -> dict[str, Any]:
        """Those that need no simulation, as xarray Datasets."""
        problem, draws = self.problem, self.draws
        groups = {
            "posterior": _parameters(Variables(self.priors), draws),
            "sample_stats": _by_draw(self.statistics),
            "log_prior": _by_draw({"prior": self.priors.log_density(draws)}),
        }
        if _cells(problem, draws) <= most_cells:
            logs = pointwise_loglik(problem.layout, draws, observations(problem))
            groups["log_likelihood"] = _by_observation(problem, logs, DRAWS)
            groups["observed_data"] = _observed(problem)
        return groups

    def whole(self, model: Any, seed: int, log_likelihood: bool) -> Any:
        """Every group that fits, in the container that the installed ArviZ takes."""
        import arviz
        import xarray as xr

        problem, variables, rng = self.problem, Variables(self.priors), np.random.default_rng(seed)
        groups = self.groups(MOST_CELLS if log_likelihood else 0)
        left_out = ["log_likelihood"] if log_likelihood and "log_likelihood" not in groups else []
        prior = _prior_draws(model, variables, rng)
        groups |= {"prior": _parameters(variables, prior), "observed_data": _observed(problem)}
        for name, draws in (("posterior_predictive", self.draws), ("prior_predictive", prior)):
            if _cells(problem, draws) <= MOST_CELLS:
                groups[name] = _by_observation(problem, _predictive(problem, draws, rng), DRAWS)
            else:
                left_out.append(name)
        if left_out:
            warnings.warn(
                f"Left out, for holding over {MOST_CELLS:,} values each: {', '.join(left_out)}. "
                "The posterior's own loo and simulate work at any size.",
                stacklevel=3,
            )
        if arviz.__version__.startswith("0."):  # its functions refuse a DataTree
            return arviz.InferenceData(**groups)
        return xr.DataTree.from_dict(groups)


def _cells(problem: Problem, draws: Array) -> int:
    return draws[..., 0].size * problem.data.n * len(problem.data.columns)


def _prior_draws(model: Any, variables: Variables, rng: np.random.Generator) -> Array:
    """(1, draws, unknowns). The graph is interpreted, which is quicker than compiling it."""
    import pymc as pm

    with pytensor_to_ourselves():
        wanted = [model[name] for name in variables.reported]
        drawn = pm.draw(wanted, PRIOR_DRAWS, random_seed=rng, mode="FAST_COMPILE")
    return variables.theta(dict(zip(variables.reported, drawn, strict=True)))[None]


@quietly
def _predictive(problem: Problem, draws: Array, rng: np.random.Generator) -> Array:
    rows = observations(problem)
    like = as_observed(problem, rows.values)
    samples = np.empty((*draws.shape[:2], *like.shape), like.dtype)
    for place in np.ndindex(draws.shape[:2]):
        samples[place] = as_observed(problem, draw(problem.layout, draws[place], rows, rng))
    return samples


@quietly
def _parameters(variables: Variables, draws: Array) -> Any:
    values = variables.values(draws)
    named = {name: ((*DRAWS, *variables.dims(name)), value) for name, value in values.items()}
    return _dataset(named, variables.coords)


def _by_draw(values: Mapping[str, Array]) -> Any:
    return _dataset({name: (DRAWS, value) for name, value in values.items()}, {})


def _observed(problem: Problem) -> Any:
    return _by_observation(problem, as_observed(problem, observations(problem).values), ())


def _by_observation(problem: Problem, values: Array, leading: tuple[str, ...]) -> Any:
    coords = observed_coords(problem)
    return _dataset({OBSERVED: ((*leading, *coords)[: values.ndim], values)}, coords)


def _dataset(variables: dict[str, Any], coords: dict[str, Any]) -> Any:
    """A dimension that `coords` lacks is numbered."""
    import xarray as xr

    dataset = xr.Dataset(variables)
    return dataset.assign_coords({d: coords.get(d, np.arange(n)) for d, n in dataset.sizes.items()})
