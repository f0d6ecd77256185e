"""Outliers, degenerate fits and advice."""

import re

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.em.diagnostics.collapses import collapses
from zipbayes.em.search import SearchRecord, SetAside


def found(code, model, data):
    return "".join(f.message for f in zb.fit_em(model, data).findings if f.code == code)


def line(rng, n):
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": rng.normal(2 * x)})


def counts(rng, n):
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + x / 2)) * (rng.random(n) < 0.7)})


CASES = {
    "zip": (zb.ZIP(), lambda r, n: counts(r, n)[["y"]].clip(upper=8), "y"),
    "negbin": (zb.named_model("negbin"), lambda r, n: counts(r, n)[["y"]], "y"),
    "gamma": (zb.named_model("gamma"), lambda r, n: pd.DataFrame({"y": r.gamma(3, 1, n)}), "y"),
    "columns": (zb.GaussianMixture(1), line, "y"),
    "count": (zb.ZIP(formula="y ~ x | 1"), counts, "y"),
    "response": (zb.named_model("gaussian", 1, formula="y ~ x"), line, "y"),
    "covariate": (zb.named_model("gaussian", 1, formula="y ~ x"), line, "x"),
}


@pytest.mark.parametrize("n", [30, 5000])
@pytest.mark.parametrize("case", CASES)
def test_a_wild_row_is_named_and_no_ordinary_one(case, n):
    model, simulate, column = CASES[case]
    table = simulate(np.random.default_rng(0), n)
    assert not found("outlier", model, table)
    table.loc[17, column] = 9999
    assert re.findall(r"\(row (\d+)\)", found("outlier", model, table)) == ["17"]


def test_the_effect_of_an_outlier_is_that_of_leaving_it_out():
    y = np.random.default_rng(0).poisson(3, 100_000)
    rest = np.delete(y, 777).mean()
    y[777] = 9999
    message = found("outlier", zb.named_model("poisson"), y)
    assert f"9999 (row 777). Without it, lambda would be {rest:.4f}, not {y.mean():.4f}" in message


def test_a_wild_value_hides_neither_a_lesser_one_nor_its_own_ties():
    y = np.random.default_rng(0).normal(size=300)
    y[[5, 6, 9]] = 1e6, 1e6, 40
    message = found("outlier", zb.GaussianMixture(1), y)
    assert "1000000 (row 5), as in 1 more row" in message and "40 (row 9)" in message
    assert "student" in message


def test_a_value_between_two_clusters_is_an_outlier():
    y = np.r_[np.random.default_rng(0).normal(np.repeat([0, 100], 1000)), 30]
    assert "30 (row 2000)" in found("outlier", zb.GaussianMixture(2), y)


def test_a_rare_value_that_moves_nothing_is_not_named():
    y = np.r_[np.random.default_rng(0).poisson(3, 100_000), 60]
    assert not found("outlier", zb.named_model("poisson"), y)


def test_the_tail_of_overdispersed_counts_is_no_outlier():
    model = zb.ZIP(formula="art ~ fem + mar + kid5 + phd + ment")
    assert not found("outlier", model, pd.read_csv(zb.bundled("biochemists.csv")))


def test_a_heap_of_zeros_asks_for_a_point_mass():
    rng = np.random.default_rng(0)
    y = np.r_[np.zeros(25), rng.normal(np.repeat([0, 8], 200))]
    assert "zero+gaussian" in found("degenerate", zb.GaussianMixture(2), y)


def test_ties_cannot_collapse_a_lone_component():
    y = np.r_[np.zeros(50), np.full(15, 0.5), np.random.default_rng(0).lognormal(4, 1, 400)]
    assert not found("degenerate", zb.named_model("zero+lognormal"), y)


@pytest.mark.parametrize(("gain", "reported"), [(5, True), (0.5, False)])
def test_a_higher_narrow_optimum_that_was_set_aside_is_reported(gain, reported):
    y = np.r_[np.random.default_rng(0).normal(size=100), 3 + np.arange(4) / 1000]
    mle = zb.fit_em(zb.GaussianMixture(2), y)
    values = {"w[1]": 0.96, "mu[1]": 0, "mu[2]": 3.0015, "sigma[1]": 1, "sigma[2]": 0.001}
    run = SetAside(mle.problem.layout.complete(values), np.array([False, True]), mle.loglik + gain)
    messages = [f.message for f in collapses(SearchRecord(mle.problem, [], 1, [run]), mle.loglik)]
    assert any("about 4 observations" in message for message in messages) is reported


def test_one_component_is_never_told_to_be_fewer():
    table = pd.DataFrame({"x": np.arange(9.0), "y": 2 * np.arange(9.0)})
    with pytest.raises(zb.InputError, match="fewer terms"):
        zb.fit_em(zb.named_model("gaussian", 1, formula="y ~ x"), table)


def test_the_fit_without_a_vast_value_is_the_fit_to_the_rest():
    y = counts(np.random.default_rng(0), 100).y.clip(upper=8).to_numpy()
    message = found("outlier", zb.ZIP(), np.r_[y, 1e15])
    name, value = re.search(r"(\w+) would be ([\d.]+)", message).groups()
    assert float(value) == pytest.approx(zb.fit_em(zb.ZIP(), y).values[name], rel=0.03)
