"""What a fit says of new rows, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import zipbayes as zb

rng = np.random.default_rng(1)
SITE = np.repeat(["a", "b", "c"], 60)
TABLE = pd.DataFrame({"site": SITE, "y": rng.poisson(3, 180) * (rng.random(180) > 0.3), "n": 20})
NEW = pd.DataFrame({"site": ["a", "b", "c"], "n": [10, 20, 40]})
GROUPS = TABLE.groupby("site").y


def fit(name, formula="y ~ site", table=TABLE, **options):
    return zb.fit_em(zb.named_model(name, formula=formula, **options), table)


@pytest.mark.parametrize("name", ["hurdle", "zero+gamma"])
def test_a_hurdle_predicts_each_groups_mean_and_share_of_zeros(name):
    table = fit(name).predict(NEW)
    np.testing.assert_allclose(table["mean"], GROUPS.mean(), rtol=1e-4)
    np.testing.assert_allclose(table.p_zero, GROUPS.agg(lambda y: (y == 0).mean()), rtol=1e-4)
    assert "p_structural" not in table


def test_a_density_gives_zero_no_probability():
    mle = fit("gaussian", k=1)
    table = mle.predict(NEW)
    assert list(table) == ["mean", "mean_lower", "mean_upper"]
    half_width = 1.96 * mle.values["sigma"] / np.sqrt(60)
    np.testing.assert_allclose(table.mean_upper - table["mean"], half_width, rtol=0.1)


@pytest.mark.parametrize("formula", ["y ~ 1", None])
def test_a_binomial_reads_the_new_rows_trials(formula):
    mle, p = fit("binomial", formula, TABLE[["y", "n"]], trials="n"), TABLE.y.mean() / 20
    np.testing.assert_allclose(mle.predict(NEW)["mean"], p * NEW.n, rtol=1e-5)
    density = mle.density({"y": [2, 2], "n": [3, 9]})
    np.testing.assert_allclose(density, stats.binom.pmf(2, [3, 9], p), rtol=1e-4)
    assert mle.simulate({"n": [0, 10**6]}).tolist() == pytest.approx([0, p * 1e6], rel=0.02)


def test_known_classes_name_the_answers():
    table = {"x": [0, 1, 2, 10, 11, 12, 1, 11], "kind": [*"aaabbb", None, None]}
    mle = zb.fit_em(zb.GaussianMixture(labels="kind"), table)
    assert mle.classify().tolist() == [*"aaabbbab"]
    assert mle.classify([12, None]).tolist() == ["b", pd.NA]
    assert mle.memberships({"x": [6], "kind": ["a"]}).iloc[0].to_dict() == {"p[a]": 1, "p[b]": 0}
    expected = stats.norm.pdf(6, 1, np.sqrt(0.5))
    assert mle.density({"x": [6], "kind": ["a"]})[0] == pytest.approx(expected, rel=1e-3, abs=0)


def test_a_mixture_of_regressions_gives_each_line():
    x, sign = rng.uniform(1, 3, 200), np.repeat([-1, 1], [50, 150])
    table = pd.DataFrame({"x": x, "y": 5 * sign * x + rng.normal(0, 0.1, 200)})
    row = fit("gaussian", "y ~ x", table).predict({"x": [2.0]}).iloc[0]
    expected = {"mean": 5, "mean[1]": -10, "mean[2]": 10, "w[1]": 0.25}
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("empty", ["a", "c"])
def test_a_group_of_zeros_has_no_limits_and_spoils_no_others(empty):
    table = TABLE.assign(y=TABLE.y.where(TABLE.site != empty, 0))
    predicted = fit("poisson", table=table).predict(NEW).set_index(NEW.site)
    assert predicted["mean"][empty] < 1e-4
    assert np.isnan(predicted.mean_upper[empty])
    upper = GROUPS.mean()["b"] * np.exp(1.96 / np.sqrt(GROUPS.sum()["b"]))
    assert predicted.mean_upper["b"] == pytest.approx(upper, rel=0.02)


def test_poisson_limits_are_those_of_linear_predictor():
    half_widths = stats.norm.ppf(0.975) / np.sqrt(GROUPS.sum().to_numpy())
    expected = GROUPS.mean().to_numpy()[:, None] * np.exp(np.outer(half_widths, [-1, 1]))
    table = fit("poisson").predict(NEW)
    np.testing.assert_allclose(table[["mean_lower", "mean_upper"]], expected, rtol=1e-5)
    np.testing.assert_allclose(table[["p_zero_upper", "p_zero_lower"]], np.exp(-expected), 1e-4)


@pytest.mark.parametrize("formula", ["y ~ site | 1", "y ~ site"])
@pytest.mark.parametrize("zero_count", [10, 14, 15])
def test_mean_limits_hold_near_zero_weight(zero_count, formula):
    """A ZIP fits a group's mean exactly, with the variance mean · (1 + w λ) / n."""
    counts = np.repeat(np.arange(7), [zero_count, 27, 27, 18, 9, 4, 1])
    table = pd.DataFrame({"y": np.tile(counts, 2), "site": np.repeat(["a", "b"], len(counts))})
    mle = fit("zip", formula, table)
    half_width = 1.96 / np.sqrt(counts.sum())
    expected = counts.mean() * np.exp([-half_width, half_width])
    row, draws = mle.predict({"site": ["a"]}).iloc[0], mle.predict_draws({"site": ["a"]})
    assert [row.mean_lower, row.mean_upper] == pytest.approx(expected, rel=0.01)
    assert np.quantile(draws, [0.025, 0.975]) == pytest.approx(expected, rel=0.02)
    assert 0.08 < row.p_zero_lower < row.p_zero < row.p_zero_upper < 0.25


@pytest.mark.parametrize("zero_count", [10, 14, 15, 20])
def test_structural_zero_limits_are_likelihood_ratio_limits(zero_count):
    counts = np.repeat(np.arange(7), [zero_count, 27, 27, 18, 9, 4, 1])
    mle = fit("zip", "y ~ 1 | 1", pd.DataFrame({"y": counts}))
    row = mle.predict().iloc[0]

    def compute_loss(rate):
        weight = row.p_structural_upper
        return -np.log(
            weight * (counts == 0) + (1 - weight) * stats.poisson.pmf(counts, rate)
        ).sum()

    statistic = 2 * (mle.loglik + optimize.minimize_scalar(compute_loss, bounds=(1, 4)).fun)
    assert row.p_structural_lower == 0
    assert statistic == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)


def test_binomial_limits_stay_within_trials():
    table = pd.DataFrame({"y": [0, 0, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 4], "n": 5})
    row = fit("zero+binomial", "y ~ 1", table, trials="n").predict({"n": [5]}).iloc[0]
    assert 0 < row.mean_lower < table.y.mean() < row.mean_upper < 5


def test_probability_on_boundary_has_profile_limit():
    mle = fit("binomial", None, pd.DataFrame({"y": [5, 5, 4], "n": [5, 5, 4]}), trials="n")
    row = mle.predict({"n": [3]}).iloc[0]
    expected = 3 * np.exp(-stats.chi2.ppf(0.95, 1) / 2 / 14)
    assert [row.mean_lower, row.mean_upper] == pytest.approx([expected, 3], rel=1e-4)
