"""The command's second process, and its settings of its own."""

import gc
import io
import logging
import os
import subprocess
import sys
import warnings
from contextlib import redirect_stdout
from types import ModuleType

import pytest

from zipbayes.cli import main, process, workers

KILLED = """
import os, signal
from zipbayes.cli import workers
workers._cores = lambda: 2
popen = workers.subprocess.Popen
workers.subprocess.Popen = lambda words, **options: popen(words, **options | {"stderr": None})
with workers.shared_map() as mapper:
    list(mapper(abs, [1, 2]))
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize(("cores", "preload"), [(1, []), (2, []), (2, ["no_such_module"])])
def test_results_come_in_order_and_errors_reach_the_caller(cores, preload, monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: cores)
    with workers.shared_map(*preload) as mapper:
        assert list(mapper(int, "123")) == [1, 2, 3]
        assert list(mapper(abs, [-4, 5])) == [4, 5]
        with pytest.raises(ValueError, match="'x'"):
            list(mapper(int, "x1"))


def test_the_worker_starts_before_its_results_are_read(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers.ThreadPoolExecutor, "submit", submit_and_wait)
    with workers.shared_map() as mapper:
        results = mapper(os.mkdir, [tmp_path / "made"])
        assert (tmp_path / "made").is_dir()
        assert list(results) == [None]


def submit_and_wait(*arguments, submit=workers.ThreadPoolExecutor.submit):
    future = submit(*arguments)
    future.result(timeout=60)
    return future


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_command_leaves_no_worker():
    # A worker that lived on would hold standard error open, and this would time out.
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=60)
    assert done.returncode == -9


def test_a_notebook_s_process_is_left_as_it_was(monkeypatch):
    def settings():
        return list(warnings.filters), gc.get_threshold(), logging.root.manager.disable

    monkeypatch.setitem(sys.modules, "IPython", ModuleType("IPython"))
    before = settings()
    with redirect_stdout(io.StringIO()) as cell, pytest.raises(SystemExit, match="0"):
        main(["compare", "--help"])
    assert "Fit by EM" in cell.getvalue()
    assert settings() == before


def test_symbols_that_an_encoding_lacks_are_spelled():
    error = UnicodeEncodeError("cp1252", "a ≤∞", 2, 4, "")
    assert process._spell(error) == ("<=inf", 4)


def test_caches_move_when_there_is_no_home_to_write_to(monkeypatch, tmp_path, capsys):
    nowhere = str(tmp_path / "absent")
    monkeypatch.setattr(os, "environ", {"HOME": nowhere, "USERPROFILE": nowhere})
    process.ensure_caches()
    assert os.access(os.environ["XDG_CACHE_HOME"], os.W_OK)
    assert f"base_compiledir={os.environ['XDG_CACHE_HOME']}" in os.environ["PYTENSOR_FLAGS"]
    assert "XDG_CACHE_HOME" in capsys.readouterr().err
