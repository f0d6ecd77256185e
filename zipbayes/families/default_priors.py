"""Default priors that several families share."""

import math

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior


def rate_prior(estimates: Array) -> Prior:
    """An exponential that is nearly flat up to the largest fitted value."""
    return Prior("Gamma", {"alpha": 1.0, "beta": 0.2 / float(estimates.max() or 1)})


def mean_prior(x: Array, variances: Array) -> Prior:
    """Nearly flat over the data's range, so that a rare far component is not pulled in."""
    reach = max(float(np.ptp(x)), 4 * math.sqrt(variances.max()))
    return Prior("Normal", {"mu": float(x.min() + np.ptp(x) / 2), "sigma": reach})


def covariance_prior(covariances: Array) -> Prior:
    """Like `variance_prior` in every direction, for `covariances` (components, columns, columns).

    With one more degree of freedom than columns, a variance is InverseGamma(1, half the scale).
    """
    sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2).min(0))
    precisions = np.linalg.inv(covariances / np.outer(sds, sds))  # free of the columns' units
    # Narrower than every component, and then widened until it meets one.
    narrowest = np.linalg.inv(precisions.sum(0))
    narrowest /= np.linalg.eigvals(narrowest @ precisions).real.max()
    scale = (narrowest + narrowest.T) * np.outer(sds, sds)
    return Prior(
        "InverseWishart", {"nu": len(sds) + 1.0, "scale": tuple(map(tuple, scale.tolist()))}
    )


def variance_prior(variances: Array) -> Prior:
    """Vanishes fast enough at zero to stay proper under ties, below the narrowest component."""
    return Prior("InverseGamma", {"alpha": 1.0, "beta": float(variances.min())})
