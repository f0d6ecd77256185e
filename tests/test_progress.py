import io
import sys
import threading

import pytest

from zipbayes import progress


class Stream(io.StringIO):
    """Lets a test wait for the display's thread, rather than for a time."""

    def __init__(self, terminal):
        super().__init__()
        self.isatty, self.halfway = lambda: terminal, threading.Event()

    def flush(self):
        if "Models: Searching 50%" in self.getvalue():
            self.halfway.set()


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_its_stage_and_its_progress(terminal, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(terminal))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    for name in ("PATIENCE", "BAR_INTERVAL", "LOG_INTERVAL"):
        monkeypatch.setattr(progress, name, 0.001)
    for model in progress.each("Models", ["first", "second"]):
        with progress.stage("Searching"):
            assert model == "first" or stream.halfway.wait(30)
    shown = stream.getvalue()
    assert ("|####" in shown, "\n" in shown, shown.endswith(" \r")) == (
        terminal,
        not terminal,
        terminal,
    )


def test_quick_or_failed_work_leaves_no_output_and_no_thread(capsys):
    threads = threading.active_count()
    with pytest.raises(ZeroDivisionError), progress.stage("Dividing"):
        print(1 / 0)
    assert capsys.readouterr().err == ""
    assert threading.active_count() == threads
