"""Drawing the component of each observation."""

import numpy as np

from zipbayes.arrays import Array


def draw_counts(rng: np.random.Generator, memberships: Array, frequencies: Array) -> Array:
    """How many of each row's observations each component takes, (..., components, rows).

    Equal observations are exchangeable, so one multinomial draw gives all of a row's indicators.
    """
    if frequencies.max() > 1:
        counts = rng.multinomial(frequencies.astype(np.int64), memberships.mT)
        return counts.mT.astype(float, order="C")
    # One observation a row: it falls to the component that uses up a uniform number.
    remainder = rng.random(memberships[..., 0, :].shape)
    unplaced = np.ones(remainder.shape, bool)
    counts = np.empty_like(memberships)
    for component in range(memberships.shape[-2] - 1):
        remainder -= memberships[..., component, :]
        beyond = remainder >= 0
        counts[..., component, :] = unplaced ^ beyond
        unplaced = beyond
    counts[..., -1, :] = unplaced
    return counts
