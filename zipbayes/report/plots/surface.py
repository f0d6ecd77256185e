"""Two parameters together: the likelihood's contours, the posterior's draws and EM's path."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from zipbayes.arrays import Array, quietly
from zipbayes.em.result import MLE
from zipbayes.errors import InputError
from zipbayes.model.likelihood import batches, loglik
from zipbayes.report.plots.canvas import finished, panel
from zipbayes.report.plots.choice import Names, find_free_indices, some_draws
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import symbol
from zipbayes.report.plots.style import EM, INK, POSTERIOR
from zipbayes.report.plots.ticks import label_room

REGIONS = np.array([0.5, 0.9, 0.99])
GRID = 36
EXACT_ROWS = 3000  # past this the likelihood is slow, and as good as quadratic
REACH = 14  # sds that the axes may stretch to follow the path


def telling_pair(comparison: FitResult) -> list[int]:
    """Up to two parameters with a finite MLE: those with the largest shifts, or else the first."""
    layout = comparison.problem.layout
    implied = layout.free_weights[-1:]  # the last weight says nothing that the others do not
    if isinstance(comparison, MLE):
        scores = {name: 0 if np.isfinite(x) else np.nan for name, x in comparison.values.items()}
    else:
        scores = {name: abs(gap.shift) for name, gap in comparison.gaps.items()}
    sizes = {index: scores[layout.names[index]] for index in layout.estimated}
    indices = [index for index, size in sizes.items() if index not in implied and np.isfinite(size)]
    return sorted(sorted(indices, key=lambda index: -sizes[index])[:2])


def _estimate_scales(mle: MLE, pair: list[int]) -> Array:
    """Return the standard errors; on a boundary, what the profile interval implies instead."""
    estimates = [mle.parameters[mle.problem.layout.names[index]] for index in pair]
    widths = np.array([estimate.upper - estimate.lower for estimate in estimates])
    errors = np.array([estimate.se for estimate in estimates])
    # Near a boundary the standard error is far larger than the interval.
    scales = np.fmin(np.where(errors > 0, errors, np.nan), widths / ndtri((1 + mle.level) / 2))
    if not (np.isfinite(scales) & (scales > 0)).all():
        raise InputError(
            "Without a posterior, this plot needs two parameters that each have a standard error "
            "or a finite confidence interval. Name two others, or use zb.compare."
        )
    return scales


def _estimate_fallback_covariance(comparison: FitResult, pair: list[int]) -> Array:
    """Return a covariance of theta in which `pair` vary, even if their MLE is on a boundary."""
    mle, posterior = get_fits(comparison)
    if posterior:
        return np.cov(posterior.flat.T)
    layout = mle.problem.layout
    directions = np.eye(len(layout))[pair]
    other_weights = np.setdiff1d(layout.free_weights, pair)
    if len(other_weights):  # they compensate, so that the weights still sum to 1
        is_weight = np.isin(pair, layout.free_weights)
        directions[np.ix_(is_weight, other_weights)] = -1 / len(other_weights)
    factor = directions.T * _estimate_scales(mle, pair)
    return factor @ factor.T


@quietly
def likelihood_drop(comparison: FitResult, pair: list[int], points: Array) -> Array:
    """How far the log-likelihood is below the MLE's at `points` (..., 2).

    Any other parameters follow the pair along the likelihood's ridge, taken to be straight.
    """
    problem, (mle, _) = comparison.problem, get_fits(comparison)
    sample, factor = problem.binned, np.nan_to_num(mle.covariance_factor)
    # On a boundary the MLE has no variance, and the fallback gives the direction.
    covariance = factor @ factor.T + 1e-6 * _estimate_fallback_covariance(comparison, pair)
    sd = np.sqrt(covariance.diagonal()[pair])
    precision = np.linalg.pinv(covariance[np.ix_(pair, pair)] / np.outer(sd, sd)) / np.outer(sd, sd)
    steps = points.reshape(-1, 2) - mle.theta[pair]
    if len(sample) > EXACT_ROWS:
        return np.vecdot(steps @ precision, steps).reshape(points.shape[:-1]) / 2
    thetas = mle.theta + steps @ precision @ covariance[pair]
    logliks = [
        loglik(problem.layout, b, sample)
        for b in batches(thetas, problem.layout.n_components * 512)
    ]
    drops = loglik(problem.layout, mle.theta, sample) - np.concatenate(logliks)
    return drops.reshape(points.shape[:-1])


def joint(comparison: FitResult, parameters: Names = None, *, ax: Axes | None = None) -> Figure:
    """Two parameters' 50%, 90% and 99% likelihood regions, EM's path, and any posterior draws.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    parameters : str or list of str, optional
        By default, the two with the largest shifts; for an MLE, the first two.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.joint(result)
    """
    mle, posterior = get_fits(comparison)
    layout = mle.problem.layout
    pair = find_free_indices(layout, parameters) if parameters else telling_pair(comparison)
    names = [layout.names[index] for index in pair]
    if len(pair) != 2 or not np.isfinite([mle.values[name] for name in names]).all():
        raise InputError("This plot needs exactly two free parameters, each with a finite MLE.")
    start, steps = mle.path
    path = np.array([[at[n] for n in names] for at in (start, *(s.parameters for s in steps))])
    best, bounds = mle.theta[pair], layout.bounds[:, pair]
    if posterior:
        draws = some_draws(posterior, 1000)[:, pair]
        sd, se = draws.std(0), np.array([mle.parameters[name].se for name in names])
        # A standard error is missing on a boundary, and vast near one.
        se = np.where(se < 3 * sd + np.abs(draws.mean(0) - best), se, sd)
        tails = np.quantile(draws, [0.002, 0.998], axis=0)
    else:
        sd = se = _estimate_scales(mle, pair)
        tails = best
    core = np.vstack([tails, best - 3.7 * se, best + 3.7 * se])
    followed = np.nan_to_num(path).clip(best - REACH * sd, best + REACH * sd)
    window = _box(np.vstack([core.clip(*bounds), followed]), 0.05)
    near = _box(_box(core, 0.2).clip(*bounds), -1e-6)  # a bound itself may have no likelihood
    grid = np.stack(np.meshgrid(*np.linspace(near[0], near[1], GRID).T), -1)
    # Contours of the square root are nearly evenly spaced, so a coarse grid gives smooth ones.
    radii = np.sqrt(likelihood_drop(comparison, pair, grid).clip(0, 1e3))

    ax = panel(ax, 3.9, left=label_room(window[:, 1]))
    if posterior:
        ax.plot(*draws.T, "o", color=POSTERIOR, ms=2.6, mew=0, alpha=0.35, label="Posterior draws")
    levels = np.sqrt(-np.log1p(-REGIONS))
    ax.contour(grid[..., 0], grid[..., 1], radii, levels, colors=EM, linewidths=1.1)
    ax.plot([], [], color=EM, lw=1.1, label="Likelihood")
    ax.plot(*path.T, ".-", color=INK, lw=0.9, ms=4.5, label="EM's path")
    ax.plot(*path[0], "s", color=INK, mfc="white", ms=6)
    if posterior:
        # The two often coincide, so this marker is large enough to show around the MLE's.
        mean = posterior.flat[:, pair].mean(0)
        ax.plot(*mean, "o", color=POSTERIOR, mec="white", ms=14, label="Posterior mean")
    ax.plot(*best, "D", color=EM, mec="white", ms=6.5, label="MLE")
    ax.set(xlim=window[:, 0], ylim=window[:, 1])
    ax.set(xlabel=symbol(layout, pair[0], 6), ylabel=symbol(layout, pair[1], 3))
    return finished(ax)


def _box(points: Array, margin: float) -> Array:
    """(2, 2): the lower and the upper corner, with a margin that is a share of each side."""
    pad = margin * np.ptp(points, axis=0)
    return np.array([points.min(0) - pad, points.max(0) + pad])
