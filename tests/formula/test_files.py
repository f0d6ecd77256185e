"""A formula's columns as the commands read them: identifiers, value labels and nested types."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import zipbayes as zb
from zipbayes.cli import zipbayes

SUFFIXES = {".csv": "to_csv", ".parquet": "to_parquet"}


def run_em(path, formula, *options):
    arguments = [
        "em",
        str(path),
        "--formula",
        formula,
        "--json",
        *(options or ["--model", "poisson"]),
    ]
    result = CliRunner().invoke(zipbayes, arguments, catch_exceptions=False)
    return json.loads(result.stdout) if result.exit_code == 0 else result.stderr


def compute_loglik(formula, table):
    return pytest.approx(zb.fit_em(zb.named_model("poisson", formula=formula), table).loglik)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_identifiers_stay_distinct(table, tmp_path, suffix):
    blocks = (table.dose + 10**17).astype("Int64").mask(table.index == 3)
    getattr(table.assign(block=blocks), SUFFIXES[suffix])(path := tmp_path / f"data{suffix}")
    expected = compute_loglik("y ~ C(dose)", table.drop(index=3))
    assert run_em(path, "y ~ C(block)")["em"]["loglik"] == expected


def test_long_identifiers_stay_distinct_in_python(table):
    table = table.assign(block=table.age + 10**17)
    mle = zb.fit_em(zb.named_model("poisson", formula="y ~ C(block)"), table)
    np.testing.assert_allclose(
        mle.predict(table)["mean"], table.groupby("age").y.transform("mean"), atol=1e-4
    )
    clustered = zb.fit_em(zb.named_model("poisson", formula="y ~ x"), table, cluster="block")
    assert clustered.problem.data.n_clusters == table.age.nunique()


@pytest.mark.parametrize(
    ("labels", "level_count", "codes"),
    [(["1.1", "1.10", "1.2"], 3, ["similar-categories"]), (["2", "2.0", "10"], 2, [])],
)
def test_labels_that_are_one_number(table, tmp_path, labels, level_count, codes):
    table.replace({"g": dict(zip("abc", labels, strict=True))}).to_csv(tmp_path / "data.csv")
    result = run_em(tmp_path / "data.csv", "y ~ C(g)")
    assert result["em"]["n_params"] == level_count
    assert [
        finding["code"] for finding in result["findings"] if "similar" in finding["code"]
    ] == codes


@pytest.mark.parametrize(
    ("terms", "unlabelled"),
    [("as.numeric(dose)", "dose"), ("I(dose > 1)", "I(dose > 1)"), ("dose", "C(dose)")],
)
def test_stata_value_labels(table, tmp_path, terms, unlabelled):
    labels = {"dose": {0: "none", 1: "some", 2: "some", 4: "high"}}
    table[["y", "dose"]].to_stata(tmp_path / "data.dta", value_labels=labels)
    expected = compute_loglik(f"y ~ {unlabelled}", table)
    assert run_em(tmp_path / "data.dta", f"y ~ {terms}")["em"]["loglik"] == expected


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}])
@pytest.mark.parametrize("formula", ["y ~ nested", "nested ~ x", "y ~ C(nested)"])
def test_nested_parquet_column_is_named(table, tmp_path, cell, formula):
    table.assign(nested=[cell] * len(table)).to_parquet(tmp_path / "data.parquet")
    assert "'nested' holds a list or a record" in run_em(tmp_path / "data.parquet", formula)


def test_logical_response_and_a_column_named_pi(table, tmp_path):
    table.assign(pi=table.z).to_csv(tmp_path / "data.csv")
    result = run_em(
        tmp_path / "data.csv", "fed ~ I(x * pi)", "--model", "binomial", "--trials", "1"
    )
    expected = zb.fit_em(zb.named_model("binomial", formula="fed ~ x:z", trials=1), table)
    assert result["em"]["loglik"] == pytest.approx(expected.loglik)


def test_labels_get_the_spelling_checks_of_categories():
    spellings = ["Adélie", unicodedata.normalize("NFD", "Adélie "), "Gentoo", "gentoo."]
    table = pd.DataFrame({"x": np.arange(40.0) ** 1.5, "species": np.repeat(spellings, 10)})
    mle = zb.fit_em(zb.GaussianMixture(labels="species"), table)
    assert mle.problem.layout.labels == ("Adélie", "Gentoo", "gentoo.")
    (finding,) = (item for item in mle.findings if item.code == "similar-categories")
    assert "'Gentoo' (10 rows) and 'gentoo.' (10 rows)" in finding.message
    assert mle.classify(table[10:11]).tolist() == ["Adélie"]


@pytest.mark.parametrize("name", ["I(x >= 3)", "ns(x, df=2)[1]", "log(body.mass)", "I(x^2)"])
def test_option_takes_a_coefficient_as_the_formula_spells_it(table, tmp_path, name):
    table.assign(**{"body.mass": table.hours}).to_csv(tmp_path / "data.csv")
    options = ["--model", "poisson", "--fix", f"count[{name}]=0.25"]
    result = run_em(tmp_path / "data.csv", f"y ~ {name.removesuffix('[1]')}", *options)
    assert list(result["em"]["parameters"].values())[1]["estimate"] == 0.25


@pytest.mark.parametrize("response", ["fed", "y > 0"])
def test_logical_response_has_no_default_model(table, tmp_path, response):
    table.to_csv(tmp_path / "data.csv")
    assert "--model binomial" in run_em(tmp_path / "data.csv", f"{response} ~ x", "--seed", "1")
