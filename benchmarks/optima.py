"""How often the default search finds the optimum of a random Gaussian mixture.

    python benchmarks/optima.py [--count 500] [--seed 0] [--kind KIND] [--no-peer]

A fit succeeds if it ends within 5 of the log-likelihood that scikit-learn's EM reaches from the
true parameters. The peer is scikit-learn with ten starts.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import zipbayes as zb

Array = NDArray[np.float64]
MARGIN = 5  # in log-likelihood
LEAST_WEIGHT = 0.002


@dataclass
class Truth:
    n: int
    weights: Array
    means: Array  # (components, columns)
    factors: Array  # (components, columns, columns): each covariance is factor @ factor.T

    def draw(self, rng: Generator) -> Array:
        labels = rng.permutation(np.repeat(np.arange(len(self.weights)), self.sizes))
        noise = rng.normal(size=(len(labels), self.means.shape[1]))
        return self.means[labels] + np.einsum("nij,nj->ni", self.factors[labels], noise)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """Each component gets enough rows to have a covariance of its own."""
        least = max(12, 3 * (self.means.shape[1] + 1))
        return np.maximum(np.round(self.n * self.weights).astype(int), least)


def log_uniform(rng: Generator, low: float, high: float, size: int | None = None) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def random_weights(rng: Generator, k: int, evenness: float) -> Array:
    return LEAST_WEIGHT + (1 - k * LEAST_WEIGHT) * rng.dirichlet(np.full(k, evenness))


def shapes(rng: Generator, k: int, d: int) -> Array:
    """Randomly turned ellipsoids, whose axes differ up to fourfold."""
    return np.linalg.qr(rng.normal(size=(k, d, d)))[0] * rng.uniform(0.35, 1.4, (k, 1, d))


def one_column(rng: Generator) -> Truth:
    k = rng.integers(2, 9)
    sds = log_uniform(rng, 0.02, 2, k)[:, None, None]
    n = int(log_uniform(rng, 300, 6000))
    return Truth(n, random_weights(rng, k, 1), rng.normal(0, k, (k, 1)), sds)


def with_small_cluster(rng: Generator, n: int, d: int) -> Truth:
    """One to three wide clusters, and a small, narrow one inside the first."""
    k, small = rng.integers(1, 4), log_uniform(rng, LEAST_WEIGHT, 0.01)
    means, factors = rng.normal(0, 4, (k, d)), shapes(rng, k + 1, d)
    inside = means[0] + factors[0] @ rng.normal(size=d)
    factors[-1] *= log_uniform(rng, 0.01, 0.1)
    weights = np.append((1 - small) * random_weights(rng, k, 4), small)
    return Truth(n, weights, np.vstack([means, inside]), factors)


def narrow_component(rng: Generator) -> Truth:
    return with_small_cluster(rng, int(log_uniform(rng, 8000, 40_000)), 1)


def small_cluster(rng: Generator) -> Truth:
    return with_small_cluster(rng, int(log_uniform(rng, 5000, 20_000)), rng.integers(2, 7))


def many_clusters(rng: Generator) -> Truth:
    k, d = rng.integers(8, 21), rng.integers(2, 4)
    means = rng.normal(0, 3 * k ** (1 / d), (k, d))
    return Truth(rng.integers(1500, 5000), random_weights(rng, k, 2), means, shapes(rng, k, d))


def unequal_spreads(rng: Generator) -> Truth:
    k, d = rng.integers(3, 9), rng.integers(2, 7)
    factors = shapes(rng, k, d) * log_uniform(rng, 0.02, 2, k)[:, None, None]
    n = int(log_uniform(rng, 1000, 6000))
    return Truth(n, random_weights(rng, k, 0.7), rng.normal(0, 2, (k, d)), factors)


def many_columns(rng: Generator) -> Truth:
    k, d = rng.integers(2, 6), rng.integers(8, 21)
    factors = shapes(rng, k, d) * log_uniform(rng, 0.3, 2, k)[:, None, None]
    means = rng.normal(0, 4 / np.sqrt(d), (k, d))
    return Truth(rng.integers(600, 2500), random_weights(rng, k, 1), means, factors)


def thin_parallel(rng: Generator) -> Truth:
    k, d = rng.integers(2, 4), rng.integers(4, 21)
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    factor = turn * np.r_[0.5, rng.uniform(5, 15, d - 1)]
    means = np.outer(4 * np.arange(k), turn[:, 0])
    n = k * rng.integers(200, 500)
    return Truth(n, random_weights(rng, k, 8), means, np.array([factor] * k))


KINDS: dict[str, Callable[[Generator], Truth]] = {
    kind.__name__: kind
    for kind in (
        one_column,
        narrow_component,
        small_cluster,
        many_clusters,
        unequal_spreads,
        many_columns,
        thin_parallel,
    )
}


def from_truth(truth: Truth, x: Array) -> float:
    model = GaussianMixture(
        len(truth.weights),
        reg_covar=1e-12,
        tol=0.02 / len(x),
        init_params="random_from_data",
        weights_init=truth.sizes / len(x),
        means_init=truth.means,
        precisions_init=np.linalg.inv(truth.factors @ truth.factors.mT),
    )
    return float(model.fit(x).score(x)) * len(x)


def ours(x: Array, k: int) -> float:
    try:
        return zb.fit_em(zb.GaussianMixture(k), x).loglik
    except zb.InputError:
        return -np.inf


def scikit_learn(x: Array, k: int) -> float:
    """Ten starts at the default tolerance, and then the best is run on until it settles."""
    model = GaussianMixture(k, n_init=10, random_state=0).fit(x)
    model.set_params(warm_start=True, tol=0.02 / len(x))
    return float(model.fit(x).score(x)) * len(x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    kinds = options.kind or list(KINDS)
    fitters = [ours] if options.no_peer else [ours, scikit_learn]
    results = defaultdict(list)
    for case in range(options.count):
        kind, rng = kinds[case % len(kinds)], np.random.default_rng([options.seed, case])
        truth = KINDS[kind](rng)
        x, k = truth.draw(rng), len(truth.weights)
        target = from_truth(truth, x)
        for fit in fitters:
            started = time.process_time()
            gap = target - fit(x, k)
            for group in (kind, "all"):
                results[group, fit].append((gap < MARGIN, time.process_time() - started))
            if fit is ours and gap >= MARGIN:
                print(f"Case {case}, {kind}, {x.shape}, k = {k}: short by {gap:.1f}", flush=True)
    for group in [*kinds, "all"]:
        cells = []
        for fit in fitters:
            found, seconds = np.sum(results[group, fit], 0)
            count = len(results[group, fit])
            cells.append(f"{fit.__name__} {found:3.0f} of {count:3} in {seconds:5.1f} CPU s")
        print(f"{group:17}", *cells, sep="   ")


if __name__ == "__main__":
    main()
