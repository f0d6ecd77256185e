"""Everything that we use of PyTensor, Numba and nutpie beyond their public interfaces.

If a release drops any of it, `InternalsChanged` is raised, and plain `pm.sample` takes over.
"""

import ctypes
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.progress import Stage

Function = Callable[[Array], tuple[float, Array]]  # a point → the log-density and its gradient

_PYTENSOR_LOCK = threading.RLock()


class InternalsChanged(Exception):
    """A library no longer has something that this file relies on."""


@contextmanager
def _relying_on(library: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, LookupError, TypeError) as error:
        raise InternalsChanged(f"this release of {library} has changed ({error})") from error


@contextmanager
def pytensor_to_ourselves() -> Iterator[None]:
    """For building or calling a PyTensor function, whose settings and storage all threads share."""
    from pytensor import config

    # A user's float32 would round the data. With fastmath, fresh and cached code round
    # differently, and one seed gives two results.
    with (
        _PYTENSOR_LOCK,
        config.change_flags(floatX="float64", numba__fastmath=False),
        np.errstate(all="ignore"),  # PyTensor tries each constant as a float32
        _without_warning("PyTensor could not link to a BLAS"),  # which only its C code would use
    ):
        yield


@contextmanager
def _without_warning(opening: str) -> Iterator[None]:
    """`catch_warnings` would put back the whole list of filters, over other threads' changes."""
    filters: Any = warnings.filters
    ours = ("ignore", re.compile(opening), UserWarning, None, 0)
    filters.insert(0, ours)
    try:
        yield
    finally:
        filters.remove(ours)


def stabilized(outputs: list[Any]) -> list[Any]:
    """The graphs as PyMC rewrites them before it takes a gradient, which avoids overflows."""
    with _relying_on("PyMC"):
        from pymc.pytensorf import rewrite_pregrad

        return list(rewrite_pregrad(outputs))


def numba_function(compiled: Any) -> Any:
    """The Numba function inside a PyTensor one. Unlike its wrapper, it can serve many threads."""
    with _relying_on("PyTensor"):
        function = compiled.vm.jit_fn
        # Chains run side by side only without Python's lock. Numba reads this at the first call.
        function.targetoptions["nogil"] = True
        return function


def run_nutpie(
    make_function: Callable[[], Function],
    size: int,
    initial_point: Callable[[int], Array],
    statistics: list[str],
    settings: Mapping[str, Any],
    stage: Stage,
) -> tuple[Array, dict[str, Array]]:
    """Positions (chains, iterations, size) and `statistics` (chains, iterations), with warm-up.

    `from_pyfunc` takes a density that is already compiled, where `compile_pymc_model` would compile
    for each data set. The raw Arrow trace saves building an ArviZ result that we would discard.
    `stage` counts the iterations.
    """

    def on_sampler_thread() -> Function:
        # Python would build and drop a state for this Rust thread at every gradient, which
        # takes as long as the gradient. One claim that is never released keeps it.
        ctypes.pythonapi.PyGILState_Ensure()
        return make_function()

    def record(z: Array) -> dict[str, Array]:
        stage.done += 1
        return {"z": z}

    with _relying_on("nutpie"):
        import nutpie
        import pyarrow
        from nutpie.compiled_pyfunc import from_pyfunc

        model = from_pyfunc(
            size,
            on_sampler_thread,
            lambda *seeds: record,
            [np.dtype("float64")],
            [(size,)],
            ["z"],
            make_initial_point_fn=initial_point,
        )
        # Not blocking: nutpie would swallow Ctrl-C.
        sampler = nutpie.sample(
            model,
            **settings,
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
        )
        try:
            positions, records = sampler.wait().get_arrow_trace()
        except BaseException:
            sampler.cancel()
            raise
        z = np.array([pyarrow.array(chain.column("z")).flatten().to_numpy() for chain in positions])
        return z.reshape(len(z), -1, size), {
            name: np.array(
                [pyarrow.array(c.column(name)).to_numpy(zero_copy_only=False) for c in records]
            )
            for name in statistics
        }
