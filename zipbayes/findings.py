"""Something about a fit that bears on its answer."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    "boundary",
    "prior-driven",
    "skewed",
    "weakly-identified",
    "label-switching",
    "multimodal",
    "degenerate",
    "outlier",
    "poor-fit",
    "not-converged",
    "missing-values",
    "intervals-differ",
    "similar-categories",
    "suspect-offset",
    "suspect-grouping",
    "empty-cell",
    "aliased-term",
    "clustered",
    "few-clusters",
]


@dataclass(frozen=True)
class Finding:
    code: Code
    message: str

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"
