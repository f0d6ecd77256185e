"""Average marginal effects, against statsmodels and against predictions for changed tables."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import zipbayes as zb
from zipbayes.quantities import Effects, at_draws, requested


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 400
    x, d, t = rng.normal(size=n), rng.integers(2, size=n), rng.lognormal(size=n)
    site = rng.choice(list("abc"), n)
    rate = np.exp(0.5 + 0.3 * x + 0.4 * d - 0.3 * (site == "b"))
    y = rng.poisson(rate) * (rng.random(n) > expit(x - 1))
    columns = {"y": y, "x": x, "d": d, "t": t, "site": site, "age": rng.integers(6, size=n)}
    return pd.DataFrame(columns).assign(n=y + rng.integers(1, 5, n))


def fit(name, formula, table, **options):
    return zb.fit_em(zb.named_model(name, formula=formula, **options), table)


def mean_with(mle, table, **columns):
    from zipbayes.data.dataset import new_rows
    from zipbayes.model.likelihood import mixture_moments

    rows = new_rows(table.assign(**columns), mle.problem.data, response=False).rows
    return mixture_moments(mle.problem.layout, mle.theta, rows)[0].mean()


def test_against_statsmodels(table):
    mle, peer = fit("poisson", "y ~ x + d", table), smf.poisson("y ~ x + d", table).fit(disp=0)
    right = peer.get_margeff(dummy=True).summary_frame().to_numpy()
    found = mle.effect_table[["estimate", "se", "p_value", "lower", "upper"]]
    assert found.to_numpy() == pytest.approx(np.delete(right, 2, 1), rel=1e-3)
    assert mle.table.p_value.to_numpy() == pytest.approx(peer.pvalues, rel=1e-3)
    assert mle.covariance.to_numpy() == pytest.approx(peer.cov_params().to_numpy(), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("zip", "y ~ x * site + d + log(t) | x + d", {}),
        ("zinb", "y ~ ns(x, 3) + d:x + site + offset(log(t)) + t | 1", {}),
        ("hurdle", "y ~ poly(x, 2) + scale(t) + d + site | site", {}),
        ("zero+gamma", "y ~ 0 + site + x + I(x**2) + d + t", {}),
        ("zero+lognormal", "y ~ x + d * site + t | x", {}),
        ("binomial", "y ~ x + d + site + sqrt(t)", {"trials": "n"}),
    ],
)
def test_against_changed_tables(table, name, formula, options):
    mle = fit(name, formula, table, **options)

    def change(column, low, high):
        return mean_with(mle, table, **{column: high}) - mean_with(mle, table, **{column: low})

    right = {c: change(c, table[c] - 1e-6, table[c] + 1e-6) / 2e-6 for c in ("x", "t")}
    right |= {"d": change("d", 0, 1)} | {f"site[{s}]": change("site", "a", s) for s in "bc"}
    assert dict(mle.effect_table.estimate) == pytest.approx(right, rel=1e-4)

    effects, steps = Effects.of(mle.problem), 1e-3 * mle.covariance_factor.T
    slopes = (effects(mle.theta + steps) - effects(mle.theta - steps)) / 2e-3
    assert mle.effect_table.se.to_numpy() == pytest.approx(np.linalg.norm(slopes, axis=0), rel=1e-3)


def test_what_each_kind_of_column_compares(table):
    formula = "y ~ C(site, base='c') + C(n > 3) + bs(x, df=4) + C(age) + offset(log(t))"
    definitions = fit("poisson", formula, table).effect_definitions
    assert definitions == {
        **{f"site[{level}]": "against c" for level in "ab"},
        **{"n": "one unit more", "x": "slope per unit"},
        **{f"age[{level}]": "against 0" for level in range(1, 6)},
    }


def test_frequencies_count_as_rows(table):
    tally = table.groupby(["y", "age", "site"]).size().reset_index(name="f")
    model = zb.ZIP(formula="y ~ age + site | age")
    whole, tallied = zb.fit_em(model, table), zb.fit_em(model, tally, freq="f")
    pd.testing.assert_frame_equal(whole.effect_table, tallied.effect_table, rtol=1e-4)


def test_a_group_of_zeros_has_an_effect_but_no_coefficient():
    table = {"y": [2, 4, 3, 1, 5] * 40 + [0, 0], "site": ["a"] * 200 + ["b"] * 2}
    mle = fit("poisson", "y ~ site", table).with_quantities({"b": "count[site[T.b]]"})
    effect = mle.effects["site[b]"]
    assert math.isnan(mle.quantities["b"].estimate)
    # Two zeros allow a rate of up to 1.92 / 2, by the likelihood ratio.
    assert [effect.estimate, effect.upper] == pytest.approx([-3, -3 + 0.96], abs=0.01)


def test_an_empty_cell_leaves_its_contrasts_out(table):
    effects = fit("poisson", "y ~ site * d", table.query("site != 'c' or d == 0")).effect_table
    assert list(effects.dropna().index) == ["site[b]"]


def test_a_subsample_of_the_rows_gives_every_draw(table):
    rng = np.random.default_rng(1)
    large = table.sample(3000, replace=True, random_state=0).assign(x=rng.standard_t(3, 3000) / 3)
    mle = fit("zip", "y ~ x * d | x", large)
    draws = mle.plausible()[::10]
    for quantities in (Effects.of(mle.problem), requested(mle.problem, {"tail": "1 - cdf(6)"})):
        exact = quantities(draws)
        assert (np.abs(at_draws(quantities, draws) - exact) < 0.05 * exact.std(0)).all()
