"""Expressions, against SciPy's distributions and closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zipbayes as zb
from zipbayes.em import fit

COUNTS = [0] * 35 + [1] * 18 + [2] * 24 + [3] * 20 + [4] * 13 + [5] * 7 + [7] * 3
Z = stats.norm.ppf(0.975)


def estimate(mle, definition):
    return mle.with_quantities({"q": definition}).quantities["q"]


@pytest.fixture(scope="module")
def counts():
    return zb.fit_em(zb.ZIP(), COUNTS)


@pytest.fixture(scope="module")
def flowers():
    rng = np.random.default_rng(0)
    a = rng.normal(size=30) + np.repeat([0, 3], 15)
    table = {"a": a, "b": a + 0.1 * rng.normal(size=30), "kind": np.repeat(["old", "new"], 15)}
    return pd.DataFrame(table), zb.fit_em(zb.GaussianMixture(labels="kind"), pd.DataFrame(table))


def test_functions_of_a_zip(counts):
    w, rate = counts.values.values()
    poisson = stats.poisson(rate)
    right = {
        "mean": np.mean(COUNTS),
        "variance": (1 - w) * rate * (1 + w * rate),
        "sd ^ 2 - sd ** 2 + -λ^2": -(rate**2),
        "density(2)": (1 - w) * poisson.pmf(2),
        "density(2.5) + density(-1)": 0,
        "1 - cdf(3.5)": (1 - w) * poisson.sf(3),
        "quantile(0.9)": poisson.ppf((0.9 - w) / (1 - w)),
        "quantile(0.1)": 0,
        "membership(1, 0)": w / (w + (1 - w) * math.exp(-rate)),
        "exp(log(lambda) / 2e0) - sqrt(abs(-lambda))": 0,
    }
    found = counts.with_quantities({text: text for text in right}).quantities
    assert {text: each.estimate for text, each in found.items()} == pytest.approx(right, abs=1e-7)


def test_a_gaussian_quantile_has_the_textbook_error():
    x = np.random.default_rng(1).normal(1e6, 3, 200)
    mle, z = zb.fit_em(zb.Mixture([zb.Gaussian()]), x), stats.norm.ppf(0.9)
    found = estimate(mle, "quantile(0.9)")
    assert found.estimate == pytest.approx(x.mean() + z * x.std(), abs=1e-6)
    assert found.se == pytest.approx(x.std() * math.sqrt((1 + z * z / 2) / 200), rel=1e-3)
    assert estimate(mle, "density(mu)").estimate == pytest.approx(stats.norm.pdf(0) / x.std())


def test_a_monotone_function_carries_the_interval(counts):
    w, odds = counts.parameters["w"], estimate(counts, "w / (1 - w)")
    assert [odds.lower, odds.upper] == pytest.approx([p / (1 - p) for p in (w.lower, w.upper)])
    assert odds.se == pytest.approx(w.se / (1 - w.estimate) ** 2, rel=1e-5)


def test_a_small_probability_stays_positive(counts):
    tail = estimate(counts, "1 - cdf(14)")
    assert tail.estimate - Z * tail.se < 0 < tail.lower < tail.estimate < tail.upper


def test_a_ratio_through_zero_has_no_limits(counts):
    found = estimate(counts, f"1 / (lambda - {counts.values['lambda'] - 0.05})")
    assert (found.lower, found.upper) == (-math.inf, math.inf)


def test_an_end_where_it_is_undefined_is_left_out(counts):
    rate = counts.parameters["lambda"]
    found = estimate(counts, f"log(lambda - {rate.estimate - 0.05})")
    assert math.isnan(found.lower)
    assert found.upper == pytest.approx(math.log(rate.upper - rate.estimate + 0.05))


def test_on_a_boundary():
    mle = zb.fit_em(zb.ZIP(), [0] * 5 + [1] * 30 + [2] * 30 + [3] * 20)
    odds, upper = estimate(mle, "w / (1 - w)"), mle.parameters["w"].upper
    assert [odds.estimate, odds.lower, odds.upper] == pytest.approx([0, 0, upper / (1 - upper)])
    assert math.isnan(odds.se)
    assert estimate(mle, "mean").se == pytest.approx(math.sqrt(150 / 85 / 85), rel=1e-4)


def test_several_columns_and_classes(flowers):
    table, mle = flowers
    assert estimate(mle, "sd[b]").estimate == pytest.approx(table.b.std(ddof=0))
    old = table[table.kind == "old"]
    r = old.a.corr(old.b)
    found = estimate(mle, "cov[old,a,b] / sqrt(cov[old, a, a] * cov[old,b,b])")
    assert [found.estimate, found.se] == pytest.approx([r, (1 - r * r) / math.sqrt(15)], rel=1e-3)
    fisher = np.tanh(np.arctanh(r) + np.array([-Z, Z]) / math.sqrt(15))
    assert [found.lower, found.upper] == pytest.approx(fisher, abs=1e-4)
    shares = mle.memberships(pd.DataFrame({"a": [1.5], "b": [1.4]}))
    assert estimate(mle, "membership(old, 1.5, 1.4)").estimate == pytest.approx(shares["p[old]"][0])


def test_a_regression_averages_over_its_rows():
    table = {"y": [1, 3, 4, 8, 6], "site": list("aabbb")}
    mle = zb.fit_em(zb.named_model("poisson", formula="y ~ site"), table)
    right = 0.4 * stats.poisson(2).pmf(3) + 0.6 * stats.poisson(6).pmf(3)
    assert estimate(mle, "density(3)").estimate == pytest.approx(right)
    assert estimate(mle, "variance").estimate == pytest.approx(4.4 + 0.24 * 16)
    ratio, own = estimate(mle, "exp(count[site[T.b]])"), mle.parameters["count[site[T.b]]"]
    assert [ratio.lower, ratio.upper] == pytest.approx(np.exp([own.lower, own.upper]))


def test_a_callable_need_not_take_arrays(counts):
    found = estimate(counts, lambda p: max(math.exp(-p["lambda"]), 0) / p["density(0)"])
    assert found == estimate(counts, "exp(-lambda) / density(0)")
    with pytest.raises(zb.InputError, match="one number"):
        estimate(counts, lambda p: [1, 2])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("len('abc')", "len"),
        ("__import__('os')", "__import__"),
        ("w.real", "real"),
        ("lamda", "Did you mean 'lambda'"),
        ("w[1", "never closed"),
        ("2 w", "Cannot read"),
        ("", "Cannot read"),
        ("density", "is a function"),
        ("cdf(1, 2)", "1 argument"),
        ("quantile(95)", "between 0 and 1"),
        ("membership(3, 0)", "component '3'"),
        ("mean[z]", "column 'z'"),
        ("w+" * 600 + "w", "limit"),
        ("-" * 900 + "w", "limit"),
    ],
)
def test_a_bad_one_is_refused_before_fitting(text, named, monkeypatch):
    monkeypatch.setattr(fit, "_best_fit", None)
    with pytest.raises(zb.InputError, match=f"'bad'.*{named}"):
        zb.fit_em(zb.ZIP(), COUNTS, quantities={"bad": text})


def test_an_ambiguous_name_is_refused(flowers):
    for text, named in {"mu[a]": "Name one", "mean": r"mean\[a\]", "cdf(1)": "one column"}.items():
        with pytest.raises(zb.InputError, match=named):
            estimate(flowers[1], text)


def test_the_fitted_moments_stand_beside_the_datas():
    x = np.array([1.0, 2, 4, 40])
    mle, logs = zb.fit_em(zb.Mixture([zb.LogNormal()]), x), np.log(x)
    right = stats.lognorm(logs.std(), scale=np.exp(logs.mean()))
    moments = list(mle.to_dict()["em"]["moments"].values())
    assert moments == pytest.approx([right.mean(), right.std(), x.mean(), x.std()])
    assert "the data have 11.8 and 16.3" in repr(mle)
