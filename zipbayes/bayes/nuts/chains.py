"""Running nutpie's NUTS on a compiled log-density."""

import timeit
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes.internals import Function, run_nutpie
from zipbayes.bayes.nuts.geometry import Whitening
from zipbayes.progress import Stage
from zipbayes.threads import one_blas_thread

# nutpie's names for what it records, and ArviZ's.
STATISTICS = {
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
FLAGS = {"diverging": "diverging", "maxdepth_reached": "reached_max_treedepth"}
THREADED_GRADIENT = 15e-6  # seconds; threads queue for Python's lock if a gradient takes less


@dataclass(frozen=True)
class NutsSettings:
    tune: int
    target_accept: float
    thin: int
    max_depth: int = 7  # a round posterior needs 3; deeper trees cost minutes and cure little


def run_chains(
    density: Callable[[], Function],
    whitening: Whitening,
    chains: int,
    draws: int,
    settings: NutsSettings,
    seed: int,
    stage: Stage,
) -> tuple[Array, dict[str, Array], Array]:
    """Draws of z (chains, draws, size), their statistics (chains, draws), and unthinned energies.

    `density` makes a function for each chain, on a thread whose stack is too small for LAPACK.
    The draws do not depend on the number of cores.
    """
    size, threaded = len(whitening.centre), _worth_threads(density(), whitening.centre)
    # BLAS's own threads would compete with the chains'.
    with one_blas_thread() if threaded else nullcontext():
        positions, records = run_nutpie(
            lambda: whitening.pull_back(density()),
            size,
            # Wider than the posterior, so that R-hat can show chains that fail to meet.
            lambda chain_seed: np.random.default_rng(chain_seed).uniform(-2, 2, size),
            [*STATISTICS, *FLAGS],
            {
                "draws": draws * settings.thin,
                "tune": settings.tune,
                "chains": chains,
                "cores": None if threaded else 1,
                "seed": seed,
                "target_accept": settings.target_accept,
                "maxdepth": settings.max_depth,
            },
            stage,
        )

    def by_kept_draw(values: Array) -> Array:
        return values[:, settings.tune :].reshape(chains, draws, settings.thin, *values.shape[2:])

    statistics = {new: by_kept_draw(records[old])[:, :, -1] for old, new in STATISTICS.items()}
    # Thinning must not hide a flag that was raised between two kept draws.
    statistics |= {new: by_kept_draw(records[old]).max(2) for old, new in FLAGS.items()}
    return by_kept_draw(positions)[:, :, -1], statistics, records["energy"][:, settings.tune :]


def _worth_threads(density: Function, point: Array) -> bool:
    return min(timeit.repeat(lambda: density(point), number=1, repeat=5)) > THREADED_GRADIENT
