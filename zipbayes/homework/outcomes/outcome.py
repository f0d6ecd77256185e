"""What working an exercise in one way gives, rightly or by a mistake."""

from dataclasses import dataclass, replace

import numpy as np

from zipbayes.arrays import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each array is a table of figures, (statistics, quantities), as `Exercise` describes."""

    figures: Array  # at convergence, or of the posterior
    low: Array  # the range over the places at which EM may stop
    high: Array
    noise: Array  # the Monte Carlo error of one effective draw; 0 where nothing is sampled
    code: str | None = None  # of the mistake
    detail: str = ""  # which form of it; never a figure, since hints show it

    @classmethod
    def of(cls, figures: Array, *stops: Array, noise: Array | None = None) -> "Outcome":
        every = np.array([figures, *stops])
        noise = np.zeros_like(figures) if noise is None else noise
        return cls(figures, np.fmin.reduce(every), np.fmax.reduce(every), noise)

    def by(self, code: str, detail: str = "") -> "Outcome":
        return replace(self, code=code, detail=detail)
