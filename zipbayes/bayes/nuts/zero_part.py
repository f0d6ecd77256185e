"""A zero-inflated regression's log-density, with every row in it, at a thirtieth of the cost.

Where excess zeros are few, the zero part's posterior is its prior cut off by a wall. A handful of
rows build that wall, and which handful depends on the direction, so no subsample can stand for it.
But a row's log-likelihood is

    log f(y) − softplus(a) + softplus(b),

where f is the count's density, a is the log odds of a structural zero, and b is those odds once y
is known, which only the zeros have. On many rows, a and b are all but linear across the posterior,
and the sum of log f is all but quadratic.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.internals import Function
from zipbayes.bayes.nuts.corrected import DIFFERENCE_STEP, Expansion, added, error_near, third_order
from zipbayes.bayes.nuts.density import Density
from zipbayes.bayes.nuts.geometry import Whitening
from zipbayes.bayes.nuts.reciprocals import Reciprocals
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import block_rows, log_joint, log_weights
from zipbayes.model.problem import Problem

FEWEST_ROWS = 1000  # on fewer, the counts' part is far from quadratic, and all the rows are quick
KEPT_ROWS = 250  # as they are, where some are far from quadratic, like those of a rare category
ROW_COST = 1 / 30  # against that of a row's whole density
LONG_STEP = 0.1  # in posterior sds; a shorter difference would magnify single precision's rounding
TRIAL_ERROR = 1.0  # at typical draws; at the posterior's extremes it can then be reweighted


def suits(problem: Problem) -> bool:
    layout = problem.layout
    if not layout.zero_inflated or layout.classes:
        return False
    own = _in_zero_part(layout, np.array(layout.estimated))
    return 0 < own.sum() < len(own) and len(problem.sample) > FEWEST_ROWS


def greatest_cost(problem: Problem) -> float:
    """Of a gradient of any of the `approximations`, in rows."""
    return KEPT_ROWS + ROW_COST * len(problem.sample)


def approximations(whole: Density, modes: Sequence[Whitening]) -> Iterator["Linearized"]:
    """Those that serve at all the `modes` of `whole`, the quickest first."""
    priors, mode, error_of = whole.priors, modes[0], error_near(modes, whole)
    own = _in_zero_part(priors.layout, priors.variable_indices)
    axes = mode.marginal_axes(own), mode.marginal_axes(~own)
    of_zero_part = [
        s for i, s in priors.stated.items() if _in_zero_part(priors.layout, np.array(i))
    ]
    # The quadratic can hold the priors too, unless the zero part reaches far into other tails.
    normal = all(each.prior.name == "Normal" and not each.squared for each in of_zero_part)
    for count in (0, KEPT_ROWS) if normal else (KEPT_ROWS,):
        kept = np.empty(0, int)
        if count:
            kept = np.argsort(-third_order(whole, Whitening(mode.centre, axes[1])))[:count]
        if error_of(density := Linearized(whole, mode.centre, *axes, kept)) < TRIAL_ERROR:
            yield density


class Linearized:
    """The rows `kept` of `whole`, the others' softplus sums, and a quadratic for what is left."""

    @quietly
    def __init__(
        self, whole: Density, centre: Array, zero_axes: Array, count_axes: Array, kept: Array
    ) -> None:
        layout, axes = whole.priors.layout, np.hstack([zero_axes, count_axes])
        others = whole.sample.take(np.delete(np.arange(len(whole.sample)), kept))
        self.sample, self.constrain = whole.sample.take(kept), whole.constrain
        self.cost = len(kept) + ROW_COST * len(others)
        self._kept = Density(whole.priors, self.sample) if len(kept) else None
        # A prior is not quadratic in reciprocals, and only kept rows bring the priors as they are.
        self._reciprocals = Reciprocals.about(centre, whole.priors) if len(kept) else Reciprocals()

        thetas = self.constrain(np.vstack([centre, centre + DIFFERENCE_STEP * axes.T]))[1]
        self._predictors: tuple[tuple[Array, Array, Array], ...] = (
            _log_odds(log_weights, layout, thetas[: 1 + zero_axes.shape[1]], others, -1),
        )
        if len(zeros := others.take(others.values == 0)):
            self._predictors += (_log_odds(log_joint, layout, thetas, zeros, 1),)

        self._centre, self._inverse = centre, np.linalg.inv(axes)
        self._quadratic = Expansion(0.0, np.zeros(len(axes)), np.zeros(axes.shape))
        along = Whitening(centre, axes)
        target, without_quadratic = (
            Expansion.of(self._reciprocals.of_reciprocals(function), along, LONG_STEP)
            for function in (whole.function(), self.function())
        )
        self._quadratic = target.less(without_quadratic)

    def function(self) -> Function:
        from zipbayes.bayes.nuts.softplus import quadratic_and_softplus

        fixed = self._centre, self._inverse, *self._quadratic, self._predictors
        sums = self._reciprocals.of_variables(lambda point: quadratic_and_softplus(point, *fixed))
        return added(self._kept.function(), sums) if self._kept else sums


def _in_zero_part(layout: Layout, indices: Array) -> Array:
    """With several count components, the odds between them are of it too."""
    own = [index for each in layout.weight_model.regressions.values() for index in each.indices]
    return np.isin(indices, own)


def _log_odds(
    logs: Callable[[Layout, Array, Sample], Array],
    layout: Layout,
    thetas: Array,
    rows: Sample,
    sign: int,
) -> tuple[Array, Array, Array]:
    """The point mass's, as `softplus.Predictors`. `thetas` are the centre, and a step each way."""

    atom = layout.atom
    assert atom is not None

    def of(block: Sample) -> Array:
        both = logs(layout, thetas, block)
        return both[:, atom] - np.logaddexp.reduce(np.delete(both, atom, 1), 1)

    odds = np.hstack([of(block) for block in rows.blocks(block_rows(layout, thetas))])
    slopes = np.ascontiguousarray((odds[1:] - odds[0]) / DIFFERENCE_STEP, np.float32)
    return slopes, odds[0].astype(np.float32), sign * rows.frequencies.astype(np.float32)
