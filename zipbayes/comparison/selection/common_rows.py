"""Reading one table for several models, which can be compared only on the same rows."""

from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.dataset import Dataset
from zipbayes.data.frames import as_frame
from zipbayes.errors import InputError
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import read


def read_common_rows(
    models: list[Mixture], data: Any, freq: Any
) -> tuple[list[Dataset | InputError], int]:
    """Each model's data, or why it has none, and how many rows only some of them could use."""
    if not all(isinstance(model, Mixture) for model in models):
        raise InputError("select takes a list of models, such as [ZIP(), ZINB()].")
    datasets = _read_each(models, data, freq)
    kept = [dataset.kept for dataset in datasets if isinstance(dataset, Dataset)]
    if not kept:
        raise next(error for error in datasets if isinstance(error, InputError))
    common = np.logical_and.reduce(kept)
    left_out = int(np.count_nonzero(np.logical_or.reduce(kept) & ~common))
    if not common.any():
        raise InputError("No row is complete for every formula. Leave out the sparsest column.")
    if left_out:
        usable = [at for at, dataset in enumerate(datasets) if isinstance(dataset, Dataset)]
        again = _read_each([models[at] for at in usable], data, freq, ~common)
        for at, dataset in zip(usable, again, strict=True):
            datasets[at] = dataset
    return datasets, left_out


def _read_each(
    models: list[Mixture], data: Any, freq: Any, excluded: Array | None = None
) -> list[Dataset | InputError]:
    datasets: list[Dataset | InputError] = []
    for at, model in enumerate(models):
        try:
            alike = at > 0 and _read_alike(models[at - 1], model)
            datasets.append(
                datasets[-1]
                if alike
                else read(model, _own(model, models, data), freq, excluded=excluded)
            )
        except InputError as error:
            datasets.append(error)
    return datasets


def _own(model: Mixture, models: list[Mixture], data: Any) -> Any:
    """Without a formula every column is modelled, so another model's trials must go."""
    others = {name for other in models for name in other.extra_columns.values()}
    others -= set(model.extra_columns.values())
    if model.formula or not others:
        return data
    return as_frame(data).drop(columns=list(others), errors="ignore")


def _read_alike(a: Mixture, b: Mixture) -> bool:
    """Such models can share their data, and so tally them once."""
    return not (a.formula or b.formula) and a.extra_columns == b.extra_columns
