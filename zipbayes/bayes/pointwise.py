"""The log-likelihood of each row at each draw."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import batches, evaluate


def pointwise_loglik(layout: Layout, draws: Array, rows: Sample) -> Array:
    """(..., rows), for `draws` of shape (..., unknowns)."""
    flat = draws.reshape(-1, draws.shape[-1])
    cells = layout.n_components * max(len(rows), len(layout) // layout.n_components)
    logs = [evaluate(layout, batch, rows)[1] for batch in batches(flat, cells)]
    return np.concatenate(logs).reshape(*draws.shape[:-1], -1)
