"""Settings of the whole process, which only a command may change."""

import atexit
import codecs
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from zipbayes.display import spelled_out


@contextmanager
def command_settings() -> Iterator[None]:
    """Under `%run` the process is the notebook's, and is left as it was."""
    if "IPython" not in sys.modules:
        _take_over()
    # What the libraries warn of is either irrelevant here or reported as a finding.
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)


def _take_over() -> None:
    # The libraries make a million lasting objects; searching them for cycles takes over a second.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    codecs.register_error("spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")


def _spell(error: UnicodeError) -> tuple[str, int]:
    """ASCII for the characters that a console's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    return spelled_out(error.object[error.start : error.end]), error.end


def ensure_caches() -> None:
    """PyTensor and ArviZ cannot be imported without a cache, which they keep in the home folder."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises if there is none)
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if home.is_dir() and os.access(home, os.W_OK):
        return
    folder = TemporaryDirectory(prefix="zipbayes-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    cache = os.environ.setdefault("XDG_CACHE_HOME", folder.name)
    if "compiledir" not in flags:
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={Path(cache, 'pytensor')},{flags}"
    if cache == folder.name:
        click.echo(
            "The home folder is read-only, so the model is compiled anew on every run. To keep "
            "it, set XDG_CACHE_HOME to a folder that you can write to.",
            err=True,
        )
