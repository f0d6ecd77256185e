"""Starts that probe for separation in the zero part.

The best fit may lie at infinity, where some rows' zeros are all structural and others' never are.
A finite optimum then stands in the way, and no ordinary start gets past it.
"""

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.newton import Solution
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.uncertainty.covariance import uncertainty
from zipbayes.model.layout import Layout
from zipbayes.model.regression import Regression


@quietly
def separating_starts(
    layout: Layout, best: Solution, sample: Sample, rng: np.random.Generator
) -> Array:
    """`best` with a steep zero part, in several directions; none if the data pin that part down."""
    regression = layout.zero_regression
    if regression is None or not _may_separate(layout, regression, best, sample):
        return np.empty((0, len(layout)))
    basis = regression.standardizing(layout.held)
    terms = basis.T @ regression.design(sample).matrix
    current = np.linalg.solve(basis, best.theta[regression.indices])

    # Directions about the present one, from near to far; then each term alone, both ways.
    distances = np.linspace(0.1, 1.5, SETTINGS.separation_probes)[:, None]
    noise = distances * rng.normal(size=(len(distances), len(terms)))
    alone = np.eye(len(terms))[_slopes(regression)]
    directions = np.vstack([current + noise * np.std(current @ terms), alone, -alone])
    directions = rng.permutation(directions)[: SETTINGS.start_cells // (4 * len(sample))]

    directions *= SETTINGS.steep_logit / np.std(directions @ terms, 1)[:, None]
    if regression.intercept is not None:  # only zeros may lie far on the structural side
        logits = directions @ terms[:, sample.values != 0]
        directions[:, regression.intercept] -= np.quantile(logits, SETTINGS.cut_quantile, axis=1)
    starts = np.tile(best.theta, (len(directions), 1))
    starts[:, regression.indices] = directions @ basis.T
    return starts[np.isfinite(directions).all(1)]


def _may_separate(layout: Layout, regression: Regression, best: Solution, sample: Sample) -> bool:
    if layout.held[regression.indices].any() or not layout.zero_inflated:
        return False
    se = uncertainty(layout, best, sample.total).se[regression.indices] * regression.scale
    return not (se[_slopes(regression)] < SETTINGS.vague_logit).all()


def _slopes(regression: Regression) -> Array:
    return np.arange(len(regression.indices)) != regression.intercept
