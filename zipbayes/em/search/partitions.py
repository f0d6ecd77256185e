"""Rough divisions of the rows into k groups. Each kind suits another shape of cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
from scipy.special import chndtr

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.search.scan import poisson_ratio
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.starts import principal_components, ranks


@dataclass(frozen=True, eq=False)
class Partitions:
    """An endless supply of labels, (rows,) from 0 to k − 1, with the likeliest kinds first."""

    sample: Sample
    k: int
    rng: np.random.Generator
    terms: Array | None = None  # of a regression, whose residuals are then the sample's values

    def __iter__(self) -> Iterator[Array]:
        principal, whitened = self._coordinates
        yield self._slices(principal[0])
        yield self._slices(np.square(principal).sum(0))  # shells, for clusters with one mean
        if len(principal) > 1:  # thin clusters differ along none of the principal axes
            yield from map(self._cuts, _least_normal(whitened, self._shares, self.rng))
        kinds = [(principal, 1), (whitened, 0), (principal, 0), (whitened, 1), (principal, 2)]
        for coordinates, power in cycle(kinds):
            yield self._nearest_centre(coordinates, power)
            if self.terms is not None:
                yield self._nearest_line(self.terms, principal[0])
                yield self._nearest_line(self.terms, principal[0])

    def ball(self) -> Array:
        """Which rows lie near a random one: from a handful of them to a third."""
        whitened = self._coordinates[1]
        centre = whitened[:, self._pick(self._shares ** self.rng.integers(2)), None]
        order = np.argsort(np.square(whitened - centre).sum(0))
        least = 2 * len(whitened) + 3
        size = least * max(len(order) / 3 / least, 1) ** self.rng.random()
        return np.isin(np.arange(len(order)), order[: int(size)])

    def crowded_balls(self, count: int) -> list[Array]:
        """The balls of nearest neighbours that hold most beyond what one Gaussian puts in them."""
        whitened = self._coordinates[1]
        d, n = whitened.shape
        sizes = np.array([d + 5, 3 * d + 10])  # just enough rows for a covariance, and plenty
        if d == 1 or n <= sizes[-1] or n < 8 * d:  # a ball would be most of the rows
            return []
        centres = whitened[:, self.rng.permutation(n)[: SETTINGS.neighbour_cells // n]]
        radii = np.square(centres).sum(0)[:, None]
        distances = radii + np.square(whitened).sum(0) - 2 * centres.T @ whitened
        nearest = np.argpartition(distances, sizes, 1)[:, : sizes[-1] + 1]
        seen = self._shares[nearest].cumsum(1)[:, sizes]
        due = chndtr(np.take_along_axis(distances, nearest[:, sizes], 1), d, radii)
        scores = poisson_ratio(seen, due)
        balls, taken = list[Array](), np.zeros(n, bool)
        for centre in np.argsort(-scores.max(1))[: 8 * count]:
            rows = nearest[centre, : sizes[scores[centre].argmax()] + 1]
            if taken[rows].mean() < 0.5 and len(balls) < count:
                balls.append(np.isin(np.arange(n), rows))
                taken[rows] = True
        return balls

    @cached_property
    def _shares(self) -> Array:
        return self.sample.frequencies / self.sample.total

    @cached_property
    def _coordinates(self) -> tuple[Array, Array]:
        """The principal components, and the same with equal spreads; or one column's ranks."""
        principal = principal_components(self.sample)
        if len(principal) == 1:
            return principal, ranks(principal[0], self.sample)[None]
        variances = np.square(principal) @ self._shares
        return principal, principal / np.sqrt(np.maximum(variances, 1e-12))[:, None]

    def _pick(self, chances: Array, size: int | None = None) -> Array:
        cumulative = np.cumsum(chances + 1e-300)
        return np.searchsorted(cumulative, self.rng.random(size) * cumulative[-1])

    def _slices(self, key: Array) -> Array:
        return (ranks(key, self.sample) * self.k).astype(int)

    def _cuts(self, key: Array) -> Array:
        """Slices whose ends have moved into the gaps, by k-means on one coordinate."""
        labels = self._slices(key)
        for _ in range(10):
            sizes = np.bincount(labels, self._shares, self.k) + 1e-300
            centres = np.sort(np.bincount(labels, self._shares * key, self.k) / sizes)
            labels = np.searchsorted((centres[1:] + centres[:-1]) / 2, key)
        return labels

    def _nearest_centre(self, coordinates: Array, power: float) -> Array:
        """Random centres, which favour far rows more as `power` grows; 1 is k-means++."""
        distances, nearest = [], np.ones(len(self.sample))
        for _ in range(self.k):
            centre = self._pick(self._shares * (nearest > 0) * nearest**power)
            distances.append(np.square(coordinates - coordinates[:, centre, None]).sum(0))
            nearest = np.minimum(nearest, distances[-1]) if len(distances) > 1 else distances[0]
        return np.argmin(distances, 0)

    def _nearest_line(self, terms: Array, residuals: Array) -> Array:
        """Lines through a few random rows each, which may cross."""
        chosen = self._pick(self._shares, self.k * (len(terms) + 1)).reshape(self.k, -1)
        slopes = np.linalg.pinv(terms.T[chosen]) @ residuals[chosen, None]
        return np.abs(residuals - slopes[..., 0] @ terms).argmin(0)


def _least_normal(whitened: Array, shares: Array, rng: np.random.Generator) -> Array:
    """The rows' positions along the directions of least kurtosis and of most skewness.

    Clusters of like sizes lower the kurtosis, and unlike ones skew (Peña and Prieto).
    """
    d, weighted = len(whitened), (whitened * shares).T
    fourth_moments = (whitened * np.square(whitened).sum(0)) @ weighted
    axes = np.vstack([np.linalg.eigh(fourth_moments)[1].T, rng.normal(size=(d, d))])
    flat, skewed = _unit(axes), _unit(axes[:d])
    for _ in range(SETTINGS.pursuit_steps):
        along = flat @ whitened
        flat = _unit(4 * flat - (along * along * along) @ weighted)
        skewed = _unit(np.square(skewed @ whitened) @ weighted + 0.1 * skewed)
    flat, skewed = flat @ whitened, skewed @ whitened
    kurtosis, skewness = np.square(flat * flat) @ shares, (skewed * skewed * skewed) @ shares
    return np.array([flat[kurtosis.argmin()], skewed[skewness.argmax()]])


def _unit(directions: Array) -> Array:
    return directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300)
