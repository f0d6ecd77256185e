"""Starts that free the rows which a small component in many columns holds by overfitting.

With few rows for its unknowns, a component stretches to any row that it is given, and fits any
other row badly. EM then never exchanges them, so almost any assignment is a local optimum.
"""

from collections.abc import Iterator

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.steps import maximize
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import component_moments, evaluate, log_joint, normalize


@quietly
def without_strays(layout: Layout, theta: Array, sample: Sample) -> Array:
    """Starts near `theta`; none unless it has such a component."""
    memberships = evaluate(layout, theta, sample)[0]
    small = memberships.sum(1) < SETTINGS.overfitted * len(layout) / layout.n_components
    if sample.values.ndim == 1 or not small.any():
        return np.empty((0, len(theta)))
    shares = np.array(
        [memberships, *_trimmed(log_joint(layout, theta, sample), memberships, small)]
    )
    starts = np.tile(theta, (len(shares), 1))
    for _ in range(SETTINGS.exchanges):
        starts = maximize(layout, shares + SETTINGS.hard_share, starts, sample)
        shares = (shares + _cross_validated(layout, starts, shares, sample)) / 2
    return starts[np.isfinite(starts).all(1)]


def _trimmed(joint: Array, memberships: Array, small: Array) -> Iterator[Array]:
    """Memberships in which the small components let go of the rows that they fit worst."""
    for share in SETTINGS.trimmed:
        least = np.quantile(joint, share, 1, weights=memberships + 1e-300, method="inverted_cdf")
        dropped = small[:, None] & (joint < least[:, None])
        yield normalize(np.where(dropped, joint - 1e9, joint))[0]


def _cross_validated(layout: Layout, theta: Array, memberships: Array, sample: Sample) -> Array:
    """The E-step by what each row adds to a Gaussian that is fitted again with and without it."""
    means, covariances = (moment[:, :, 0] for moment in component_moments(layout, theta, sample))
    offsets = sample.values - means[..., None]
    precisions = np.linalg.pinv(np.nan_to_num(covariances), hermitian=True)
    distances = (offsets * (precisions @ offsets)).sum(-2)
    rows = memberships.sum(-1, keepdims=True)
    # By the determinant lemma, the row scales the covariance's determinant by this ratio.
    leverage = distances / rows
    ratio = (1 + (1 - memberships) * leverage) / np.maximum(1 - memberships * leverage, 1e-3)
    return normalize(log_joint(layout, theta, sample) + (distances - rows * np.log(ratio)) / 2)[0]
