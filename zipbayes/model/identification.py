"""Whether bounded counts have enough possible outcomes to identify a model."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.families import Binomial
from zipbayes.model.layout import Layout


def get_max_counts(layout: Layout, rows: Sample) -> Array | None:
    """The largest possible response of each row, (rows,); None if it is unbounded."""
    families = [block.family for block in layout.blocks if block.family.parameters]
    if not families or not all(isinstance(family, Binomial) for family in families):
        return None
    trials = [np.broadcast_to(family.known(rows.extras)[0], len(rows)) for family in families]
    return np.asarray(np.max(trials, axis=0))


def count_excess_parameters(layout: Layout, sample: Sample) -> int:
    """How many more free parameters there are than any amount of such data could identify.

    Counts out of at most m trials show only the first m moments of the success probability
    in a mixture, so each combination of covariates identifies at most m parameters.
    """
    max_counts = get_max_counts(layout, sample)
    if max_counts is None or layout.classes or max_counts.max() >= layout.n_params:
        return 0
    covariates = [np.vstack([d.matrix, d.offset]) for d in sample.designs.values()]
    patterns = np.vstack([np.zeros(len(sample)), *covariates])
    pattern_indices = np.unique(patterns, axis=1, return_inverse=True)[1].ravel()
    moment_counts = np.zeros(pattern_indices.max() + 1)
    np.maximum.at(moment_counts, pattern_indices, max_counts)
    return max(layout.n_params - int(moment_counts.sum()), 0)
