"""Several models of the same data, side by side."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from zipbayes.data.dataset import Dataset
from zipbayes.display import FORMAT, MISSING, Grid, Shown, counted, decimals, plain
from zipbayes.em.result import MLE
from zipbayes.errors import unknown


@dataclass(frozen=True)
class Candidate:
    """One model's line in a ranking. NaN stands for a figure that does not exist."""

    model: str
    k: int
    label: str
    loglik: float = math.nan
    n_params: int | None = None
    aic: float = math.nan
    bic: float = math.nan
    icl: float = math.nan
    looic: float = math.nan  # −2 elpd, on the scale of the others
    looic_difference: float = math.nan  # from the best by LOO
    looic_difference_se: float = math.nan
    findings: tuple[str, ...] = ()
    error: str | None = None
    test: str | None = None  # against the model before: the null distribution, or why there is none
    statistic: float = math.nan
    df: int | None = None
    p_value: float = math.nan


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Shown):
    data: Dataset  # the rows that every model can use
    candidates: list[Candidate]  # in the order asked for
    fits: list[MLE | None]
    left_out: int = 0  # rows that only some of the models can use

    @property
    def criteria(self) -> list[str]:
        """The criteria that were computed."""
        sampled = any(math.isfinite(candidate.looic) for candidate in self.candidates)
        return ["aic", "bic", "icl", "looic"] if sampled else ["aic", "bic", "icl"]

    def best_by(self, criterion: str) -> Candidate:
        """The model with the lowest value of a criterion.

        Parameters
        ----------
        criterion : {"aic", "bic", "icl", "looic"}

        Returns
        -------
        Candidate
            Its line of `table`, as attributes.

        Examples
        --------
        >>> import zipbayes as zb
        >>> models = [zb.named_model("poisson"), zb.ZIP()]
        >>> zb.select(models, [0, 0, 0, 0, 4, 5, 6]).best_by("aic").model
        'zip'
        """
        if criterion not in self.criteria:
            raise unknown("criterion", criterion, self.criteria)
        eligible = [c for c in self.candidates if math.isfinite(getattr(c, criterion))]
        return min(eligible, key=lambda candidate: getattr(candidate, criterion))

    @property
    def best(self) -> Candidate:
        """The model with the lowest BIC."""
        return self.best_by("bic")

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, in the order asked for."""
        return pd.DataFrame(map(vars, self.candidates))

    def to_dict(self) -> dict[str, Any]:
        """What `select --json` prints."""

        def named(candidate: Candidate) -> dict[str, Any]:
            return {"model": candidate.model, "k": candidate.k}

        return {
            "format": FORMAT,
            "data": self.data.to_dict(),
            "left_out": self.left_out,
            "models": plain(self.candidates),
            "best": named(self.best),
            "best_label": self.best.label,
            "best_by": {criterion: named(self.best_by(criterion)) for criterion in self.criteria},
        }

    def sections(self) -> list[str | Grid]:
        sections: list[str | Grid] = [f"Data: {self.data.describe()}"]
        if self.left_out:
            sections.append(
                "All are fitted to the same rows, which leaves out "
                f"{counted(self.left_out, 'row')} that only some of the models could use."
            )
        sections += [
            self._criteria_grid(),
            f"Lower is better, and * marks the lowest. Best by BIC: {self.best.label}.",
        ]
        if any(candidate.test for candidate in self.candidates):
            sections += [
                self._test_grid(),
                "Each model is compared with the one before. A small p-value is evidence against "
                "the one with fewer parameters.",
            ]
        return [
            *sections,
            *(f"{c.label}: {c.error}" for c in self.candidates if c.error),
            *(f"{c.label}: note {', '.join(c.findings)}." for c in self.candidates if c.findings),
        ]

    def _criteria_grid(self) -> Grid:
        header = ["Model", "Parameters", "Log-likelihood", *map(str.upper, self.criteria)]
        rows = []
        for c in self.candidates:
            row = [
                c.label,
                MISSING if c.n_params is None else str(c.n_params),
                decimals(c.loglik, 2),
            ]
            for name in self.criteria:
                row.append(
                    decimals(getattr(c, name), 2) + ("*" if c is self.best_by(name) else " ")
                )
            if "looic" in self.criteria:
                row += [decimals(c.looic_difference, 1), decimals(c.looic_difference_se, 1)]
            rows.append(row)
        return Grid([*header, "Δ LOOIC", "SE of Δ"] if "looic" in self.criteria else header, rows)

    def _test_grid(self) -> Grid:
        rows = [
            [c.label, decimals(c.statistic, 2), _p_value(c.p_value), c.test or MISSING]
            for c in self.candidates
        ]
        return Grid(["Model", "2 log LR", "p-value", "Null distribution"], rows)


def _p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else decimals(p, 4)
