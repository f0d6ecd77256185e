"""Newton's method for an M-step that has no closed form, on many starts at once."""

from collections.abc import Callable

import numpy as np

from zipbayes.arrays import Array

ITERATIONS = 12  # EM needs only an improvement, and calls again
ENOUGH = 1e-6  # the gain in Q below which a step ends the search
RETREATS = 8  # how often a step that lowers Q is cut to a quarter


def newton_move(
    predictor: Array,
    terms: Array,
    objective: Callable[[Array], Array],
    derivatives: Callable[[Array], tuple[Array, Array]],
    longest_step: float,
) -> Array:
    """The change (..., terms) in the coefficients of `terms` that maximizes `objective`.

    `predictor` is the present linear predictor, (..., rows), and `terms` is (terms, rows).
    At a predictor, `objective` gives Q, (...), and `derivatives` each row's first and second.
    """
    moved, current = np.zeros((*predictor.shape[:-1], len(terms))), objective(predictor)
    for _ in range(ITERATIONS if len(terms) else 0):
        first, second = derivatives(predictor)
        slope = first @ terms.T
        # The absolute value turns the step uphill where Q is not concave.
        information = (terms * np.abs(second)[..., None, :]) @ terms.T
        size = np.trace(information, axis1=-2, axis2=-1)[..., None, None]
        ridge = (1e-13 * size + 1e-250) * np.eye(len(terms))  # separation makes it singular
        move = np.linalg.solve(information + ridge, slope[..., None])[..., 0]
        change, unfinished = move @ terms, np.vecdot(move, slope) > ENOUGH
        length = 1 / np.fmax(np.abs(change).max(-1) / longest_step, 1)
        for _ in range(RETREATS if unfinished.any() else 0):
            reached = objective(predictor + length[..., None] * change)
            if not (worse := unfinished & ~(reached >= current)).any():
                current = reached
                break
            length = np.where(worse, length / 4, length)
        predictor = predictor + length[..., None] * change
        moved += length[..., None] * move
        if not unfinished.any():
            break
    return moved
