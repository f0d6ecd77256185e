"""The verdict on a sampler's draws, and how it is shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.auditing.differences import Difference
from zipbayes.auditing.reference import LOGLIK, Reference
from zipbayes.bayes.record import TITLES
from zipbayes.display import Grid, Shown, counted, decimals, listing, number, plain
from zipbayes.errors import InputError
from zipbayes.mistakes.causes import Cause

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Verdict = Literal["correct", "wrong", "undecided"]
FEWEST_EFFECTIVE = 50  # with fewer, a mean that is off by 0.7 sd could pass
AMPLE_EFFECTIVE = 400  # with so many, one that is off by 0.3 sd does not


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Shown):
    """Whether draws are from the right posterior, as `audit` returns it.

    Attributes
    ----------
    verdict : {"correct", "wrong", "undecided"}
        "undecided" means that the run is too short to tell.
    correct : bool
        Whether the verdict is "correct".
    differences : list of Difference
        Each `aspect` of some `quantities` that Monte Carlo error does not explain.
    causes : list of Cause
        The mistakes that would give these draws, each with a `code` and a `message`.
    advice : list of str
        What else to know or to try.
    burn_in : list of int
        How many draws were dropped from the start of each chain.
    columns : dict of str to str
        The column from which each parameter was read.

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.audit({"lambda": [4.0] * 500}, zb.named_model("poisson"), [2, 3, 7])
    >>> result.verdict, result.causes[0].code
    ('wrong', 'not-drawn')
    """

    reference: Reference
    chains: list[Array]  # (draws, quantities) each, with any burn-in
    burn_in: list[int]
    columns: dict[str, str]
    effective: Array  # the ESS of each quantity
    differences: list[Difference]
    impossible: str  # what the model rules out, if the draws have it
    stranded: bool  # whether a right sampler that missed a minor mode explains the differences
    causes: list[Cause]
    default_priors: list[str]  # the parameters for which none was given
    hints: bool = False  # whether the right posterior is withheld

    @property
    def verdict(self) -> Verdict:
        if self.stranded:
            return "undecided"
        if self.differences or self.impossible:
            return "wrong"
        return "correct" if self.effective.min() >= FEWEST_EFFECTIVE else "undecided"

    @property
    def correct(self) -> bool:
        return self.verdict == "correct"

    @cached_property
    def kept(self) -> Array:
        """The quantities of the draws that were judged."""
        return np.vstack([c[cut:] for c, cut in zip(self.chains, self.burn_in, strict=True)])

    @property
    def advice(self) -> list[str]:
        if self.stranded:
            return ["Run much longer, or run many chains from different starts."]
        advice, least = [self.impossible] if self.impossible else [], self.effective.min()
        ample = AMPLE_EFFECTIVE * self.reference.optimism
        if self.verdict != "wrong" and least < ample:
            slowest = self.reference.names[self.effective.argmin()]
            advice.append(
                f"The draws of {slowest} are worth {least:.0f} independent ones, so a small "
                f"mistake could hide. Run about {np.ceil(ample / least):.0f} times as "
                "long, and check in the traces that the chains move and agree."
            )
        if self.differences and all(cause.code == "burn-in" for cause in self.causes):
            advice.append(
                "No single known mistake gives these draws. Check the data, the priors and the "
                "updates of what differs, and that every chain has left its start."
            )
        if self.differences and self.default_priors:
            advice.append(
                f"No prior was given for {listing(self.default_priors)}, so the default was "
                "used. State your sampler's with --prior."
            )
        if not self.reference.identified:
            advice.append(
                "The data do not tell some components apart, so those were judged by the density "
                "that they give, and not by their parameters."
            )
        return advice

    def headline(self) -> str:
        """The verdict, with what differs.

        Returns
        -------
        str
        """
        if self.verdict == "correct":
            return "Correct: locations, spreads, tails and correlations agree with the posterior."
        if self.stranded:
            return (
                "Undecided: the draws miss a part of the posterior that a right sampler also "
                "seldom reaches, and agree with the rest."
            )
        if self.verdict == "undecided":
            return "Undecided: there are too few effective draws to tell."
        # The log-likelihood moves whenever a parameter does, so it is told only when alone.
        told = [d for d in self.differences if LOGLIK not in d.quantities] or self.differences
        return f"Wrong: {listing(map(str, told)) or 'the model does not allow these draws'}."

    def plot(self) -> "Figure":
        """The draws over the right posterior and the MLE, beside their traces.

        Returns
        -------
        Figure
        """
        if self.hints:
            raise InputError("The figure shows the right posterior, which hints withhold.")
        from zipbayes.auditing.figure import audit_figure

        return audit_figure(self)

    @quietly
    def _summaries(self) -> dict[str, dict[str, float]]:
        figures = {"mean": self.kept.mean(0), "sd": self.kept.std(0), "ess": self.effective}
        if not self.hints:
            right = self.reference.values
            figures |= {"right_mean": right.mean(0), "right_sd": right.std(0)}
        return {
            name: {key: float(values[at]) for key, values in figures.items()}
            for at, name in enumerate(self.reference.names)
        }

    def section(self) -> dict[str, Any]:
        """The part of the JSON that is about the draws."""
        return {
            "correct": self.correct,
            "verdict": self.verdict,
            "causes": plain(self.causes),
            "advice": self.advice,
            "differences": plain(self.differences),
            "quantities": plain(self._summaries()),
            "draws": [len(chain) for chain in self.chains],
            "burn_in": self.burn_in,
            "columns": self.columns,
            "priors": self.reference.priors.describe(),
            "reference": self.reference.method,
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as `audit --json` prints it.

        Returns
        -------
        dict
        """
        return plain(self.reference.mle.problem.to_dict() | self.section())

    def evidence(self) -> list[str | Grid]:
        """What was read, how it compares, and the verdict."""
        renamed = [f"{name} from {label}" for name, label in self.columns.items() if name != label]
        total, method = sum(map(len, self.chains)), self.reference.method
        against = f"a long run of {TITLES[method]}" if method in TITLES else "the exact posterior"
        line = f"Draws: {total:,} in {counted(len(self.chains), 'chain')}, against {against}."
        header = ["Quantity", "Your mean", "Your sd", "ESS", "Right mean", "Right sd"]
        rows = []
        for name, figures in self._summaries().items():
            mean, sd, effective, *right = figures.values()
            unit = right[-1] if right else sd
            cells = [number(mean, unit), number(sd, min(sd, unit)), decimals(effective, 0)]
            rows.append([name, *cells, *(number(value, unit) for value in right)])
        return [
            f"{line} Read {listing(renamed, 12)}." if renamed else line,
            Grid(header[: len(rows[0])], rows),
            self.headline(),
        ]

    def sections(self) -> list[str | Grid]:
        layout, stated = self.reference.layout, self.reference.priors.stated
        priors = dict.fromkeys(
            f"{layout.unknowns[index].parameter.name}{'^2' if squared else ''} ~ {prior}"
            for index, (prior, squared, _) in sorted(stated.items())
        )
        heading = self.reference.mle.problem.heading()
        remarks = [*map(str, self.causes), *self.advice]
        return [*heading, f"Priors: {listing(priors, 9)}", *self.evidence(), *remarks]
