"""Simulated data that several test files use."""

import numpy as np


def normals(*parts, seed=0):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.normal(mean, sd, n) for n, mean, sd in parts])
