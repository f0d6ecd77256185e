"""Signs of life during long work: a bar on a terminal or in a notebook, or lines in a log."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 2.0  # seconds; quicker work shows nothing
BAR_INTERVAL, LOG_INTERVAL = 0.2, 10.0
WIDTH = 78


@dataclass
class Stage:
    name: str
    total: float | None = None  # of units of work, if that is known
    done: float = 0
    started: float = field(default_factory=time.monotonic)


_open_stages: ContextVar[list[Stage] | None] = ContextVar("open_stages", default=None)


@contextmanager
def stage(name: str, total: float | None = None) -> Iterator[Stage]:
    """Name the work inside, which may add to the stage's `done`. It also serves as a decorator."""
    with _displayed() as stages:
        stages.append(current := Stage(name, total))
        try:
            yield current
        finally:
            stages.pop()


def each(name: str, items: Collection[T]) -> Iterator[T]:
    """The items, as one stage."""
    with stage(name, len(items)) as current:
        for item in items:
            yield item
            current.done += 1


@contextmanager
def _displayed() -> Iterator[list[Stage]]:
    """The open stages. The outermost starts a thread to show them, since a step may be long."""
    if (stages := _open_stages.get()) is not None:
        yield stages
        return
    _open_stages.set(stages := [])
    finished = threading.Event()
    display = threading.Thread(target=_display, args=(stages, finished), daemon=True)
    display.start()
    try:
        yield stages
    finally:
        _open_stages.set(None)
        finished.set()
        display.join()


def _display(stages: list[Stage], finished: threading.Event) -> None:
    if finished.wait(PATIENCE) or (stream := sys.stderr) is None:
        return
    redrawn = stream.isatty() or "ipykernel" in sys.modules
    while not finished.is_set():
        if shown := stages.copy():
            line = _line(shown, redrawn)
            stream.write(f"\r{line:{WIDTH}.{WIDTH}}" if redrawn else f"{line}\n")
            stream.flush()
        finished.wait(BAR_INTERVAL if redrawn else LOG_INTERVAL)
    if redrawn:
        stream.write(f"\r{'':{WIDTH}}\r")
        stream.flush()


def _line(stages: list[Stage], bar: bool) -> str:
    """The innermost stage's name, and the progress of the outermost one that counts its work."""
    from tqdm import tqdm

    counting = next((each for each in stages if each.total), stages[-1])
    name = ": ".join(dict.fromkeys([counting.name, stages[-1].name]))
    form = "{desc} {percentage:.0f}%" if counting.total else "{desc}"
    form += " |{bar:20}| {elapsed}" if bar and counting.total else " ({elapsed})"
    elapsed = time.monotonic() - stages[0].started
    return str(
        tqdm.format_meter(
            counting.done, counting.total, elapsed, prefix=name, bar_format=form, ascii=True
        )
    )
