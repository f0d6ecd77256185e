"""A figure from a maximum-likelihood fit, with its uncertainty."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import pandas as pd
from scipy.special import ndtr

from zipbayes.display import MISSING, Grid, interval, listing, number

SMALLEST_P = 1e-4  # the normal approximation says nothing reliable about smaller ones


@dataclass(frozen=True)
class Estimate:
    """NaN stands for a figure that does not exist."""

    estimate: float
    se: float
    lower: float
    upper: float
    interval: str  # wald, profile, bootstrap or fixed; for a quantity, delta or simulated
    p_value: float = math.nan  # of a coefficient or an effect

    def tested(self) -> "Estimate":
        """With the two-sided p-value of Wald's test against 0."""
        z = self.estimate / self.se if self.se > 0 else math.nan
        return replace(self, p_value=float(2 * ndtr(-abs(z))))

    @property
    def p_text(self) -> str:
        if math.isnan(self.p_value):
            return MISSING
        return f"<{SMALLEST_P:.4f}" if self.p_value < SMALLEST_P else f"{self.p_value:#.2g}"


def compute_alpha(level: float) -> float:
    """The significance level, 1 − `level`, without the subtraction's rounding error."""
    return round(1 - level, 15)


def estimate_table(kind: str, estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """It has a column of p-values if there are any."""
    rows = [vars(each) for each in estimates.values()]
    columns = [each.name for each in fields(Estimate)]
    table = pd.DataFrame(rows, pd.Index(list(estimates), name=kind), columns)
    return table.drop(columns="p_value") if table["p_value"].isna().all() else table


def effect_note(
    response: str, definitions: Mapping[str, str], effects: Mapping[str, Estimate]
) -> str:
    """What a table of effects shows."""
    kinds: dict[str, list[str]] = {}
    for name, definition in definitions.items():
        kinds.setdefault(definition, []).append(name)
    each = "; ".join(f"{listing(names, 4)}: {definition}" for definition, names in kinds.items())
    note = f"Effects are on the mean of {response}, averaged over the rows ({each})."
    if absent := [name for name, effect in effects.items() if math.isnan(effect.estimate)]:
        note += f" The data cannot estimate that of {listing(absent)}."
    return note


def estimate_grid(kind: str, estimates: Mapping[str, Estimate], level: float) -> Grid:
    """It has a column of p-values if there are any."""
    header = [kind, "MLE", "SE", f"{100 * level:g}% interval", "Method"]
    rows = [
        [
            name,
            number(each.estimate, each.se / 100),
            number(each.se, each.se),
            interval(each.lower, each.upper, each.se),
            each.interval,
        ]
        for name, each in estimates.items()
    ]
    return with_p_values(Grid(header, rows), estimates, 4)


def with_p_values(grid: Grid, estimates: Mapping[str, Estimate], column: int) -> Grid:
    """A grid whose rows are named as the estimates are, with any p-values put in as a column."""
    if all(math.isnan(each.p_value) for each in estimates.values()):
        return grid
    rows = [[*row[:column], estimates[row[0]].p_text, *row[column:]] for row in grid.rows]
    return Grid([*grid.header[:column], "p", *grid.header[column:]], rows)
