"""The simulated data that both sides of each benchmark get."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SLOPES = [0.3, -0.2, 0.1, 0, 0.15]


def counts(n: int) -> NDArray[np.int64]:
    rng = np.random.default_rng(11)
    return rng.poisson(3.0, n) * (rng.random(n) >= 0.35)


def overlapping(n: int) -> NDArray[np.float64]:
    """0.4 N(0, 1) + 0.6 N(3, 1.2²)"""
    rng = np.random.default_rng(12)
    return np.where(rng.random(n) < 0.4, rng.normal(0, 1, n), rng.normal(3, 1.2, n))


def clusters(n: int, spread: float = 2) -> NDArray[np.float64]:
    """Four correlated clusters in six columns, whose centres have the sd `spread`."""
    rng = np.random.default_rng(13)
    centres, shapes = rng.normal(0, spread, (4, 6)), np.eye(6) + rng.normal(0, 0.3, (4, 6, 6))
    labels = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    return centres[labels] + np.einsum("nij,nj->ni", shapes[labels], rng.normal(size=(n, 6)))


def regression(n: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Counts and five covariates, which with an intercept make six terms a part."""
    rng = np.random.default_rng(14)
    x = rng.normal(size=(n, 5))
    structural = rng.logistic(size=n) < -0.7 + x @ [0.5, 0, -0.4, 0.2, 0.3]
    return rng.poisson(np.exp(0.9 + x @ SLOPES)) * ~structural, x


def overdispersed(n: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Negative binomial counts with no excess zeros, so a zero part lies on its boundary."""
    rng = np.random.default_rng(16)
    x = rng.normal(size=(n, 5))
    return rng.negative_binomial(2, 2 / (2 + np.exp(0.5 + x @ SLOPES))), x


def plain_counts(n: int, columns: int = 5) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Poisson counts with no excess zeros."""
    rng = np.random.default_rng(17)
    x = rng.normal(size=(n, columns))
    return rng.poisson(np.exp(0.5 + x @ SLOPES[:columns])), x


def crossing_lines(n: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    rng = np.random.default_rng(18)
    x = rng.normal(size=(n, 1))
    first = rng.random(n) < 0.4
    return np.where(first, 1 + 2 * x[:, 0], -x[:, 0]) + rng.normal(0, 0.5 + 0.3 * first), x


def round_clusters(n: int, k: int, columns: int, spread: float) -> NDArray[np.float64]:
    """Equal clusters of unit variance, whose centres have the sd `spread`."""
    rng = np.random.default_rng(19)
    centres = rng.normal(0, spread, (k, columns))
    return centres[rng.integers(k, size=n)] + rng.normal(size=(n, columns))


def table(y: NDArray[np.generic], x: NDArray[np.float64]) -> pd.DataFrame:
    return pd.DataFrame(x, columns=list("abcde"[: x.shape[1]])).assign(y=y)
