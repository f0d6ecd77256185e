"""What a model expects of rows whose response is not known, with intervals."""

from collections.abc import Mapping

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.families.links import IDENTITY
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, evaluate, log_weights, parameters
from zipbayes.model.regression import Regression

DIFFERENCE = 1e-7  # in a linear predictor, for the slope of a family's mean


def tabulate_predictions(
    layout: Layout, rows: Sample, draws: Array, limits: Mapping[str, Array]
) -> dict[str, Array]:
    """Each prediction averaged over `draws`, beside its `limits` (2, rows)."""
    columns: dict[str, Array] = {}
    for name, values in compute_expectations(layout, draws, rows).items():
        lower, upper = limits[name]
        columns |= {name: values.mean(0), f"{name}_lower": lower, f"{name}_upper": upper}
    return columns | _by_component(layout, draws, rows)


@quietly
def row_means(layout: Layout, thetas: Array, rows: Sample) -> Array:
    """Each row's mean response, (points, rows)."""
    means = component_moments(layout, thetas, rows, exact=True)[0][..., 0]
    return (np.exp(log_weights(layout, thetas, rows)) * means).sum(-2)


@quietly
def mean_slopes(layout: Layout, thetas: Array, rows: Sample) -> dict[Regression, Array]:
    """How fast each row's mean response moves with each linear predictor, (points, rows)."""
    weights = np.exp(log_weights(layout, thetas, rows))
    slopes: dict[Regression, Array] = {}
    shares = []  # each component's weight times its mean
    for block in layout.blocks:
        params, own = parameters(block, thetas, rows), weights[:, block.span]
        means = block.family.moments(params)[0][..., 0]
        shares += list(np.moveaxis(own * means, 1, 0))
        for place, regressions in block.regressions.items():
            value, link = params[place], regressions[0].link
            step = DIFFERENCE * (np.maximum(np.abs(value), 1) if link is IDENTITY else 1)
            moved = [*params[:place], value + step * link.slopes(value)[0], *params[place + 1 :]]
            rates = own * (block.family.moments(moved)[0][..., 0] - means) / step
            for regression, rate in zip(regressions, np.moveaxis(rates, 1, 0), strict=True):
                slopes[regression] = slopes.get(regression, 0) + rate
    for component, regression in layout.weight_model.regressions.items():
        slopes[regression] = shares[component] - weights[:, component] * sum(shares)
    return slopes


@quietly
def compute_expectations(layout: Layout, draws: Array, rows: Sample) -> dict[str, Array]:
    """(draws, rows) each. Only a count or a point mass gives zero a probability."""
    found = {"mean": row_means(layout, draws, rows)}
    zero_is_a_count = any(block.family.counts_zeros for block in layout.blocks)
    structural = np.zeros((len(draws), 1))
    if layout.atom is not None:
        found["p_zero"] = structural = np.exp(log_weights(layout, draws, rows)[:, layout.atom])
    if zero_is_a_count:
        found["p_zero"] = np.exp(evaluate(layout, draws, rows.with_values(np.zeros(len(rows))))[1])
        found["p_structural"] = structural
    return {name: np.broadcast_to(each, (len(draws), len(rows))) for name, each in found.items()}


def _by_component(layout: Layout, draws: Array, rows: Sample) -> dict[str, Array]:
    """Each line of a mixture of regressions, and its weight."""
    fitted = [j for j in range(layout.n_components) if j != layout.atom]
    if len(fitted) < 2:
        return {}
    means = component_moments(layout, draws, rows, exact=True)[0][..., 0].mean(0)
    weights = np.exp(log_weights(layout, draws, rows)).mean(0)
    return {
        f"{name}[{layout.labels[j]}]": np.broadcast_to(values[j], len(rows))
        for name, values in (("mean", means), ("w", weights))
        for j in fitted
    }
