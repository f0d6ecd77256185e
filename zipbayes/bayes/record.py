"""How a posterior's draws were made."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.diagnostics.summaries import Check
from zipbayes.display import decimals, plain
from zipbayes.reduction.verification import Reduction

TITLES = {"nuts": "NUTS", "gibbs": "Gibbs", "pymc": "pm.sample"}
DIVERGENT_SHARE = 0.001  # so few cannot bias a summary by more than its Monte Carlo error
LEAST_BFMI = 0.3  # after Betancourt (2016)
MODEL_MISMATCH = 0.001  # allows for rounding in a sum over many rows


@dataclass(frozen=True, eq=False)
class SamplingRecord:
    sampler: str
    statistics: dict[str, Array]  # (chains, draws) each, under ArviZ's names, and `loglik`
    attempts: int
    switched: float  # the share of draws that were relabelled
    modes: list[float]  # the share of the mass at each mode found, by Laplace's approximation
    bfmi: float | None = None
    reduction: Reduction | None = None
    reason: str = ""  # why this sampler stood in for NUTS, if it was not asked for
    mismatch: float | None = None  # how far its log-density is from the PyMC model's

    def __repr__(self) -> str:
        return f"SamplingRecord({self.to_dict()})"

    def flag(self, name: str) -> Array:
        """Which draws raised one of NUTS's flags, (chains, draws). Gibbs raises none."""
        return self.statistics.get(name, np.zeros(self.statistics["loglik"].shape, bool))

    def checks(self) -> list[Check]:
        """Those that belong to this way of sampling. Each is written so that NaN fails it."""
        checks = []
        if "diverging" in self.statistics:
            count, draws = int(self.flag("diverging").sum()), self.flag("diverging").size
            allowed = int(DIVERGENT_SHARE * draws)
            meaning = "Steps at which the sampler met a region too sharp to explore."
            checks.append(
                Check("Divergences", str(count), f"≤ {allowed}", count <= allowed, meaning)
            )
        if self.bfmi is not None:
            meaning = "Low when a chain struggles to reach the tails; the worst chain's is shown."
            passed = self.bfmi >= LEAST_BFMI
            checks.append(Check("BFMI", decimals(self.bfmi, 2), f"≥ {LEAST_BFMI}", passed, meaning))
        if self.mismatch is not None:
            meaning = "How far the log-density that Gibbs sampled is from PyMC's, across the draws."
            value, passed = decimals(self.mismatch, 4), self.mismatch <= MODEL_MISMATCH
            checks.append(Check("Gap from PyMC", value, f"≤ {MODEL_MISMATCH}", passed, meaning))
        if self.reduction:
            checks.append(_reduction_check(self.reduction))
        return checks

    def to_dict(self) -> dict[str, Any]:
        return {
            "sampler": self.sampler,
            "sampler_reason": self.reason,
            "attempts": self.attempts,
            "switched": self.switched,
            "modes": self.modes,
            "divergences": int(self.flag("diverging").sum()),
            "reached_max_treedepth": int(self.flag("reached_max_treedepth").sum()),
            "bfmi": plain(self.bfmi),
            "compression": plain(self.reduction),
            "pymc_gap": plain(self.mismatch),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], statistics: dict[str, Array]) -> "SamplingRecord":
        """JSON has null for what is not finite, so the check of that name tells if it was made."""
        made = {check["name"] for check in saved["checks"]}

        def figure(key: str, check: str) -> float | None:
            return math.nan if saved.get(key) is None and check in made else saved.get(key)

        reduction = saved["compression"]
        if reduction:
            error = math.inf if reduction["error"] is None else reduction["error"]
            reduction = Reduction(reduction["bins"], reduction["points"], error)
        return cls(
            saved.get("sampler", "nuts"),  # the only one in the first release
            statistics,
            saved["attempts"],
            saved["switched"],
            saved["modes"],
            figure("bfmi", "BFMI"),
            reduction,
            saved.get("sampler_reason", ""),
            figure("pymc_gap", "Gap from PyMC"),
        )


def _reduction_check(reduction: Reduction) -> Check:
    value = f"{reduction.error:.2g}"
    shortcut = f"{reduction.points} weighted points" if reduction.points else "an expansion"
    meaning = (
        f"Sampling used {shortcut} in place of the rows. "
        "This is how much that changed the log-likelihood across the posterior."
    )
    if reduction.reweighted:
        value += " before reweighting"
        meaning += " The draws were reweighted by the exact one, which undoes it."
    return Check("Compression error", value, f"≤ {reduction.limit:g}", reduction.passed, meaning)
