"""The slopes of the mean response in many covariates at many draws, in one pass over the rows.

A covariate moves the mean only through the linear predictors, so the chain rule serves them all.
"""

from collections.abc import Sequence

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.formula.evaluator import FormulaEvaluator
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import batches
from zipbayes.model.prediction import mean_slopes
from zipbayes.quantities.contrasts import Slope

CACHED_ROWS = 2048  # so few that a pass over them stays in cache


@quietly
def summed_slopes(
    layout: Layout,
    slopes: Sequence[Slope],
    thetas: Array,
    evaluator: FormulaEvaluator,
    rows: Sample,
) -> Array:
    """(slopes, points), over the rows by their frequencies. `evaluator` holds their covariates."""
    totals = np.zeros((len(slopes), len(thetas)))
    moving: dict[str | None, list[tuple[int, int, Array]]] = {}  # by part: slope, term and rates
    for number, slope in enumerate(slopes):
        for part, derivative in slope.column.differentiate_designs(evaluator).items():
            rates = np.vstack([derivative.matrix, derivative.offset])  # the offset is the last term
            moving.setdefault(part, []).extend(
                (number, term, rates[term] * rows.frequencies)
                for term in np.flatnonzero(rates.any(1)).tolist()
            )
    stacked = {part: np.array([e[2] for e in each]).T for part, each in moving.items() if each}
    sums = {
        r: np.zeros((len(thetas), stacked[r.part].shape[1]))
        for r in layout.regressions
        if r.part in stacked
    }
    for at in range(0, len(rows), CACHED_ROWS):
        block = rows.take(span := slice(at, at + CACHED_ROWS))
        for some in batches(np.arange(len(thetas)), 4 * layout.n_components * len(block)):
            by_row = mean_slopes(layout, thetas[some], block)
            for regression, found in sums.items():
                found[some] += by_row[regression] @ stacked[regression.part][span]
    for regression, found in sums.items():
        numbers, terms, _ = zip(*moving[regression.part], strict=True)
        coefficients = np.c_[thetas[:, regression.indices], np.ones(len(thetas))]
        np.add.at(totals, list(numbers), (found * coefficients[:, terms]).T)
    return totals
