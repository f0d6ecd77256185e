"""Quantities and effects in a comparison, its report and its saved files."""

import math

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.comparison.storage import saved_result
from zipbayes.model.problem import bind
from zipbayes.report.description import equations, parameter_grid

COUNTS = [0] * 35 + [1] * 18 + [2] * 24 + [3] * 20 + [4] * 13 + [5] * 7 + [7] * 3


@pytest.fixture(scope="module")
def result():
    """With a Gamma(2, 1) prior, a Poisson rate's posterior is Gamma(2 + sum, 1 + n)."""
    quantities = {"none": "density(0)", "twice": lambda p: 2 * p["lambda"], "one": "1"}
    quantities["pole"] = "1 / (lambda - 1.9)"
    priors = {"lambda": "Gamma(alpha=2, beta=1)"}
    model = zb.named_model("poisson")
    return zb.compare(model, COUNTS, priors=priors, quantities=quantities, sampler="gibbs")


def test_a_posterior_against_its_closed_form(result):
    shape, rate = 2 + sum(COUNTS), 1 + len(COUNTS)
    none, twice = (result.posterior.quantities[name] for name in ("none", "twice"))
    assert none.mean == pytest.approx((rate / (rate + 1)) ** shape, abs=4 * none.mcse_mean)
    assert twice.sd == pytest.approx(2 * math.sqrt(shape) / rate, rel=0.05)
    gaps = result.to_dict()["comparison"]
    assert gaps["quantities"]["twice"] == pytest.approx(gaps["parameters"]["lambda"])


def test_a_saved_result_keeps_them(result, tmp_path):
    saved_result.write(result, tmp_path)
    again = zb.load(tmp_path)
    assert again.to_dict() == result.to_dict()
    pd.testing.assert_frame_equal(again.quantity_table, result.quantity_table)
    assert again.mle.quantities["pole"].lower == -math.inf


def test_each_has_a_panel(result):
    titles = [text.get_text() for ax in result.plot().axes for text in ax.texts]
    assert {"λ", "none", "twice", "one", "pole"} <= set(titles)


def test_effects_in_the_posterior(owls):
    table = owls.problem.data.frame
    changed = [owls.posterior.predict_draws(table.assign(male=value)) for value in (0, 1)]
    right = (changed[1] - changed[0]).mean(axis=1)
    assert owls.posterior.effect_draws["male"].draws.ravel() == pytest.approx(right)
    assert list(owls.effect_table.index) == ["satiated", "male", "arrival"]


def test_the_predicted_mean_is_drawn_by_group(owls):
    ax = zb.plots.predicted_mean(owls, "arrival", by="male").axes[0]
    x, y = [line for line in ax.lines if line.get_label() == "EM"][1].get_data()
    table = owls.problem.data.frame
    rows = {"satiated": table.satiated.mode()[0], "log_brood": table.log_brood.median()}
    right = owls.mle.predict(pd.DataFrame({"arrival": x, "male": 1, **rows}))["mean"]
    assert y == pytest.approx(right)
    assert len(zb.plots.predicted_mean(owls, "male", by="satiated").axes[0].get_yticks()) == 4


def test_clusters_widen_only_the_mle_and_leave_the_verdict(tmp_path):
    table = pd.DataFrame({"y": np.repeat(COUNTS, 9), "person": np.repeat(range(len(COUNTS)), 9)})
    result = zb.compare(zb.named_model("poisson"), table, cluster="person", sampler="gibbs")
    assert result.mle.parameters["lambda"].se == pytest.approx(pd.Series(COUNTS).sem(), rel=1e-4)
    findings = {finding.code: finding.message for finding in result.findings}
    assert result.verdict == "agree" and "intervals-differ" not in findings
    assert "treats the rows as independent" in findings["clustered"]
    saved_result.write(result, tmp_path)
    assert zb.load(tmp_path).to_dict() == result.to_dict()


def test_a_component_that_is_not_identified_has_no_summary():
    x = np.random.default_rng(0).normal(size=100)
    quantities = {"first": "mu[1] + 0", "centre": "density(0)"}
    options = {"quantities": quantities, "sampler": "gibbs", "draws": 200}
    posterior = zb.fit_bayes(zb.GaussianMixture(3, sd="shared"), x, **options)
    assert math.isnan(posterior.quantities["first"].mean)
    assert posterior.quantities["centre"].mean == pytest.approx(0.4, abs=0.06)


def test_the_model_is_written_out():
    problem = bind(zb.ZIP(formula="y ~ x"), {"y": [0, 1, 2, 4], "x": [1, 2, 3, 5]})
    assert dict(equations(problem).rows)["f(x)"] == "w δ₀(x) + (1 − w) f₂(x)"
    assert {"log(λ)", "logit(w)"} <= set(dict(equations(problem).rows))
    names = [row[0] for row in parameter_grid(bind(zb.GaussianMixture(5), COUNTS).layout).rows]
    assert names == ["w[j]", "mu[j] (μ)", "sigma[j] (σ)"]
