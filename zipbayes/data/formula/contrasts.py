"""Contrast matrices, which code a factor of k levels in k − 1 columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.formula.arguments import FittedValues, require_flag, require_numbers
from zipbayes.data.formula.covariates import Categories
from zipbayes.data.formula.splines import fit_poly
from zipbayes.errors import unknown
from zipbayes.expressions.arithmetic import OperandError


@dataclass(frozen=True)
class Contrasts:
    kind: str = "treatment"
    base: Any = None  # the baseline's level
    is_reversed: bool = False  # each level is compared with later ones, not with earlier ones
    is_scaled: bool = False
    scores: tuple[float, ...] = ()

    def get_baseline_index(self, categories: Categories) -> int:
        if self.base is None:
            return len(categories.levels) - 1 if self.kind == "SAS" else 0
        if (index := categories.code_of(self.base)) < 0:
            raise unknown("baseline level", str(self.base), categories.names)
        return index

    def create_matrix(
        self, categories: Categories, labels: Sequence[str]
    ) -> tuple[Array, list[str]]:
        """Return the matrix (k − 1, k), and the subscript of each of its rows."""
        count = len(labels)
        row, level = np.ogrid[1:count, :count]
        subscripts = labels[:-1] if self.is_reversed or self.kind == "sum" else labels[1:]
        if self.kind == "poly":
            return self._create_polynomials(count)
        if self.kind == "sum":
            matrix = 1.0 * (level == row - 1) - (level == count - 1)
        elif self.kind == "diff":
            matrix = (row / count - (level < row)) * (-1 if self.is_reversed else 1)
        elif self.kind == "helmert":
            matrix = (row * (level == row) - (level < row)) / (row + 1 if self.is_scaled else 1)
            matrix = matrix[::-1, ::-1] if self.is_reversed else matrix
        else:
            others = np.delete(np.arange(count), self.get_baseline_index(categories)).tolist()
            return np.eye(count)[others], [f"T.{labels[index]}" for index in others]
        return matrix, [f"{self.kind[0].upper()}.{label}" for label in subscripts]

    def _create_polynomials(self, count: int) -> tuple[Array, list[str]]:
        scores = np.array(self.scores or range(count), float)
        if len(scores) != count or count < 2:
            raise OperandError(f"contr.poly needs two levels, and a score for each of the {count}")
        matrix = fit_poly(FittedValues(scores, np.ones(count)), count - 1).compute_columns(
            scores, 0
        )
        return matrix, [".L", ".Q", ".C", *(f"^{power}" for power in range(4, count))][: count - 1]


CONTRASTS: dict[str, Any] = {
    "contr.treatment": lambda base=None: Contrasts("treatment", base),
    "contr.SAS": lambda base=None: Contrasts("SAS", base),
    "contr.sum": lambda: Contrasts("sum"),
    "contr.helmert": lambda reverse=True, scale=False: Contrasts(
        "helmert", None, not require_flag("reverse", reverse), require_flag("scale", scale)
    ),
    "contr.diff": lambda backward=True: Contrasts(
        "diff", None, not require_flag("backward", backward)
    ),
    "contr.poly": lambda scores=(): Contrasts("poly", scores=(*require_numbers("scores", scores),)),
}
