"""Some of the rows, reweighted to stand for them all."""

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample


def subsample(sample: Sample, rows: int, interest: Array | None = None) -> Sample:
    """About so many rows, reweighted to stand for all. Half are chosen for their `interest`.

    By default that is distance, as in the lightweight coreset of Bachem, Lucic and Krause: a small
    far cluster, or a rare category, keeps enough rows to be seen.
    """
    if len(sample) <= 2 * rows:
        return sample
    if interest is None:
        tables = [sample.matrix, *(design.matrix for design in sample.designs.values())]
        interest = np.sum([distances(table, sample.frequencies) for table in tables], 0)
    return sample.take(*weighted_choice(sample.frequencies, rows, interest))


def weighted_choice(frequencies: Array, rows: int, interest: Array) -> tuple[Array, Array]:
    """The places of about so many rows, and the frequencies with which they stand for all."""
    importance = frequencies * (1 + interest / (interest @ frequencies / frequencies.sum() or 1))
    chance = np.zeros(len(frequencies))
    while chance.sum() < 0.99 * rows:  # rows with huge frequencies are certain; share out the rest
        certain = chance == 1
        chance = np.minimum((rows - certain.sum()) * importance / importance[~certain].sum(), 1)
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(frequencies)) < chance)
    scaled, by_chance = frequencies[chosen] / chance[chosen], chance[chosen] < 1
    if by_chance.any():  # a row that was certain stands for itself alone
        scaled[by_chance] *= frequencies[chance < 1].sum() / scaled[by_chance].sum()
    return chosen, scaled


def distances(matrix: Array, frequencies: Array) -> Array:
    """Each observation's squared distance from the mean, in sds."""
    z = Sample(matrix, frequencies).standardized()
    return np.einsum("ij,ij->j", z, z)
