"""Randomized quantile residuals (Dunn and Smyth): standard normal when the model is right."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from zipbayes.arrays import Array
from zipbayes.comparison.predictive.replicates import one_by_one, standardizer
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.model.likelihood import cdf
from zipbayes.report.plots.canvas import finished, panels
from zipbayes.report.plots.cloud import cloud
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.style import EM, INK

LEAST_TAIL = 1e-9  # residuals stop at ±6
QUANTILES = 1000  # more would merge into a line


def quantile_residuals(comparison: FitResult, seed: int) -> tuple[Sample, Array]:
    """Every observation, and its residual under the MLE."""
    mle, _ = get_fits(comparison)
    layout, theta, rows = mle.problem.layout, mle.theta, one_by_one(mle.problem.sample)
    uniform = cdf(layout, theta, rows)
    if layout.discrete or layout.atom is not None:  # a step of the cdf is shared out at random
        before = rows.values - 1 if layout.discrete else np.nextafter(rows.values, -np.inf)
        steps = uniform - cdf(layout, theta, rows.with_values(before))
        uniform -= np.random.default_rng(seed).random(len(rows)) * steps
    return rows, ndtri(uniform.clip(LEAST_TAIL, 1 - LEAST_TAIL))


def residuals(comparison: FitResult, *, seed: int = 0) -> Figure:
    """A regression's residuals against normal quantiles and against the fitted mean.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    seed : int
        Places each count's residual within its step of the distribution function.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd, zipbayes as zb
    >>> owls = pd.read_csv(zb.bundled("owls.csv"))
    >>> formula = "calls ~ satiated + male + arrival + offset(log_brood) | satiated"
    >>> result = zb.compare(zb.ZIP(formula=formula), owls, draws=100)
    >>> figure = zb.plots.residuals(result)
    """
    mle, _ = get_fits(comparison)
    layout = mle.problem.layout
    if not layout.conditional:
        raise InputError("Residuals need a fit with a formula. Use plots.fit instead.")
    rows, values = quantile_residuals(mle, seed)
    means = standardizer(layout, mle.theta, rows)[0][0]
    order = np.argsort(values)
    ranks = rows.frequencies[order].cumsum() - rows.frequencies[order] / 2
    normal = ndtri(ranks / rows.total)
    shown = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], QUANTILES)))

    left, right = panels([(0, 0), (0, 1)], 3.2, left=0.7, gap=(0, 0.45))
    label = "Residuals under the MLE"
    cloud(left, normal[shown], values[order][shown], np.ones(len(shown)), EM, label)
    cloud(right, means, values, rows.frequencies, EM, label)
    left.axline((0, 0), slope=1, color=INK, lw=0.9, ls="--", label="If the model is right")
    right.axhline(0, color=INK, lw=0.9, ls="--")
    left.set(xlabel="Normal quantile", ylabel="Quantile residual")
    right.set(xlabel="Fitted mean", ylim=left.get_ylim())
    return finished(left, right)
