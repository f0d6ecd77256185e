"""Rows that the model cannot explain, and that move an estimate.

Every row is screened. The fit is then repeated without the suspects, so that what is reported is
what they really do. The tail of data that the model merely fits badly is left to the predictive
checks: an outlier must also stand apart from every other row.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, logsumexp, ndtri_exp

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.display import counted, listing, number
from zipbayes.em.degeneracy import DegeneracyCheck
from zipbayes.em.newton import inward, newton_ascent
from zipbayes.em.starts import textbook_start
from zipbayes.findings import Finding
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import (
    component_cdfs,
    component_moments,
    evaluate,
    log_joint,
    log_weights,
    loglik,
    mean_weights,
    normalize,
)
from zipbayes.model.problem import Problem

FALSE_ALARM = 0.002  # the chance that a right model gives any row so far out
USUAL = 0.1  # the same chance, for the farthest row of data that the model fits
MOVES = 0.5  # standard errors; a smaller effect on every estimate is not worth a finding
APART = 3  # an outlier's squared residual over the next row's; 2 makes a suspect
MOST_ROWS = 12  # distinct ones at a time; more are a component or a tail, not slips
ROUNDS = 3  # a wild value can hide a lesser one until it is gone
LEVERAGE = 0.3  # the share of a column's variance from which one row can bend a fit to itself
ALONE = 2.5  # observations; a component with fewer is there only for them
LEAST_TAIL = 1e-12  # below it, 1 − cdf is lost to rounding
BLOCK_ROWS = 16384


def outliers(problem: Problem, theta: Array, se: Array) -> Iterator[Finding]:
    layout, sample = problem.layout, problem.sample
    if hosts := list(_lone_components(problem, theta)):
        yield from hosts
        return
    rest, better, wild = sample, theta, []
    for _ in range(ROUNDS):
        if (found := _wild_rows(layout, better, rest)) is None:
            break
        wild += [rest.take(found.rows[i : i + 1]) for i in range(len(found.rows))]
        rest, better = found.rest, found.theta
    if wild and (effect := _effect(layout, theta, better, se)):
        one = sum(row.total for row in wild) == 1
        yield Finding(
            "outlier",
            f"Far from what the model expects: {_located(problem, wild)}. Without "
            f"{'it' if one else 'them'}, {effect}. Check {'that entry' if one else 'those entries'}"
            f", and fit again.{_robust_model(problem)}",
        )


@dataclass(frozen=True)
class _Deletion:
    rows: Array
    rest: Sample
    theta: Array  # the fit to the rest


@quietly
def _wild_rows(layout: Layout, theta: Array, sample: Sample) -> _Deletion | None:
    n = sample.total
    rows, squares = _least_expected(layout, theta, sample)
    # In a small sample a wild value widens the fit so much that it looks nearly ordinary.
    least = chdtri(1, min(max(FALSE_ALARM, 5 / n) / n, 1))
    suspects = rows[: _leading_group(squares, sample.frequencies[rows], n, least, APART - 1)]
    suspects = np.union1d(suspects, _levers(sample)).astype(int)
    if not 0 < sample.frequencies[suspects].sum() <= _most(n):
        return None
    deletion = _without(layout, theta, sample, suspects)
    squares = _squared_residuals(layout, deletion.theta, sample.take(suspects))
    runner_up = _least_expected(layout, deletion.theta, deletion.rest)[1][0]
    least = chdtri(1, FALSE_ALARM / n)
    # If the next row is far out too, the model's tail is too light, and wide gaps are usual.
    apart = APART if runner_up < chdtri(1, USUAL / n) else 2 * APART
    wild = squares > max(least, apart * runner_up)
    if not wild.any():
        return None
    if not wild.all():
        deletion = _without(layout, theta, sample, suspects[wild])
    # The likelihood ratio of giving each a parameter of its own allows for the fit's uncertainty,
    # which is large far out along a covariate. Bartlett's factor corrects it in small samples.
    before, after = loglik(layout, np.array([theta, deletion.theta]), deletion.rest)
    own = sample.take(deletion.rows)
    ratio = 2 * (after - before) + _squared_residuals(layout, theta, own) @ own.frequencies
    bartlett = max(1 - (layout.n_params / len(sample.matrix) + 0.5) / n, 0.1)
    return deletion if bartlett * ratio > least * len(own) else None


def _most(n: float) -> float:
    """How many observations can be outliers."""
    return max(min(3, n // 5), 1, 0.05 * n)


def _leading_group(squares: Array, frequencies: Array, n: float, least: float, gap: float) -> int:
    """How many of the falling `squares` come before the last wide gap."""
    ends = (squares[:-1] > least) & (squares[:-1] > gap * squares[1:])
    ends &= frequencies[:-1].cumsum() <= _most(n)
    return int(np.flatnonzero(ends).max(initial=-1)) + 1


def _without(layout: Layout, theta: Array, sample: Sample, rows: Array) -> _Deletion:
    kept = np.ones(len(sample), bool)
    kept[rows] = False
    rest = sample.take(kept)
    collapsed = DegeneracyCheck(layout, rest).collapsed
    solution = newton_ascent(layout, inward(layout, theta, rest), rest, collapsed=collapsed)
    # A vast value leaves the fit too far off for Newton's method. A fresh start could swap labels.
    if not layout.exchangeable:
        fresh = textbook_start(layout, rest, {})
        if not (solution.converged and solution.loglik >= loglik(layout, fresh, rest)):
            solution = newton_ascent(layout, fresh, rest, collapsed=collapsed)
    return _Deletion(rows, rest, theta if collapsed(solution.theta) else solution.theta)


def _least_expected(layout: Layout, theta: Array, sample: Sample) -> tuple[Array, Array]:
    """The rows with the largest squared residuals, in falling order, and those residuals."""
    rows = _remote(layout, theta, sample)
    squares = _squared_residuals(layout, theta, sample.take(rows))
    order = np.argsort(-squares)[: MOST_ROWS + 1]
    return rows[order], squares[order]


def _remote(layout: Layout, theta: Array, sample: Sample) -> Array:
    """A short list from all the rows, since a tail probability costs far more than a density."""
    count = 4 * MOST_ROWS
    if len(sample) <= 4 * count:
        return np.arange(len(sample))
    if sample.is_column:  # sorted, so remote values lie at the ends or beside the widest gaps
        gaps = np.diff(sample.values)
        wide = np.flatnonzero(gaps > np.ptp(sample.values) / 1000)
        widest = np.r_[0, len(gaps), wide[np.argsort(-gaps[wide])[:MOST_ROWS]]]
        near = widest[:, None] + np.arange(-MOST_ROWS, MOST_ROWS + 1)
        return np.unique(near.clip(0, len(gaps)))
    densities = [normalize(log_joint(layout, theta, rows))[1] for rows in sample.blocks(BLOCK_ROWS)]
    return np.argpartition(np.concatenate(densities), count)[:count]


def _levers(sample: Sample) -> list[int]:
    """Rows that hold much of the variance of a measured column or term."""
    rows, least = [], max(LEVERAGE, 8 / sample.total)  # of few rows, each holds a large share
    for matrix in (sample.matrix, *(design.matrix for design in sample.designs.values())):
        for x in matrix:
            centred = x - x @ sample.frequencies / sample.total
            np.square(centred, out=centred)
            row = int(centred.argmax())
            dominant = centred[row] > least * (centred @ sample.frequencies)
            if dominant and np.ptp(x[x != x[row]]) > 0:  # a rare category is no slip
                rows.append(row)
    return rows


def _squared_residuals(
    layout: Layout, theta: Array, rows: Sample, components: Array | slice = slice(None)
) -> Array:
    """The square of the standard normal value that is as rare as each row."""
    log_tail = logsumexp(_log_tails(layout, theta, rows)[components], axis=0)
    return np.nan_to_num(ndtri_exp(np.minimum(log_tail, 0) - np.log(2)) ** 2, posinf=1e300)


@quietly
def _log_tails(layout: Layout, theta: Array, rows: Sample) -> Array:
    """(components, rows): the log chance of coming from a component and lying as far out in it.

    Taken by component, since a value between two clusters is in neither tail of their mixture.
    """
    joint, weights = log_joint(layout, theta, rows), log_weights(layout, theta, rows)
    means, covariances = component_moments(layout, theta, rows)
    if rows.values.ndim > 1:
        offsets = rows.matrix.T - means
        distances = np.vecdot(offsets @ np.linalg.pinv(covariances[:, 0], 0, True), offsets)
        tails, beyond = chdtrc(len(rows.matrix), distances), -distances / 2
    else:
        through = component_cdfs(layout, theta, rows)
        mass = np.exp(joint - weights) if layout.discrete else 0
        tails = 2 * np.minimum(through, 1 - through + mass)
        beyond = joint - weights + np.log(covariances[..., 0, 0]) / 2
        if layout.atom is not None:
            tails[layout.atom] = 1
    logs = np.where(tails > LEAST_TAIL, np.log(tails), np.minimum(beyond, np.log(LEAST_TAIL)))
    return np.where(joint > -np.inf, weights + np.minimum(logs, 0), -np.inf)


def _lone_components(problem: Problem, theta: Array) -> Iterator[Finding]:
    """Wild values that hold a component nearly alone, and so look ordinary under the fit."""
    layout, sample = problem.layout, problem.sample
    if problem.model.k < 2 or problem.data.extras.classes:
        return
    sizes = mean_weights(layout, theta, sample) * sample.total
    for component in np.flatnonzero((sizes > 0.5) & (sizes < ALONE)):
        owned = sample.take(evaluate(layout, theta, sample)[0][component] > 0.9)
        if component == layout.atom or not len(owned) or owned.total > _most(sample.total):
            continue
        others = np.arange(layout.n_components) != component
        squares = _squared_residuals(layout, theta, owned, others)
        if squares.min() > APART * chdtri(1, 1 / sample.total) + chdtri(1, FALSE_ALARM):
            rows = [owned.take(slice(i, i + 1)) for i in range(len(owned))]
            yield Finding(
                "outlier",
                f"Component {layout.labels[component]} is there for {_located(problem, rows)}, "
                "far from the rest of the data. Check that entry, and fit again without it.",
            )


@quietly
def _effect(layout: Layout, theta: Array, better: Array, se: Array) -> str | None:
    """The largest change in an estimate, if it matters."""
    moves = np.nan_to_num(np.abs(better - theta) / se, posinf=0)
    index = max(layout.estimated, key=lambda index: moves[index], default=None)
    if index is None or moves[index] < MOVES:
        return None
    after, before = (number(v, min(se[index], abs(v))) for v in (better[index], theta[index]))
    return (
        f"{layout.names[index]} would be {after}, not {before}: a change of "
        f"{number(moves[index], moves[index])} standard errors"
    )


def _robust_model(problem: Problem) -> str:
    names = {family.heavier for family in problem.model.components} - {None}
    if len(names) != 1 or len(problem.data.columns) > 1:
        return ""
    return f" If such values are real, the {names.pop()} family allows heavier tails."


def _located(problem: Problem, wild: list[Sample]) -> str:
    """Each distinct row's value and its place in the user's data."""
    rows, places = problem.data.rows, []
    for row in wild:
        same = (rows.matrix == row.matrix).all(0) & (rows.frequencies > 0)
        for name, design in row.designs.items():
            same &= (rows.designs[name].matrix == design.matrix).all(0)
            same &= rows.designs[name].offset == design.offset
        for name, extra in row.extras.items():
            same &= rows.extras[name] == extra
        ties = f", as in {counted(same.sum() - 1, 'more row')}" if same.sum() > 1 else ""
        places.append(problem.data.locate(same) + ties)
    return listing(places)
