"""Draws that are held as arrays, laid out as a table with a column for each entry."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.errors import InputError

_AXES = ("chain", "draw")


def arviz_table(result: Any) -> pd.DataFrame:
    """From an InferenceData, a DataTree, or their `posterior` group alone."""
    posterior = getattr(result, "posterior", result)
    if not set(_AXES) <= set(getattr(posterior, "sizes", ())):
        raise InputError("There is no posterior group with chains and draws. Save the whole trace.")
    chains, draws = (posterior.sizes[axis] for axis in _AXES)
    columns = {"chain": np.repeat(np.arange(chains), draws)}
    for name, variable in posterior.data_vars.items():
        others = [axis for axis in variable.dims if axis not in _AXES]
        # What has an entry for each observation, as the indicators do, need not be loaded.
        entries = math.prod(variable.sizes[axis] for axis in others)
        if set(_AXES) <= set(variable.dims) and entries <= limits.PARAMETERS:
            values = variable.transpose(*_AXES, ...).to_numpy().reshape(chains * draws, -1)
            columns |= _entries(name, values, [variable[axis].to_numpy() for axis in others])
    return pd.DataFrame(columns)


def mapping_table(named: Mapping[str, Any]) -> pd.DataFrame:
    """Each array is (draws, ...), or each is (chains, draws, ...), with more draws than chains."""
    misshapen = InputError(
        "The draws must be arrays of numbers that all have the shape (draws, ...), or all "
        "(chains, draws, ...)."
    )
    try:
        arrays = {str(name): np.asarray(values, float) for name, values in named.items()}
    except (TypeError, ValueError):
        raise misshapen from None
    leading = {array.shape[:2] for array in arrays.values()}
    shape: tuple[int, ...] = min(leading, default=(), key=len)
    chained = len(leading) == 1 and len(shape) == 2 and shape[0] < shape[1]
    shape = shape if chained else shape[:1]
    if not shape or 0 in shape or any(a.shape[: len(shape)] != shape for a in arrays.values()):
        raise misshapen
    columns = {"chain": np.repeat(np.arange(shape[0]), shape[1])} if chained else {}
    for name, array in arrays.items():
        labels = [np.arange(size) for size in array.shape[len(shape) :]]
        columns |= _entries(name, array.reshape(math.prod(shape), -1), labels)
    return pd.DataFrame(columns)


def _entries(name: str, values: Array, labels: Sequence[Array]) -> dict[str, Array]:
    inner = [",".join(map(str, entry)) for entry in product(*labels)]
    return dict(zip([f"{name}[{text}]" if text else name for text in inner], values.T, strict=True))
