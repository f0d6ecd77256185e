"""A second process that loads Matplotlib while the command samples, and then shares the figures.

It is a new program, not a fork, which could inherit a lock that one of the sampler's threads held.
It ends when its input closes, so it cannot outlive the command, even one that is killed.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import IO, Any


@contextmanager
def shared_map(*preload: str) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` for pure, picklable work. The worker first imports the modules in `preload`."""
    if _cores() < 2:
        yield map
        return
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, *preload],  # -P keeps this folder off the import path
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    queue = ThreadPoolExecutor(1)  # of requests, which the process answers one at a time
    try:
        yield partial(_share, process, queue)
    finally:
        process.kill()
        queue.shutdown(cancel_futures=True)
        process.communicate()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _share(
    process: Any, queue: ThreadPoolExecutor, function: Callable[[Any], Any], items: Sequence[Any]
) -> Iterator[Any]:
    """The worker starts at once on the first item. Reading the results starts us on the last.

    Whatever the worker does not deliver is done here, so its failure only costs time.
    """

    def ask(request: Any) -> Any:
        _send(process.stdin, request)
        return pickle.load(process.stdout)

    def collect() -> Iterator[Any]:
        ours = {i: function(items[i]) for i in reversed(range(len(items))) if theirs[i].cancel()}
        for i, answer in enumerate(theirs):
            if i in ours:
                yield ours[i]
            else:
                yield function(items[i]) if answer.exception() else answer.result()

    queue.submit(ask, pickle.dumps((function, items)))
    theirs = [queue.submit(ask, i) for i in range(len(items))]
    return collect()


def _send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream)
    stream.flush()


def _serve(preload: Sequence[str]) -> None:
    """A request is either a new job, pickled, or the number of one of the job's items."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # so that nothing printed can pass for an answer
    gc.disable()  # the imports make lasting objects, and searching them for cycles is slow
    for module in preload:
        import_module(module)
    gc.freeze()
    gc.enable()
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = pickle.load(requests)
            if isinstance(request, bytes):
                function, items = pickle.loads(request)
                _send(answers, None)
            else:
                _send(answers, function(items[request]))


if __name__ == "__main__":
    _serve(sys.argv[1:])
