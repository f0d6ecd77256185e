"""Functions that summarize the fitted rows, such as `mean` and `scale`, and constant vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipbayes import limits
from zipbayes.data.formula.arguments import (
    FittedValues,
    require_number,
    require_numbers,
    to_tuple,
)
from zipbayes.expressions.arithmetic import Numeric, OperandError, apply_chain_rule


@dataclass(frozen=True)
class Scaling:
    center: float
    scale: float

    def apply_to(self, x: Numeric) -> Numeric:
        derivative = apply_chain_rule([x], lambda: [1 / self.scale])
        return Numeric((x.values - self.center) / self.scale, derivative)


def fit_scale(x: FittedValues, /, center: Any = True, scale: Any = True, ddof: Any = 1) -> Scaling:
    if center is True:
        center = x.compute_mean()
    center = require_number("center", center)
    if isinstance(scale, bool):
        scale = x.compute_sd(center, require_number("ddof", ddof)) if scale else 1
    if scale == 0:
        raise OperandError("the scale is 0")
    return Scaling(center, require_number("scale", scale))


def fit_standardize(
    x: FittedValues, /, center: Any = True, rescale: Any = True, ddof: Any = 0
) -> Scaling:
    return fit_scale(x, center, rescale, ddof)


def compute_quantile(
    x: FittedValues, /, probs: Any = (0, 0.25, 0.5, 0.75, 1), *, na_rm: Any = True
) -> tuple[float, ...] | float:
    probabilities = require_numbers("probs", probs)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise OperandError(f"probs must be from 0 to 1, not {probs!r}")
    return concatenate_values(*x.compute_quantiles(probabilities).tolist())


def concatenate_values(*others: Any) -> Any:
    """R's `c`. As in R, a vector of one item is that item."""
    items = tuple(item for value in others for item in to_tuple(value))
    if not all(isinstance(item, int | float | str) for item in items):
        raise OperandError("its items must be numbers or text")
    _check_length(len(items))
    return items[0] if len(items) == 1 else items


def create_sequence(start: Any, /, to: Any, by: Any = None) -> Any:
    start, to = require_number("from", start), require_number("to", to)
    by = np.copysign(1, to - start) if by is None else require_number("by", by)
    if not by or (to - start) / by < 0:
        raise OperandError(f"by = {by:g} does not lead from {start:g} to {to:g}")
    _check_length(length := np.floor((to - start) / by + 1e-10) + 1)  # R's tolerance
    items = (start + np.arange(length) * by).clip(*sorted([start, to]))
    return concatenate_values(*items.tolist())


def _check_length(length: float) -> None:
    if length > limits.PARAMETERS:
        raise OperandError(f"it has {length:,.0f} items; the limit is {limits.PARAMETERS:,}")


# Missing values are always skipped, so na.rm is accepted and not read.
SUMMARIES = {
    "mean": lambda x, /, *, na_rm=True: x.compute_mean(),
    "sd": lambda x, /, *, na_rm=True: x.compute_sd(x.compute_mean()),
    "median": lambda x, /, *, na_rm=True: compute_quantile(x, 0.5),
    "min": lambda x, /, *, na_rm=True: float(x.values.min()),
    "max": lambda x, /, *, na_rm=True: float(x.values.max()),
    "quantile": compute_quantile,
}
SCALINGS = {
    "scale": fit_scale,
    "standardize": fit_standardize,
    "center": lambda x, /: fit_scale(x, scale=False),
}
