"""From the command line's options to the data and the models."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import zipbayes as zb
from zipbayes.cli import zipbayes

RELEASED = Path(__file__).parents[1] / "comparison" / "format-1" / "regression"
FAITHFUL, BIOCHEMISTS = (str(zb.bundled(f"{name}.csv")) for name in ("faithful", "biochemists"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return CliRunner().invoke(zipbayes, list(map(str, words)), catch_exceptions=False)


def printed(*words):
    result = run(*words, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def labels(*words):
    return [row["label"] for row in printed("select", *words)["models"]]


@pytest.mark.parametrize(
    "words",
    [
        ["em", FAITHFUL, "--sd", "free", "--sd=shared"],
        ["em", FAITHFUL, "--header", "--no-header"],
        ["compare", FAITHFUL, "--formula", "a ~ b", "--formula", "a ~ c"],
        ["simulate", "-k2", "-k", "3"],
    ],
)
def test_an_option_of_one_value_cannot_be_repeated(words):
    result = run(*words)
    assert result.exit_code == 2
    assert "is given 2 times" in result.stderr


def test_in_select_repeated_options_multiply_the_models():
    forms = ["--covariance", "full", "--covariance", "diag"]
    assert len(labels(FAITHFUL, "--column", "*", "-k", "1", "-k", "2", *forms)) == 4
    sds = ["--sd", "free", "--sd", "shared", "--model", "gaussian", "--model", "gamma"]
    assert len(labels(FAITHFUL, "--column", "waiting", "-k", "2", *sds)) == 3


def test_select_keeps_the_weights_part_where_there_are_weights():
    assert labels(BIOCHEMISTS, "--formula", "art ~ fem | mar") == [
        *(f"{name}, art ~ fem" for name in ("poisson", "negbin")),
        *(f"{name}, art ~ fem | mar" for name in ("zip", "zinb", "hurdle", "hurdle-negbin")),
    ]
    found = labels(BIOCHEMISTS, "--formula", "art ~ fem | mar", "--model", "poisson", "-k", "1-2")
    assert found == ["poisson, art ~ fem", "poisson, 2 components, art ~ fem | mar"]


def test_trials_are_a_number_or_a_column():
    Path("a.csv").write_text("hits,Shots\n1,4\n3,10\n2,6\n")
    assert printed("em", "a.csv", "--trials", "shots")["em"]["parameters"]["p"][
        "estimate"
    ] == pytest.approx(0.3)
    fit = printed("em", "a.csv", "--column", "hits", "--trials", "10")["em"]
    assert fit["parameters"]["p"]["estimate"] == pytest.approx(0.2)
    both = ["--model", "binomial", "--model", "poisson", "--trials", "shots"]
    assert [row["error"] for row in printed("select", "a.csv", *both)["models"]] == [None, None]


def test_labels_name_the_classes_of_unlabelled_rows():
    values = ["w[1]=0.3", "w[2]=0.3", "mu[1]=0", "mu[2]=20", "mu[3]=40"]
    run("simulate", "--model", "gaussian", "-k3", "--sd=1", *values, "--labels=kind", "--out=a.csv")
    table = pd.read_csv("a.csv")
    truth = table.kind.map({1: "low", 2: "middle", 3: "high"})
    np.testing.assert_allclose(table.x, 20 * (table.kind - 1), atol=5)
    table.assign(kind=truth[:30]).to_csv("b.csv", index=False)
    assert printed("em", "b.csv", "--labels", "kind", "--memberships", "m.csv")["k"] == 3
    written = pd.read_csv("m.csv")
    assert list(written) == ["row", "p[high]", "p[low]", "p[middle]", "class"]
    assert written["class"].tolist() == truth.tolist()


def test_a_result_of_the_last_release_predicts_as_it_did():
    rows = pd.DataFrame(
        printed("predict", RELEASED, RELEASED / "new.csv", "--engine", "mle")["rows"]
    )
    expected = pd.read_csv(RELEASED / "predictions.csv")
    estimates = ["mean", "p_zero", "p_structural"]
    pd.testing.assert_frame_equal(rows[estimates], expected[estimates])
    # That release simulated the limits, which now come from the delta method.
    pd.testing.assert_frame_equal(rows.drop(columns="row"), expected, rtol=0.05)


@pytest.fixture
def predict(monkeypatch):
    """Run predict on a file's text, with an MLE in place of a saved result."""

    def predict(model, table, text, *words):
        saved = SimpleNamespace(mle=zb.fit_em(model, table))
        monkeypatch.setattr("zipbayes.cli.predict.load", lambda folder: saved)
        Path("new.csv").write_text(text)
        return pd.DataFrame(printed("predict", ".", "new.csv", "--engine=mle", *words)["rows"])

    return predict


def test_predict_reads_levels_as_they_were_fitted(predict):
    table = {"y": [1, 2, 3, 9], "ward": ["1.1", "1.10", "01", "K"]}
    rows = predict(zb.named_model("poisson", formula="y ~ ward"), table, "ward\n1.10\n01\n1.1\n")
    np.testing.assert_allclose(rows["mean"], [2, 3, 1], rtol=1e-4)


@pytest.mark.parametrize(("words", "mean"), [([], 2), (["--trials=m"], 3), (["--trials=40"], 10)])
def test_predict_takes_the_new_rows_trials(predict, words, mean):
    model = zb.named_model("binomial", trials="n", formula="y ~ 1")
    rows = predict(model, {"y": [1, 4], "n": [8, 12]}, "n,m\n8,12\n", *words)
    assert rows["mean"].tolist() == pytest.approx([mean], rel=1e-4)


def test_predict_names_classes_and_reads_them_only_if_asked(predict):
    fit = zb.GaussianMixture(labels="kind"), {"x": [0, 1, 2, 10, 11, 12], "kind": [*"aaabbb"]}
    text = "x,known\n1,b\n11,\nNA,a\n"
    assert predict(*fit, text)["class"].fillna("").tolist() == ["a", "b", ""]
    assert predict(*fit, text, "--labels", "known")["class"][:2].tolist() == ["b", "b"]


def test_predict_can_classify_the_rows_of_a_regression(predict):
    table = pd.read_csv(BIOCHEMISTS)
    rows = predict(zb.ZIP(formula="art ~ fem"), table, "art,fem\n3,1\n", "--classify")
    assert (rows["class"][0], rows["p[2]"][0]) == (2, 1)
