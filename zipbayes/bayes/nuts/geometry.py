"""The posterior's modes, and coordinates in which it is round near each.

NUTS then sees the same easy problem whatever the data's units and the parameters' correlations.
"""

from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.internals import Function


@dataclass(frozen=True)
class Whitening:
    """Unconstrained variables are `centre + axes @ z`, for z about standard normal."""

    centre: Array
    axes: Array

    def pull_back(self, density: Function) -> Function:
        centre, axes = self.centre, self.axes

        def value_and_gradient(z: Array) -> tuple[float, Array]:
            value, gradient = density(centre + axes.dot(z))
            return value, gradient.dot(axes)

        return value_and_gradient

    def marginal_axes(self, chosen: Array) -> Array:
        """Axes for the `chosen` variables alone, along which the others stay at the centre."""
        axes = np.zeros((len(chosen), chosen.sum()))
        axes[chosen] = np.linalg.qr(self.axes[chosen].T).R.T
        return axes

    def log_mass(self, density: Function) -> float:
        """Laplace's approximation, up to a constant."""
        return float(density(self.centre)[0] + np.linalg.slogdet(self.axes)[1])

    def distance(self, other: "Whitening") -> float:
        return float(np.linalg.norm(np.linalg.solve(self.axes, other.centre - self.centre)))

    def principal(self) -> "Whitening":
        """The same ellipsoid, along its own axes.

        The weakest direction strays most from the normal approximation, and NUTS can adapt to
        that only along an axis.
        """
        unit_free = self.axes * np.linalg.norm(np.linalg.inv(self.axes), axis=0)[:, None]
        return Whitening(self.centre, self.axes @ np.linalg.svd(unit_free).Vh.T)

    def refitted(self, z: Array) -> "Whitening":
        """The whitening of the mean and the covariance of draws (draws, size) made in this one."""
        covariance = np.atleast_2d(np.cov(z.T)) + 0.01 * np.eye(z.shape[1])
        return Whitening(
            self.centre + self.axes @ z.mean(0), self.axes @ np.linalg.cholesky(covariance)
        )


@quietly
def whitening_at_mode(density: Function, start: Array) -> Whitening:
    """Find the mode near `start`, and whiten by the curvature there."""
    from scipy.optimize import minimize

    def negated(point: Array) -> tuple[float, Array]:
        value, gradient = density(point)
        return (-value, -gradient) if np.isfinite(value + gradient.sum()) else (1e300, 0 * point)

    whitening = Whitening(start, np.diag(_widths(density, start)))
    for _ in range(4):
        objective = whitening.pull_back(negated)
        found = minimize(
            objective, np.zeros(len(start)), jac=True, method="BFGS", options={"gtol": 0.01}
        )
        steps = 0.3 * np.eye(len(start))
        curvature = (
            np.array([objective(found.x + s)[1] - objective(found.x - s)[1] for s in steps]) / 0.6
        )
        values, vectors = np.linalg.eigh(
            np.nan_to_num(curvature + curvature.T, posinf=0, neginf=0) / 2
        )
        values = np.clip(np.abs(values), 1e-4, 1e8)
        whitening = Whitening(
            whitening.centre + whitening.axes @ found.x,
            whitening.axes @ (vectors / np.sqrt(values)),
        )
        if np.abs(np.log(values)).max() < 2:
            break
    return whitening.principal()


def _widths(density: Function, point: Array) -> Array:
    """How far each variable can move alone before the log-density falls by about a half."""
    top, widths = density(point)[0], np.ones(len(point))
    for j, axis in enumerate(np.eye(len(point))):
        for _ in range(60):
            step = widths[j] * axis
            fall = abs(2 * top - density(point + step)[0] - density(point - step)[0])
            if 0.25 < fall < 4:
                break
            widths[j] *= np.clip(fall**-0.35, 0.01, 30) if np.isfinite(fall) else 0.1
    return widths
