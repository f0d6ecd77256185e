"""What a posterior says of clusters, whatever their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.arrays import Array, evenly_spaced
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.model.fitted import Fitted
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import batches, evaluate

MOST_ROWS = 5000  # the matrix of their pairs takes 200 MB
AVERAGED_DRAWS = 1000  # a probability is then within about 0.01
STARTING_PARTITIONS = 20  # the search for Binder's partition begins at the best of so many draws'


@dataclass(frozen=True)
class Occupied:
    """The posterior of the number of components that hold at least one observation."""

    mean: float
    probabilities: list[float]  # of 1, 2, … components

    @classmethod
    def of(cls, occupancy: Array) -> "Occupied":
        """From whether each component is occupied, (draws, components)."""
        numbers = occupancy.sum(1)
        shares = np.bincount(numbers, minlength=occupancy.shape[1] + 1)[1:] / len(numbers)
        return cls(float(numbers.mean()), shares.tolist())

    @property
    def sentence(self) -> str:
        likeliest = int(np.argmax(self.probabilities))
        return (
            f"Of the {len(self.probabilities)} components, {self.mean:.2f} hold an observation on "
            f"average; the likeliest number is {likeliest + 1}, with probability "
            f"{self.probabilities[likeliest]:.2f}."
        )


class WithClusters(Fitted):
    """The part of `Posterior` that concerns which observations belong together."""

    def co_clustering(self, data: Any = None) -> pd.DataFrame:
        """The probability that two rows come from the same component, whichever that is.

        Parameters
        ----------
        data : optional
            New rows, at most 5,000; by default, the fitted ones.

        Returns
        -------
        pandas.DataFrame
            With a row and a column for each complete row.

        Examples
        --------
        >>> import zipbayes as zb
        >>> posterior = zb.fit_bayes(zb.ZIP(), [0, 0, 8, 9] * 20, sampler="gibbs")
        >>> posterior.co_clustering([0, 8, 9]).round(1).to_numpy().tolist()
        [[1.0, 0.0, 0.0], [0.0, 1.0, 1.0], [0.0, 1.0, 1.0]]
        """
        rows = self._rows(data)
        matrix = co_clustering(self.problem.layout, self.representatives(), rows.rows)
        return pd.DataFrame(matrix, rows.index[rows.kept], rows.index[rows.kept])

    def partition(self, data: Any = None) -> pd.Series:
        """The clusters that misjudge the fewest pairs of rows, on average (Binder's loss).

        Unlike `classify` it needs no labels, and it may have fewer clusters than components.

        Parameters
        ----------
        data : optional
            New rows, at most 5,000; by default, the fitted ones.

        Returns
        -------
        pandas.Series
            Each row's cluster, numbered from 1 by decreasing size.

        Examples
        --------
        >>> import zipbayes as zb
        >>> posterior = zb.fit_bayes(zb.ZIP(), [0, 0, 8, 9] * 20, sampler="gibbs")
        >>> posterior.partition([0, 8, 9]).tolist()
        [2, 1, 1]
        """
        rows = self._rows(data)
        clusters = binder_partition(self.problem.layout, self.representatives(), rows.rows)
        return rows.align({"cluster": clusters + 1})["cluster"].astype("Int64")


def co_clustering(layout: Layout, draws: Array, rows: Sample) -> Array:
    """The probability that two rows come from one component, (rows, rows)."""
    if len(rows) > MOST_ROWS:
        raise InputError(
            f"{len(rows):,} rows are past the limit of {MOST_ROWS:,} for comparing every pair. "
            "Pass some of the rows, or use classify."
        )
    draws, together = evenly_spaced(draws, AVERAGED_DRAWS), np.zeros((len(rows), len(rows)))
    for batch in batches(draws, layout.n_components * len(rows) // 8):
        # Given a draw the indicators are independent, so they need not be drawn.
        memberships = evaluate(layout, batch, rows)[0].reshape(-1, len(rows))
        together += memberships.T @ memberships
    together /= len(draws)
    np.fill_diagonal(together, 1)
    return together


def binder_partition(layout: Layout, draws: Array, rows: Sample) -> Array:
    """Each row's cluster from 0, largest first, with the fewest pairs expected to be misjudged.

    That is Binder's (1978) loss with equal costs. It is lowered by moving one row at a time, so
    the minimum is a local one.
    """
    affinity = co_clustering(layout, draws, rows) - 0.5  # the gain from joining two rows
    np.fill_diagonal(affinity, 0)
    affinity *= np.outer(rows.frequencies, rows.frequencies)

    def gain(clusters: Array) -> float:
        members = np.eye(layout.n_components)[clusters]
        return float((members * (affinity @ members)).sum())

    candidates = evaluate(layout, evenly_spaced(draws, STARTING_PARTITIONS), rows)[0].argmax(1)
    clusters, moved = max(candidates, key=gain), True
    while moved:
        moved = False
        for row in range(len(rows)):
            # The last place is that of a new cluster, which gains nothing.
            gains = np.bincount(clusters, affinity[row], minlength=clusters.max() + 2)
            if gains.max() > gains[clusters[row]] + 1e-9:
                clusters[row], moved = gains.argmax(), True
    by_size = np.argsort(-np.bincount(clusters, rows.frequencies), kind="stable")
    return np.argsort(by_size)[clusters]
