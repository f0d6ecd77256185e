"""Reports of each kind of model. Draws about the MLE take the place of a compiled sampler's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.comparison.comparison import Comparison
from zipbayes.report import plots
from zipbayes.report.classes import class_grid, predicted_classes
from zipbayes.report.parts import parts
from zipbayes.report.plots.quantile_residuals import quantile_residuals


@pytest.fixture
def compared(nests):
    def build(model, data):
        mle = zb.fit_em(model, data)
        priors = complete_priors(mle.problem, mle.theta, {})
        draws = np.resize(mle.plausible(), (*nests.posterior.draws.shape[:2], len(mle.theta)))
        posterior = replace(nests.posterior, problem=mle.problem, priors=priors, draws=draws)
        return Comparison(mle, posterior)

    return build


def test_each_component_s_line_is_drawn_from_both_engines(compared):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    y = rng.normal(np.where(rng.logistic(z) > 0, 4 + x, -x), 0.5)
    model = zb.named_model("gaussian", 2, formula="y ~ x | z")
    result = compared(model, pd.DataFrame({"x": x, "y": y, "z": z}))
    (ax,), values = plots.lines(result).axes, result.mle.values
    assert ax.get_xlabel().startswith("x")
    for engine, tolerance in (("EM", 1e-9), ("Posterior", 0.02)):
        first, second = (line.get_data() for line in ax.lines if line.get_label() == engine)
        for j, (grid, drawn) in ((1, first), (2, second)):
            expected = values[f"mu[{j},Intercept]"] + values[f"mu[{j},x]"] * grid
            assert drawn == pytest.approx(expected, abs=tolerance)
    found = parts(result.problem.layout)
    assert {name: part.ratio for name, part in found.items()} == {"mu": None, "w": "odds ratio"}


def test_a_two_part_model_has_normal_residuals_on_its_zeros_too(compared):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = rng.gamma(2, np.exp(x / 2)) * (rng.logistic(x) > 0)
    result = compared(zb.named_model("zero+gamma", formula="y ~ x"), pd.DataFrame({"x": x, "y": y}))
    residuals = quantile_residuals(result, 0)[1]
    assert [residuals.mean(), residuals.std()] == pytest.approx([0, 1], abs=0.04)
    assert parts(result.problem.layout)["zero"].outcome == "the probability of a zero"
    assert plots.fit(result).axes[0].images  # so many rows are shading, not a subsample


def test_unlabelled_rows_get_a_class(compared):
    truth = np.tile(["low", "high"], 40)
    y = np.random.default_rng(0).normal(10 * (truth == "high"))
    table = pd.DataFrame({"y": y, "kind": pd.Series(truth).where(np.arange(80) < 30)})
    predicted = predicted_classes(compared(zb.named_model("gaussian", labels="kind"), table))
    assert list(predicted.row) == list(range(30, 80))
    assert list(predicted.em_class) == list(predicted.posterior_class) == list(truth[30:])
    assert "25 least certain of the 50 unlabelled rows" in class_grid(predicted)[1]
