"""Coordinates in which a likelihood stays smooth as a parameter runs to infinity.

A negative binomial's log-likelihood is nearly quadratic in 1 / size, right up to the Poisson at 0.
In log size, which NUTS samples, it is a wall beside a plain, and no quadratic follows that.
"""

from dataclasses import dataclass, field

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.internals import Function
from zipbayes.bayes.priors.joint import Priors

FARTHEST = 50.0  # in logs; a long step of warm-up must not overflow


@dataclass(frozen=True)
class Reciprocals:
    """Each variable v at `places` becomes c + 1 − exp(c − v), which is v itself near c."""

    places: Array = field(default_factory=lambda: np.empty(0, int))
    centre: Array = field(default_factory=lambda: np.empty(0))  # c, for each of them

    @classmethod
    def about(cls, point: Array, priors: Priors) -> "Reciprocals":
        """For the parameters whose MLE may be infinite."""
        unknowns = priors.layout.unknowns
        unbounded = [np.inf in unknowns[index].parameter.edges for index in priors.variable_indices]
        return cls(places := np.flatnonzero(unbounded), point[places])

    def of_reciprocals(self, function: Function) -> Function:
        """A function of the variables, as one of these coordinates."""
        places, centre = self.places, self.centre

        def value_and_gradient(coordinates: Array) -> tuple[float, Array]:
            point, rates = coordinates.copy(), centre + 1 - coordinates[places]
            point[places] = centre - np.log(rates)
            value, gradient = function(point)
            gradient[places] /= rates
            return value, gradient

        return value_and_gradient if len(places) else function

    def of_variables(self, function: Function) -> Function:
        """A function of these coordinates, as one of the variables."""
        places, centre = self.places, self.centre

        def value_and_gradient(point: Array) -> tuple[float, Array]:
            coordinates, rates = point.copy(), np.exp(np.minimum(centre - point[places], FARTHEST))
            coordinates[places] = centre + 1 - rates
            value, gradient = function(coordinates)
            gradient[places] *= rates
            return value, gradient

        return value_and_gradient if len(places) else function
