"""The conjugate prior under which some draws would be right, where it is none of the usual ones.

Draws from a posterior satisfy Stein's identity, E[f ∂log p + ∂f] = 0, for any smooth f. A conjugate
prior's ∂log p is linear in its two numbers, so two choices of f give them by least squares.
"""

from collections.abc import Callable, Iterator

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Stated
from zipbayes.data.sample import Sample
from zipbayes.distributions import Prior
from zipbayes.mistakes.wrong_priors import kinds_of_parameter, with_prior

STEP = 1e-3  # of a central difference, in the draws' sds
LEAST = 1e-6  # in place of a prior's number that comes out as 0

# For each kind of parameter: the slope of the log prior, as a constant term and one term for each
# of some positive numbers; and the prior that has those numbers.
_SLOPES: dict[str, tuple[Callable[[Array], list[Array]], Callable[..., Prior]]] = {
    "weight": (
        lambda w: [1 / (1 - w) - 1 / w, 1 / w, -1 / (1 - w)],
        lambda a, b: Prior("Beta", {"alpha": a, "beta": b}),
    ),
    "positive": (
        lambda x: [-1 / x, 1 / x, -np.ones_like(x)],
        lambda a, b: Prior("Gamma", {"alpha": a, "beta": b}),
    ),
    "variance": (
        lambda sd: [-1 / sd, -2 / sd, 2 / sd**3],
        lambda a, b: Prior("InverseGamma", {"alpha": a, "beta": b}),
    ),
    "real": (
        lambda x: [0 * x, np.ones_like(x), -np.ones_like(x), -x],
        lambda up, down, tau: Prior("Normal", {"mu": (up - down) / tau, "sigma": tau**-0.5}),
    ),
}


@quietly
def implied_priors(priors: Priors, draws: Array, rows: Sample) -> list[tuple[str, Priors]]:
    """For each name, the priors with its own changed to suit `draws`, (draws, unknowns)."""
    from scipy.optimize import nnls

    found = []
    for name, kind, indices in kinds_of_parameter(priors):
        terms, prior = _SLOPES[kind]
        free = [i for i in indices if i not in priors.layout.weight_indices[1:]]
        system = np.array([row for i in free for row in _equations(priors, draws, rows, i, terms)])
        if np.isfinite(system).all():
            numbers = np.maximum(nnls(system[:, 1:], -system[:, 0])[0], LEAST)
            stated = Stated(prior(*numbers.tolist()), squared=kind == "variance")
            found.append((name, with_prior(priors, indices, stated)))
    return found


def _equations(
    priors: Priors, draws: Array, rows: Sample, index: int, terms: Callable[[Array], list[Array]]
) -> Iterator[Array]:
    """Each is a constant and the coefficients of the prior's numbers, which together make 0."""
    layout, x = priors.layout, draws[:, index]
    step = np.zeros(len(layout))
    if index in layout.weight_indices:
        step[layout.weight_indices] = -STEP * x.std()  # the other weight makes way
    step[index] = STEP * x.std()
    above, below = pointwise_loglik(layout, np.array([draws + step, draws - step]), rows)
    slopes = np.array(terms(x)) * x.std()
    slopes[0] += (above - below) @ rows.frequencies / (2 * STEP)
    yield slopes.mean(1)
    z = (x - x.mean()) / x.std()
    yield (slopes * z).mean(1) + np.eye(len(slopes))[0]
