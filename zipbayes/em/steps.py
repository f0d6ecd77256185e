"""The M-step, and one whole step of EM. Every kind of EM here is a loop around these."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.families import Params, Ties
from zipbayes.families.base import replaced
from zipbayes.families.newton import newton_move
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import evaluate, parameters, restrict
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import bind
from zipbayes.model.regression import Regression
from zipbayes.model.weights import SoftmaxWeights

FAR = 10.0  # a first intercept on the log or logit scale, where the constant fit is on an edge


@quietly
def step(layout: Layout, theta: Array, sample: Sample) -> tuple[Array, Array]:
    """The next values, and the log-likelihood of these."""
    memberships, densities = evaluate(layout, theta, sample)
    return maximize(layout, memberships, theta, sample), densities @ sample.frequencies


@quietly
def maximize(layout: Layout, memberships: Array, theta: Array, sample: Sample) -> Array:
    """The values that maximize Q, for memberships of shape (..., components, rows)."""
    counts = memberships * sample.frequencies
    theta = theta.copy()
    _update_weights(layout, counts, theta, sample)
    for block, ties, x, own in _fitted_blocks(layout, counts, sample):
        for place in block.regressions:
            _update_coefficients(layout, block, place, own, theta, sample.with_values(x))
        if block.constants:
            updated = block.family.update(x, own, parameters(block, theta, sample), ties)
            for place in block.constants:
                theta[..., block.slots[:, place]] = updated[place][..., 0]
    return theta


@quietly
def from_memberships(layout: Layout, memberships: Array, sample: Sample) -> Array:
    """The M-step, where there are no earlier values."""
    theta = np.zeros((*memberships.shape[:-2], len(layout)))
    levels = [(regression, np.zeros(())) for regression in layout.weight_model.regressions.values()]
    for block, _, x, counts in _fitted_blocks(layout, memberships * sample.frequencies, sample):
        family = block.family
        rough = (
            family.fit(x, counts, sample.extras) if block.regressions else family.initial(x, counts)
        )
        for place in block.constants:
            theta[..., block.slots[:, place]] = rough[place][..., 0]
        for place, regressions in block.regressions.items():
            level = np.nan_to_num(
                regressions[0].link.forward(rough[place]), neginf=-FAR, posinf=FAR
            )
            levels += [(regression, level[..., j, 0]) for j, regression in enumerate(regressions)]
    theta = np.where(layout.held, layout.fixed, theta)
    for regression, level in levels:
        if regression.intercept is not None:
            index = regression.indices[regression.intercept]
            if not layout.held[index]:
                theta[..., index] += level - regression.predictor(theta, sample).mean(-1)
    return maximize(layout, memberships, theta, sample)


def _fitted_blocks(
    layout: Layout, counts: Array, sample: Sample
) -> Iterator[tuple[Block, Ties, Array, Array]]:
    """Each block that has parameters, with its ties, and the values and counts that it reads."""
    for block, ties in zip(layout.blocks, layout.ties, strict=True):
        if block.family.parameters:
            x, possible = restrict(layout, block, sample.values)
            own = counts[..., block.span, :]
            own += 1e-200  # an empty component keeps finite values
            yield block, ties, x, own if possible is None else own * possible


def _update_weights(layout: Layout, counts: Array, theta: Array, sample: Sample) -> None:
    if len(layout.free_weights):
        totals = counts.sum(-1)[..., ~layout.held[layout.weight_indices]]
        theta[..., layout.free_weights] = totals * layout.free_share / totals.sum(-1, keepdims=True)
    for component in layout.weight_model.regressions:
        _update_log_odds(layout, component, counts, theta, sample)


def _update_log_odds(
    layout: Layout, component: int, counts: Array, theta: Array, sample: Sample
) -> None:
    """With the others held, one component's log odds are a logistic regression against them."""
    weights = layout.weight_model
    assert isinstance(weights, SoftmaxWeights)
    others = np.logaddexp.reduce(np.delete(weights.logits(theta, sample), component, -2), -2)
    own, both = counts[..., component, :], counts.sum(-2)

    def objective(predictor: Array) -> Array:
        logit = predictor - others
        return (own * logit + both * log_expit(-logit)).sum(-1)

    def derivatives(predictor: Array) -> tuple[Array, Array]:
        share = expit(predictor - others)
        return own - both * share, -both * share * (1 - share)

    _regress(layout, weights.regressions[component], theta, sample, objective, derivatives)


def _update_coefficients(
    layout: Layout, block: Block, place: int, counts: Array, theta: Array, sample: Sample
) -> None:
    """Those of one of a block's parameters, with the others held."""
    family, regressions, x = block.family, block.regressions[place], sample.values
    params = parameters(block, theta, sample)

    def update(regression: Regression) -> None:
        readers = [j for j, other in enumerate(regressions) if other is regression]
        own, theirs = counts[..., readers, :], [each[..., readers, :] for each in params]

        def at(predictor: Array) -> Params:
            values = regression.link.value(predictor)[..., None, :]
            return replaced(theirs, place, np.broadcast_to(values, own.shape))

        def objective(predictor: Array) -> Array:
            return np.vecdot(own, family.log_density(x, at(predictor))).sum(-1)

        def derivatives(predictor: Array) -> tuple[Array, Array]:
            first, second = family.link_derivatives(place, x, at(predictor))
            return (own * first).sum(-2), (own * second).sum(-2)

        _regress(layout, regression, theta, sample, objective, derivatives)

    for regression in dict.fromkeys(regressions):
        update(regression)


def _regress(
    layout: Layout,
    regression: Regression,
    theta: Array,
    sample: Sample,
    objective: Callable[[Array], Array],
    derivatives: Callable[[Array], tuple[Array, Array]],
) -> None:
    """Newton's method on standardized terms, in place."""
    basis = regression.standardizing(layout.held)[:, ~layout.held[regression.indices]]
    terms = basis.T @ regression.design(sample).matrix
    predictor = regression.predictor(theta, sample)
    move = newton_move(predictor, terms, objective, derivatives, regression.link.longest_step)
    theta[..., regression.indices] += move @ basis.T


def e_step(model: Mixture, data: Any, values: Mapping[str, float]) -> Array:
    """EM's E-step: each row's probability of each component, from known parameters.

    Parameters
    ----------
    model : Mixture
    data : list, array, Series or DataFrame
    values : mapping
        Each parameter's value, by name. The last weight may be left out.

    Returns
    -------
    numpy.ndarray
        (rows, components). A row with a missing value gets NaN.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.e_step(zb.ZIP(), [0, 2], {"w": 0.5, "lambda": 1}).round(3).tolist()
    [[0.731, 0.269], [0.0, 1.0]]
    """
    problem = bind(model, data)
    memberships, _ = evaluate(problem.layout, problem.layout.complete(values), problem.data.rows)
    if np.isnan(memberships).any():
        row = problem.data.locate(np.isnan(memberships[0]))
        raise InputError(f"These values make the observation {row} impossible. Choose others.")
    result = np.full((len(problem.data.kept), len(memberships)), np.nan)
    result[problem.data.kept] = memberships.T
    return result


def m_step(model: Mixture, data: Any, probabilities: Any, *, freq: Any = None) -> dict[str, float]:
    """EM's M-step: the parameters that maximize Q, from known memberships.

    Parameters
    ----------
    model : Mixture
    data : list, array, Series or DataFrame
    probabilities : array
        (rows, components). With two components, the first one's are enough.
    freq : array or str, optional
        How often each row occurred, or the column that says so.

    Returns
    -------
    dict
        Each parameter's value, by name.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.m_step(zb.ZIP(), [0, 3], [0.5, 0])
    {'w': 0.25, 'lambda': 2.0}
    """
    problem = bind(model, data, freq)
    layout, rows, kept = problem.layout, problem.data.rows, problem.data.kept
    given = np.asarray(probabilities, float)
    if given.ndim == 1 and layout.n_components == 2:
        given = np.column_stack([given, 1 - given])
    if given.shape != (len(kept), layout.n_components):
        raise InputError(
            f"The probabilities have shape {given.shape}. "
            f"Give ({len(kept)}, {layout.n_components}): "
            "a row for each observation and a column for each component."
        )
    given = given[kept]
    if not ((given >= 0).all() and np.allclose(given.sum(1), 1, atol=1e-3)):
        raise InputError("Each row of probabilities must be from 0 to 1 and sum to 1.")
    theta = from_memberships(layout, given.T, rows)
    for _ in range(100):  # a conditional update, as of a shared mean, needs repeating
        previous, theta = theta, maximize(layout, given.T, theta, rows)
        if np.allclose(theta, previous, rtol=1e-12, atol=0):
            break
    return layout.named(theta)
