"""The curves of one parameter: its posterior, its prior and its profile likelihood."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from zipbayes.arrays import Array, quietly
from zipbayes.comparison.comparison import Comparison
from zipbayes.model.problem import Problem

POINTS = 200
KNOTS = np.array([0.25, 0.55, 1])  # of the way from the MLE to each end of the axis
PROFILE_WORK = 150_000  # rows × unknowns × curves; each curve takes six maximizations

Curve = tuple[Array, Array]


@dataclass(frozen=True)
class Marginal:
    """Densities are of the parameter, or of its logarithm where the axis is logarithmic."""

    window: tuple[float, float]
    logarithmic: bool
    posterior: Curve
    exact: Curve | None
    prior: Curve | None
    likelihood: Curve | None  # relative to its maximum


def profiles_are_quick(problem: Problem, curves: int) -> bool:
    rows = len(problem.binned)
    return max(rows, 400) * len(problem.layout) * curves <= PROFILE_WORK


@quietly
def marginal(comparison: Comparison, index: int, profile: bool) -> Marginal:
    posterior, layout = comparison.posterior, comparison.problem.layout
    name, draws = layout.names[index], posterior.flat[:, index]
    median, high = np.quantile(draws, [0.5, 0.998])
    # A long right tail would squeeze the rest against zero. A parameter that can be 0 needs 0.
    positive = layout.bounds[0, index] == 0 and 0 not in layout.unknowns[index].parameter.edges
    logarithmic = bool(positive and high > 6 * median)
    forward, back = (np.log, np.exp) if logarithmic else (np.asarray, np.asarray)
    bounds = forward(layout.bounds[:, index])

    both = comparison.parameters.intervals(name)
    own, window = _extents(forward(draws), forward(both), bounds, bounds)

    def curve(at: Array, density: Array | None) -> Curve | None:
        if density is None or not (density > 0).any():
            return None
        return back(at), np.nan_to_num(density * (back(at) if logarithmic else 1), posinf=0)

    near = _centres(own)
    across = np.union1d(near, _centres(window))  # a tight prior lies where the posterior does
    likelihood = _likelihood(comparison, name, window, logarithmic) if profile else None
    exact = posterior.exact.density(name, back(near)) if posterior.exact else None
    return Marginal(
        tuple(back(window).tolist()),
        logarithmic,
        (back(near), _smoothed(forward(draws), own, near)),
        curve(near, exact),
        curve(across, posterior.priors.marginal(index, back(across))),
        likelihood and (back(likelihood[0]), likelihood[1]),
    )


@quietly
def derived_marginal(draws: Array, both: Array) -> Marginal:
    """Of a quantity, whose range is known only from its draws and `both` intervals."""
    draws, both = draws[np.isfinite(draws)], np.where(np.isinf(both), np.nan, both)
    if not len(draws):  # the MLE is drawn alone
        draws = np.nan_to_num(both[0, 1:2])
    median, high = np.quantile(draws, [0.5, 0.998])
    logarithmic = bool(np.nanmin([draws.min(), *both.ravel()]) > 0 and high > 6 * median)
    forward, back = (np.log, np.exp) if logarithmic else (np.asarray, np.asarray)
    seen = forward(np.array([draws.min(), draws.max()]))
    own, window = _extents(forward(draws), forward(both), seen, np.array([-np.inf, np.inf]))
    near = _centres(own) if np.ptp(own) > 0 else np.empty(0)
    density = _smoothed(forward(draws), own, near) if len(near) else near
    return Marginal(
        tuple(back(window).tolist()), logarithmic, (back(near), density), None, None, None
    )


def _extents(draws: Array, both: Array, limits: Array, bounds: Array) -> tuple[Array, Array]:
    """How far the posterior's curve runs, within `limits`, and the axis, within `bounds`.

    Neither a few stray draws nor the Wald interval of a barely identified parameter may dwarf
    everything else.
    """
    bulk = np.quantile(draws, [0.025, 0.975])
    tails = np.quantile(draws, [0.002, 0.998]).clip(*_padded(bulk, bounds, 0.6))
    both = np.where(np.isinf(both), np.nan, both)
    if np.ptp(bulk) > 0:
        both[0, ::2] = both[0, ::2].clip(*_padded(np.r_[bulk, both[0, 1]], bounds, 2))
    return _padded(tails, limits), _padded(np.r_[tails, both.ravel()], bounds)


def _padded(values: Array, bounds: Array, margin: float = 0.12) -> Array:
    low, high = np.nanmin(values), np.nanmax(values)
    reach = margin * (high - low or abs(low) * 1e-6 or 1)
    return np.clip([low - reach, high + reach], *bounds)


def _centres(ends: Array) -> Array:
    return ends[0] + (np.arange(POINTS) + 0.5) * np.ptp(ends) / POINTS


def _smoothed(draws: Array, ends: Array, at: Array) -> Array:
    """ArviZ's kernel density, which reflects at the ends and so stays high against a boundary."""
    from arviz_stats.base import array_stats

    unit = (draws - ends[0]) / np.ptp(ends)
    inside = unit[(unit >= 0) & (unit <= 1)]
    spread = np.ptp(np.quantile(inside, [0.1, 0.9])) / 2.56  # an sd that stray draws do not move
    bandwidth = max(1.06 * spread * len(inside) ** -0.2, 1 / POINTS)  # Silverman's
    grid, density, _ = array_stats.kde(inside, bw=float(bandwidth), custom_lims=(0, 1))
    scale = len(inside) / len(draws) / np.ptp(ends)
    return np.interp((at - ends[0]) / np.ptp(ends), grid, density) * scale


def _likelihood(
    comparison: Comparison, name: str, window: Array, logarithmic: bool
) -> Curve | None:
    """From a few points, between which the signed root of the drop is nearly straight."""
    mle = comparison.mle
    if not mle.converged:
        return None
    estimate = mle.parameters[name].estimate
    best = float(np.log(estimate)) if logarithmic else estimate
    ends = _centres(window)[[0, -1]]  # just inside, since a bound may have no likelihood
    if math.isfinite(best):
        knots = np.concatenate(
            [best + KNOTS * (end - best) for end in ends if abs(end - best) > np.ptp(window) / 100]
        )
    else:
        knots = np.linspace(ends[0], ends[1], 8)
    drops = -mle.profile(name, np.exp(knots) if logarithmic else knots)
    signed = np.sqrt(drops.clip(0))
    if math.isfinite(best):
        knots, signed = np.r_[knots, best], np.r_[signed * np.sign(knots - best), 0]
    order = [i for i in np.argsort(knots) if math.isfinite(signed[i])]
    # From an MLE at infinity the search can stall far below the maximum, and mean nothing.
    if len(order) < 3 or np.abs(signed[order]).min() > 3:
        return None
    at = np.linspace(knots[order[0]], knots[order[-1]], 2 * POINTS)
    return at, np.exp(-(PchipInterpolator(knots[order], signed[order])(at) ** 2))
