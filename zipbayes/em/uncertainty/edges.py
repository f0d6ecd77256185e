"""Fits that the data do not rule out, on sides where a standard error says nothing."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtri

from zipbayes.arrays import Array
from zipbayes.em.uncertainty.profile import Profile
from zipbayes.model.likelihood import loglik

if TYPE_CHECKING:
    from zipbayes.em.result import MLE

HALVINGS = 14  # of the way back from infinity, which places a point to a ten-thousandth of it


def find_bounding_points(mle: "MLE") -> Array:
    """(points, unknowns): at the ends of profile intervals, and back along runaway directions."""
    layout, points = mle.problem.layout, []
    for index in layout.estimated:
        own = mle.parameters[layout.names[index]]
        if own.interval == "profile":
            ends = [end for end in (own.lower, own.upper) if not math.isnan(end)]
            profile = Profile(layout, mle.problem.binned, mle.theta, index)
            fits = [profile.fit_at(end) for end in ends if end != own.estimate]
            points += [fit.theta for fit in fits if fit is not None]
    if mle.runaway_axes.any():
        points += _returns(mle)
    return np.reshape(points, (-1, len(layout)))


def _returns(mle: "MLE") -> list[Array]:
    """Each regression's runaway coefficients, drawn back until a likelihood-ratio test objects."""
    layout, sample, axes = mle.problem.layout, mle.problem.sample, mle.flat_axes
    floor = mle.loglik - chdtri(1, 1 - mle.level) / 2
    points = []
    for regression in layout.regressions:
        if all(math.isfinite(mle.values[layout.names[i]]) for i in regression.indices):
            continue
        # The part of the predictor that the flat axes can explain is the part that ran away.
        terms = regression.design(sample).matrix
        moves = axes[regression.indices].T @ terms
        predictor = mle.theta[regression.indices] @ terms
        back = -axes @ np.linalg.lstsq(moves.T, predictor, rcond=1e-3)[0]
        allowed, refused = 0.0, 1.0
        for _ in range(HALVINGS):
            middle = (allowed + refused) / 2
            if loglik(layout, mle.theta + middle * back, sample) >= floor:
                allowed = middle
            else:
                refused = middle
        points.append(mle.theta + allowed * back)
    return points
