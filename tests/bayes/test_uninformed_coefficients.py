"""Default priors of coefficients that only zeros inform."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import zipbayes as zb
from zipbayes.bayes.priors.defaults import complete_priors


def simulate_sites(zero_site, zero_row_count=60):
    rng = np.random.default_rng(0)
    site = np.repeat([*"abcd"], [zero_row_count if name == zero_site else 100 for name in "abcd"])
    x = rng.normal(size=len(site))
    y = rng.poisson(np.exp(1 + 0.25 * x)) * (rng.random(len(site)) > 0.3) * (site != zero_site)
    return pd.DataFrame({"y": y, "x": x, "site": site})


def get_prior_sds(name, formula, table):
    mle = zb.fit_em(zb.named_model(name, formula=formula), table)
    stated = complete_priors(mle.problem, mle.theta, {}).stated
    indices = mle.problem.layout.regressions[0].indices
    return np.array([stated[index].prior.arguments["sigma"] for index in indices])


@pytest.mark.parametrize(("zero_site", "formula"), [("a", "y ~ x + site"), ("c", "y ~ x * site")])
def test_level_of_zeros_adds_nothing_to_posterior_effect(zero_site, formula):
    table = simulate_sites(zero_site)
    model = zb.named_model("hurdle", formula=formula)
    others = table[table.site != zero_site]
    # That level's mean is 0 at any x, so the effect is that of the other rows times their share.
    reference = zb.fit_em(model, others).effects["x"]
    expected, se = np.array([reference.estimate, reference.se]) * len(others) / len(table)
    effect = zb.fit_bayes(model, table, draws=500).effects["x"]
    assert effect.mean == pytest.approx(expected, abs=0.5 * se)
    assert effect.sd == pytest.approx(se, rel=0.25)


@pytest.mark.parametrize("name", ["hurdle", "hurdle-negbin", "zip", "zinb", "zero+gamma"])
@pytest.mark.parametrize(("zero_site", "expected"), [("a", [5, 5, 1]), ("b", [1, 5, 5])])
def test_only_one_contrast_is_narrowed(name, zero_site, expected):
    sds = get_prior_sds(name, "y ~ site", simulate_sites(zero_site))
    assert sds[1:] == pytest.approx(expected)


def test_constant_weight_narrows_prior_only_if_it_can_explain_zeros():
    table = simulate_sites("d", zero_row_count=2)
    weight = special.expit(
        zb.fit_em(zb.ZIP(formula="y ~ site | 1"), table).values["zero[Intercept]"]
    )
    expected = np.sqrt(1 - 2 * stats.binom.logpmf(2, 2, weight))
    assert get_prior_sds("zip", "y ~ site | 1", table)[-1] == pytest.approx(expected)
    assert get_prior_sds("zip", "y ~ site | 1", simulate_sites("d"))[-1] == 5
