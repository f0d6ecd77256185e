"""Matching the components of one fit with those of another."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import batches, evaluate


def match(
    layout: Layout, draws: Array, reference: Array, sample: Sample, sets: list[list[int]]
) -> tuple[Array, Array]:
    """One pass of Stephens' method, among each of `sets` of components.

    Gives, for each draw, the order (draws, components) that brings its memberships closest to
    `reference` (components, rows) by Kullback-Leibler divergence, and their mean in that order.
    """
    from scipy.optimize import linear_sum_assignment

    target = np.log(np.maximum(reference, 1e-12)) * sample.frequencies
    orders, total = [], np.zeros_like(reference)
    for batch in batches(draws, reference.size):
        memberships = np.nan_to_num(evaluate(layout, batch, sample)[0], copy=False)
        agreement = target @ memberships.mT  # (draws, reference's label, draw's label)
        order = np.tile(np.arange(layout.n_components), (len(batch), 1))
        for members in map(np.array, sets):
            among = agreement[:, members[:, None], members]
            for i in np.flatnonzero((among.argmax(1) != np.arange(len(members))).any(1)):
                order[i, members] = members[linear_sum_assignment(among[i], maximize=True)[1]]
        total += memberships[np.arange(len(batch))[:, None], order].sum(0)
        orders.append(order)
    return np.concatenate(orders), total / len(draws)


def align(
    layout: Layout, draws: Array, theta: Array, sample: Sample, sets: list[list[int]], passes: int
) -> Array:
    """The order of each draw's components, by Stephens' method started from `theta`."""
    order = np.tile(np.arange(layout.n_components), (len(draws), 1))
    if not sets:
        return order
    reference = evaluate(layout, theta, sample)[0]
    for _ in range(passes):
        previous, (order, reference) = order, match(layout, draws, reference, sample, sets)
        if (order != previous).any(1).mean() < 1e-3:
            break
    return order
