"""The gap between the two engines' fitted densities, which does not depend on labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array, evenly_spaced, quietly
from zipbayes.bayes.pointwise import pointwise_loglik
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.gaps import DIFFER
from zipbayes.data.sample import Sample
from zipbayes.display import listing, plain
from zipbayes.em.result import MLE
from zipbayes.findings import Finding

AVERAGED_DRAWS = 2000  # the posterior mean is then within about 0.03 sd
MOST_CELLS = 50_000_000  # on large data there are fewer draws, so that every row is still seen
FEWEST_DRAWS = 100
BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class DensityGap:
    """At each row: the posterior's mean density less EM's, in posterior sds of that density."""

    rows: Sample
    shifts: Array
    place: str  # where the largest is, in words

    @classmethod
    @quietly
    def of(cls, mle: MLE, posterior: Posterior) -> "DensityGap":
        layout, rows = mle.problem.layout, mle.problem.binned
        affordable = MOST_CELLS // (len(rows) * layout.n_components)
        draws = evenly_spaced(
            posterior.flat, int(np.clip(affordable, FEWEST_DRAWS, AVERAGED_DRAWS))
        )
        parts = []
        for block in rows.blocks(BLOCK_ROWS):
            logs = pointwise_loglik(layout, np.vstack([draws, mle.theta]), block)
            densities = np.exp(logs - logs[:-1].max(0))
            parts.append((densities[:-1].mean(0) - densities[-1]) / densities[:-1].std(0))
        shifts = np.nan_to_num(np.concatenate(parts), posinf=0, neginf=-1e6)
        worst = zip(mle.problem.data.columns, rows.matrix[:, abs(shifts).argmax()], strict=True)
        return cls(rows, shifts, listing((f"{name} = {value:.4g}" for name, value in worst), 3))

    @property
    def typical(self) -> float:
        """The root mean square over the observations."""
        return math.sqrt(np.average(self.shifts**2, weights=self.rows.frequencies))

    @property
    def largest(self) -> float:
        return float(self.shifts[abs(self.shifts).argmax()])

    @property
    def differs(self) -> bool:
        return self.typical >= DIFFER

    @property
    def sentence(self) -> str:
        outcome = "differ" if self.differs else "agree"
        return (
            f"The two fits {outcome} on the fitted density: over the observations the gap is "
            f"typically {self.typical:.2f} posterior sd, and at most {abs(self.largest):.1f}, at "
            f"{self.place}. They are not compared on parameters, which the data do not identify."
        )

    def to_dict(self) -> dict[str, Any]:
        return plain({"typical_shift": self.typical, "largest_shift": self.largest})


def explain_density_gap(mle: MLE, posterior: Posterior, gap: DensityGap) -> Iterator[Finding]:
    if not gap.differs:
        return
    side = "below" if gap.largest > 0 else "above"
    opening = f"At {gap.place}, EM's density is {abs(gap.largest):.1f} sd {side} the posterior's."
    # Under a flat prior, draws lie about half a unit of log-likelihood a parameter below the MLE.
    deficit, free = mle.loglik - posterior.loglik.mean(), mle.problem.layout.n_params
    if deficit > free + 2 * math.sqrt(free):
        yield Finding(
            "prior-driven",
            f"{opening} The posterior's fits are {deficit:.0f} below EM's in log-likelihood, so "
            "the priors rule out what EM found. If you do not hold those beliefs, widen them.",
        )
    else:
        yield Finding(
            "weakly-identified",
            f"{opening} EM spends each component on the clump that it suits best, which may be "
            "chance; the posterior averages over all the likely uses. Prefer the posterior's.",
        )
