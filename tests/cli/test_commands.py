import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest
from click.testing import CliRunner

import zipbayes as zb
from zipbayes.cli import COMMANDS, zipbayes

NESTS = [str(zb.bundled("nests.csv")), "--column", "eggs", "--freq", "nests"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "counts.csv").write_text("4\n0\n0\nNA\n3\n0\n5\n2\n")


def run(*words, **options):
    return CliRunner().invoke(zipbayes, words, catch_exceptions=False, **options)


def test_json_is_alone_on_standard_output_and_a_first_row_is_kept():
    result = run("em", "counts.csv", "--json")
    saved = json.loads(result.stdout)
    assert (saved["model"], saved["data"]["n"], saved["data"]["dropped"]) == ("zip", 7, 1)
    assert "Using the zip model" in result.stderr


def test_simulated_data_can_be_piped_into_a_fit():
    sample = run("simulate", "--model", "zinb", "w=0.3", "mu=9", "size=4", "-n", "20000").stdout
    fitted = json.loads(run("em", "-", "--model", "zinb", "--json", input=sample).stdout)
    estimates = [row["estimate"] for row in fitted["em"]["parameters"].values()]
    assert estimates == pytest.approx([0.3, 9, 4], rel=0.06)


def test_memberships_line_up_and_replace_only_their_own_file(tmp_path):
    for _ in range(2):
        assert run("em", "counts.csv", "--memberships", "m.csv").exit_code == 0
    table = pd.read_csv("m.csv", index_col="row")
    assert list(table.index) == list(range(1, 9))
    assert (table.loc[1, "p[2]"], table.loc[4].isna().all()) == (1, True)
    before = (tmp_path / "counts.csv").read_text()
    assert run("em", "counts.csv", "--memberships", "counts.csv").exit_code == 2
    assert (tmp_path / "counts.csv").read_text() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["em", "absent.csv"], "absent.csv"),
        (["em", "counts.csv", "--fix", "w"], "NAME=VALUE"),
        (["em", "counts.csv", "--fix", "w=abc"], "needs a number"),
        (["em", "counts.csv", "--model", "gaussian", "--sd", "wide"], "free, shared"),
        (["em", "counts.csv", "--model", "gaussian", "-k", "1000000000"], "limit"),
        (["compare", "counts.csv", "--prior", "Gamma(alpha=1, beta=2)"], "NAME=Dist"),
        (["compare", "counts.csv", "--out", "counts.csv/report"], "counts.csv"),
        (["compare", "--model", "zip"], "needs a data file"),
        (["select", "counts.csv", "-k", "8-1"], "range"),
        (["predict", ".", "counts.csv"], "saved result"),
    ],
)
def test_bad_usage_gets_one_message(words, message):
    result = run(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_names_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "odd.csv").write_text("a\x9b31m[b]\n0\n0\n3\n4\n", encoding="utf-8")
    printed = run("em", "odd.csv").stdout
    assert "\x9b" not in printed
    assert "31m[b]" in printed


def test_compare_writes_a_report_that_predict_can_use(tmp_path):
    printed = json.loads(run("compare", *NESTS, "--json").stdout)
    folder = tmp_path / "reports" / "nests-eggs-zip"
    assert json.loads((folder / "results.json").read_text("utf-8")) == printed
    assert {"report.html", "report.md", "posterior.nc"} <= {path.name for path in folder.iterdir()}
    rows = json.loads(run("predict", str(folder), NESTS[0], "--engine", "mle", "--json").stdout)[
        "rows"
    ]
    assert rows[0]["density"] == pytest.approx(128 / 300)


def test_select_keeps_the_order_asked_for():
    models = ["--model", "zinb", "--model", "poisson", "--model", "zip"]
    saved = json.loads(run("select", *NESTS, *models, "--json").stdout)
    assert [row["model"] for row in saved["models"]] == ["zinb", "poisson", "zip"]
    assert saved["best"] == {"model": "zip", "k": 1}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command):
    assert "Example" in run(*command.split(), "--help").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_cleanly_and_keeps_the_previous_report(tmp_path):
    run("compare", *NESTS, "--out", "out")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    words = [
        sys.executable,
        "-m",
        "zipbayes",
        "compare",
        *NESTS,
        "--out",
        "out",
        "--draws",
        "900000",
    ]
    # A background job inherits an ignored SIGINT, which a terminal's never does.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        assert "Using the zip model" in process.stderr.readline()
        time.sleep(5)
        process.send_signal(signal.SIGINT)
        *progress, last = process.communicate(timeout=30)[1].strip().splitlines()
    assert last == "Stopped." and all("(00:" in line for line in progress)
    assert process.returncode == 130
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_with_no_file_the_bundled_studies_are_written_over_the_committed_ones(
    tmp_path, pytestconfig
):
    shutil.copytree(pytestconfig.rootpath / "reports", tmp_path / "reports")
    for figure in (tmp_path / "reports").glob("*/posterior-vs-mle.png"):
        figure.write_bytes(b"")
    studies = json.loads(run("compare", "--json").stdout)["studies"]
    verdicts = {name: study["comparison"]["verdict"] for name, study in studies.items()}
    assert verdicts.pop("two-normals") != "unreliable"  # its shift is within noise of 0.5
    assert verdicts == {
        "galaxies": "differ",
        "nests": "agree",
        "old-faithful": "agree",
        "prior-against-data": "differ",
    }
    index = (tmp_path / "reports" / "README.md").read_text("utf-8")
    for name in studies:
        assert f"{name}/report.md" in index
        assert (tmp_path / "reports" / name / "posterior-vs-mle.png").stat().st_size > 10_000
