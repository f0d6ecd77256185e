"""Process-wide state that concurrent fits share: BLAS's thread count, and the warning filters."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

# For a library call that uses `warnings.catch_warnings`. Two at once can leave every warning off.
WARNING_FILTERS_LOCK = threading.Lock()
_LOCK, _LIMIT = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For products too small to share out. It is restored when the last caller leaves."""
    global _users
    with _LOCK:
        if not _users:
            _LIMIT.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()


@cache
def _controller() -> Any:
    """Finding the libraries takes as long as a small fit. NumPy's and SciPy's are loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
