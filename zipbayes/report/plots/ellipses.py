"""Pairs of columns, with each engine's components as ellipses."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.em.result import MLE
from zipbayes.errors import InputError, unknown
from zipbayes.model.likelihood import component_moments
from zipbayes.model.problem import Problem
from zipbayes.report.plots.canvas import finished, panel, panels
from zipbayes.report.plots.cloud import cloud
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import badge, percent, shortened
from zipbayes.report.plots.style import EM_LINE, MUTED, POSTERIOR_LINE
from zipbayes.report.plots.ticks import label_room

MOST_COLUMNS = 5


def ellipses(problem: Problem, theta: Array, pair: Sequence[int], level: float) -> Array:
    """(components, 2, points): the outline that holds `level` of each component in two columns."""
    means, covariances = component_moments(problem.layout, theta, problem.sample)
    angles = np.linspace(0, 2 * math.pi, 81)
    circle = math.sqrt(-2 * math.log1p(-level)) * np.array([np.cos(angles), np.sin(angles)])
    factors = np.linalg.cholesky(covariances[:, 0][:, pair][:, :, pair])
    return means[:, 0, pair, None] + factors @ circle


def _separation(mle: MLE, pair: list[int]) -> float:
    """The distance between the nearest two components' centres, as a panel would show it."""
    sample = mle.problem.sample
    means = component_moments(mle.problem.layout, mle.theta, sample)[0]
    centres = means[:, 0, pair] / np.ptp(sample.matrix[pair], axis=1)
    return min((math.dist(*two) for two in combinations(centres, 2)), default=0)


def pairs(
    comparison: FitResult, columns: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Figure:
    """Pairs of columns, with each component's ellipse at the MLE and at any posterior mean.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    columns : list of str, optional
        By default, the first five.
    ax : Axes, optional
        Draw there, not on a new figure. It takes two columns.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd, zipbayes as zb
    >>> geyser = pd.read_csv(zb.bundled("faithful.csv"))
    >>> result = zb.compare(zb.GaussianMixture(2), geyser, draws=100)
    >>> figure = zb.plots.pairs(result)
    """
    mle, posterior = get_fits(comparison)
    problem, level = mle.problem, mle.level
    names = problem.data.columns
    for name in set(columns or ()) - set(names):
        raise unknown("column", name, names)
    shown = [names.index(name) for name in dict.fromkeys(columns or names[:MOST_COLUMNS])]
    if len(shown) < 2 or (ax and len(shown) > 2):
        raise InputError("This plot needs two columns or more, and exactly two for one ax.")
    points, side = problem.sample.matrix, len(shown) - 1
    cells = [(y - 1, x) for x, y in combinations(range(len(shown)), 2)]
    left = max(label_room(points[column]) for column in shown[1:])
    height = 4.6 if side == 1 else 6.4
    axes = [panel(ax)] if ax else panels(cells, height, left=left, gap=(0.15, 0.15))
    clearest = max(cells, key=lambda c: _separation(mle, [shown[c[1]], shown[c[0] + 1]]))
    engines = [(mle.theta, EM_LINE, "EM")]
    if posterior:
        engines.insert(0, (posterior.flat.mean(0), POSTERIOR_LINE, "Posterior mean"))
    for one, (line, place) in zip(axes, cells, strict=True):
        pair = [shown[place], shown[line + 1]]
        cloud(one, points[pair[0]], points[pair[1]], problem.sample.frequencies, MUTED, "Data")
        for theta, look, engine in engines:
            outlines = ellipses(problem, theta, pair, level)
            label = f"{engine}, {percent(level)} of each component"
            one.plot(outlines[:, 0].T, outlines[:, 1].T, **look, label=label)
        if (line, place) == clearest:
            for label, (x, y) in zip(
                problem.layout.labels, outlines[..., 1:].mean(-1), strict=True
            ):
                badge(one, x, y, label)
        outers, lengths = (line == side - 1, not place), np.divide(one.bbox.size, one.figure.dpi)
        for axis, column, outer, along in zip(
            (one.xaxis, one.yaxis), pair, outers, lengths, strict=True
        ):
            axis.set_visible(outer)
            axis.set_label_text(shortened(names[column], along))
    return finished(*axes)
