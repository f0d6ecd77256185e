"""Likelihood-ratio tests in either order, and of an exponential within a gamma."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import zipbayes as zb

rng = np.random.default_rng(3)
GROUP = np.repeat(["a", "b"], 60)
TABLE = pd.DataFrame(
    {
        "group": GROUP,
        "x": rng.normal(size=120),
        "count": rng.poisson(3, 120),
        "y": rng.gamma(1.3, np.where(GROUP == "a", 1, 3)),
    }
)


def run_test(first, second, data):
    return zb.select([first, second], data, test=True).candidates[1]


def test_larger_model_may_come_first():
    models = [zb.named_model("poisson", formula=f"count ~ {terms}") for terms in ("x", "1")]
    expected = smf.poisson("count ~ x", TABLE).fit(disp=0).llr_pvalue
    assert run_test(*models, TABLE).p_value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("prefix", ["", "zero+"])
@pytest.mark.parametrize("formula", [None, "y ~ group"])
def test_exponential_is_gamma_with_unit_shape(formula, prefix, order):
    table = TABLE.assign(y=TABLE.y.where(TABLE.index % 5 > 0, 0)) if prefix else TABLE
    positive = table[table.y > 0]
    # Both families fit each group's mean exactly, so the ratios to it give the statistic.
    ratios = positive.y / (
        positive.groupby("group").y.transform("mean") if formula else positive.y.mean()
    )
    gamma = stats.gamma(*stats.gamma.fit(ratios, floc=0))
    expected = 2 * (gamma.logpdf(ratios) - stats.expon.logpdf(ratios)).sum()
    models = [zb.named_model(prefix + name, formula=formula) for name in ("exponential", "gamma")]
    result = run_test(*models[::order], table if formula else table.y)
    assert (result.df, result.statistic) == (1, pytest.approx(expected, abs=1e-4))
    assert result.p_value == pytest.approx(stats.chi2.sf(expected, 1), rel=1e-3)


@pytest.mark.parametrize("terms", [("x", "group"), ("group + offset(x)",) * 2])
def test_exponential_with_other_predictor_is_not_nested(terms):
    """An offset raises the exponential's rate but the gamma's mean."""
    models = [
        zb.named_model(name, formula=f"y ~ {term}")
        for name, term in zip(("exponential", "gamma"), terms, strict=True)
    ]
    assert run_test(*models, TABLE).test == "not nested"
