"""Both engines' figures for the same parameters, quantities or effects, side by side."""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from zipbayes.arrays import Array
from zipbayes.bayes.diagnostics.summaries import Summary
from zipbayes.comparison.gaps import Gap
from zipbayes.display import Grid, decimals, interval, number
from zipbayes.em.uncertainty.estimate import Estimate, estimate_table, with_p_values

T = TypeVar("T", Summary, Gap)


@dataclass(frozen=True)
class Paired:
    """It has a row for each of the `gaps`."""

    kind: str  # parameter, quantity or effect
    estimates: Mapping[str, Estimate]
    summaries: Mapping[str, Summary]
    gaps: Mapping[str, Gap]
    level: float

    @property
    def table(self) -> pd.DataFrame:
        mle = estimate_table(self.kind, {name: self.estimates[name] for name in self.gaps})
        mle = mle.drop(columns="interval").rename(
            columns={"estimate": "mle", "lower": "mle_lower", "upper": "mle_upper"}
        )
        rows = [vars(self.summaries[name]) | vars(gap) for name, gap in self.gaps.items()]
        columns = [each.name for each in (*fields(Summary), *fields(Gap))]
        return mle.join(pd.DataFrame(rows, mle.index, columns))

    def title(self, name: str) -> str:
        """For where the kinds stand together."""
        return f"effect of {name}" if self.kind == "effect" else name

    def intervals(self, name: str) -> Array:
        """(2, 3): the MLE and the posterior mean, each as its lower end, value and upper end."""
        mle, post = self.estimates[name], self.summaries[name]
        return np.array([[mle.lower, mle.estimate, mle.upper], [post.lower, post.mean, post.upper]])

    def grid(self, *, p_values: bool = True) -> Grid:
        level, rows = f"{100 * self.level:g}% interval", []
        for name, gap in self.gaps.items():
            mle, post = self.estimates[name], self.summaries[name]
            scale = min((spread for spread in (mle.se, post.sd) if spread > 0), default=post.sd)
            rows.append(
                [
                    name,
                    number(mle.estimate, scale),
                    number(mle.se, scale),
                    interval(mle.lower, mle.upper, scale),
                    number(post.mean, scale),
                    number(post.sd, scale),
                    interval(post.lower, post.upper, scale),
                    decimals(gap.shift, 2),
                ]
            )
        header = [self.kind.capitalize(), "MLE", "SE", level, "Post. mean", "SD", level, "Shift"]
        grid = Grid(header, rows)
        return with_p_values(grid, self.estimates, 4) if p_values else grid

    def gap_rows(self) -> list[list[str]]:
        """What each shift is made of, and how far its figures can be trusted."""
        return [
            [
                self.title(name),
                *(
                    decimals(value, 2)
                    for value in (gap.prior_pull, gap.skew, gap.mc_error, gap.prior_sensitivity)
                ),
                *self.summaries[name].diagnostic_cells(),
            ]
            for name, gap in self.gaps.items()
            if not math.isnan(self.summaries[name].mean)
        ]


def blanked(figures: Mapping[str, T], kept: Container[str]) -> dict[str, T]:
    """With NaN for every figure of a name that is not `kept`."""
    return {
        name: each if name in kept else replace(each, **dict.fromkeys(vars(each), math.nan))
        for name, each in figures.items()
    }
