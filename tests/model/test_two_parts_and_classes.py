"""Hurdles, two-part models, trials and known classes, against closed forms and peers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import zipbayes as zb
from zipbayes.model.likelihood import loglik

IRIS = pd.read_csv(zb.bundled("iris.csv"))
ARTICLES = pd.read_csv(zb.bundled("biochemists.csv"))
rng = np.random.default_rng(1)
X = rng.normal(size=400)
TERMS = sm.add_constant(X)


def figures(mle, name, key="estimate"):
    return [getattr(mle.parameters[f"{name}[{term}]"], key) for term in ("Intercept", "x")]


def test_a_hurdle_without_covariates_is_the_zip():
    hurdle, zip_ = (zb.fit_em(zb.named_model(name), ARTICLES.art) for name in ("hurdle", "zip"))
    assert hurdle.loglik == pytest.approx(zip_.loglik)
    assert hurdle.values == pytest.approx({"w": 275 / 915, "lambda": zip_.values["lambda"]})
    assert hurdle.zero_inflation is None


def test_a_hurdle_regression_is_pscls():
    formula = "art ~ fem + mar + kid5 + phd + ment"
    mle = zb.fit_em(zb.named_model("hurdle-negbin", formula=formula), ARTICLES)
    assert mle.loglik == pytest.approx(-1552.5966, abs=1e-3)
    assert mle.values["size"] == pytest.approx(1.8285, abs=1e-3)
    assert mle.values["zero[ment]"] == pytest.approx(-0.08012, abs=1e-4)


@pytest.mark.parametrize("name", ["hurdle", "hurdle-negbin"])
def test_a_hurdle_of_zeros_and_ones_is_a_coin(name):
    mle = zb.fit_em(zb.named_model(name), [0] * 30 + [1] * 10)
    assert mle.loglik == pytest.approx(30 * np.log(0.75) + 10 * np.log(0.25), abs=1e-5)
    assert "boundary" in {finding.code for finding in mle.findings}


def test_a_two_part_gamma_is_a_logit_and_a_glm():
    y = rng.gamma(2, np.exp(9 + 0.5 * X) / 2) * (rng.logistic(size=400) > X)
    mle = zb.fit_em(zb.named_model("zero+gamma", formula="y ~ x"), {"y": y, "x": X})
    logit = sm.Logit(y == 0, TERMS).fit(disp=False)
    glm = sm.GLM(y[y > 0], TERMS[y > 0], sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-12)
    assert figures(mle, "zero") == pytest.approx(logit.params, abs=1e-6)
    assert figures(mle, "zero", "se") == pytest.approx(logit.bse, rel=1e-4)
    assert figures(mle, "mu") == pytest.approx(glm.params, abs=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_one_gaussian_regression_is_least_squares_in_any_unit(unit):
    y = unit * (100 + 2 * X + np.random.default_rng(2).normal(size=400))
    mle = zb.fit_em(zb.GaussianMixture(1, formula="y ~ x"), {"y": y, "x": X})
    ols = sm.OLS(y, TERMS).fit()
    assert figures(mle, "mu") == pytest.approx(ols.params, rel=1e-8)
    assert figures(mle, "mu", "se") == pytest.approx(ols.bse * np.sqrt(398 / 400), rel=1e-5)


def test_a_column_of_trials_gives_the_binomial_glm():
    n = rng.integers(0, 20, 400)
    table = pd.DataFrame({"y": rng.binomial(n, stats.logistic.cdf(X)), "x": X, "n": n})
    mle = zb.fit_em(zb.named_model("binomial", trials="n", formula="y ~ x"), table)
    outcomes = np.column_stack([table.y, n - table.y])[n > 0]
    glm = sm.GLM(outcomes, TERMS[n > 0], sm.families.Binomial()).fit()
    assert mle.loglik == pytest.approx(glm.llf)
    assert figures(mle, "p", "se") == pytest.approx(glm.bse, rel=1e-4)


def test_two_coins_are_do_and_batzoglous():
    mle = zb.fit_em(zb.named_model("binomial", 2, trials=10, fixed={"w[1]": 0.5}), [5, 9, 8, 4, 7])
    assert [mle.values["p[1]"], mle.values["p[2]"]] == pytest.approx([0.52, 0.80], abs=0.005)
    assert 0 < mle.parameters["p[2]"].lower < mle.parameters["p[2]"].upper < 1


def test_a_component_that_always_succeeds_sits_on_the_upper_edge():
    y = np.r_[np.full(40, 30), np.random.default_rng(3).binomial(30, 0.2, 60)]
    mle = zb.fit_em(zb.named_model("binomial", 2, trials=30), y)
    assert mle.converged and mle.values["p[2]"] == 1
    # The likelihood of 1,200 successes is p¹²⁰⁰.
    assert mle.parameters["p[2]"].lower == pytest.approx(np.exp(-1.9207 / 1200), abs=1e-5)


def test_light_tails_put_nu_at_infinity():
    x = np.linspace(-1, 1, 200)
    mle = zb.fit_em(zb.named_model("student"), x)
    assert mle.values["nu"] == np.inf
    assert mle.loglik == pytest.approx(stats.norm(0, x.std()).logpdf(x).sum())


def test_tails_too_heavy_for_a_variance_reach_scipys_fit():
    x = 1e6 + stats.t(0.8).rvs(500, random_state=4)
    nu, centre, scale = stats.t.fit(x - 1e6)
    mle = zb.fit_em(zb.named_model("student"), x)
    assert mle.loglik == pytest.approx(stats.t(nu, centre, scale).logpdf(x - 1e6).sum(), abs=1e-3)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (zb.named_model("binomial", trials=5), [1, 6, 2], r"6 \(row 1\).*no more than the trials"),
        (zb.named_model("binomial", trials="n"), {"y": [1, 6], "n": [9, 5]}, r"6 \(row 1\)"),
        (zb.named_model("binomial", trials="n"), {"y": [1, 2], "n": [9, 2.5]}, "2.5 trials"),
        (zb.named_model("gamma"), [1.0, 0.0, 2.0], r"0 \(row 1\).*positive"),
        (zb.GaussianMixture(2, labels="species"), IRIS, "3 classes"),
        (zb.named_model("gamma", formula="y ~ 1 | x"), {"y": [1, 2], "x": [0, 1]}, "one component"),
    ],
)
def test_what_the_model_cannot_hold_is_refused(model, data, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_em(model, data)


def test_with_every_row_labelled_it_is_discriminant_analysis():
    mle = zb.fit_em(zb.GaussianMixture(covariance="tied", labels="species"), IRIS)
    x = IRIS.drop(columns="species")
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(x, IRIS.species)
    np.testing.assert_allclose(mle.memberships(x), peer.predict_proba(x), atol=1e-6)
    assert mle.values["w[setosa]"] == pytest.approx(1 / 3)


def test_a_labelled_row_counts_for_its_own_component_alone():
    table = pd.DataFrame(
        {"y": [0, 0, 0, 1, 4, 9, 12], "c": ["none", None, "low", None, "low", "high", None]}
    )
    fixed = {"w[none]": 0.2, "w[low]": 0.5, "lambda[low]": 2, "lambda[high]": 10}
    mle = zb.fit_em(zb.named_model("zip", labels="c", fixed=fixed), table)
    y = table.y.to_numpy()
    joint = {
        "none": 0.2 * (y == 0),
        "low": 0.5 * stats.poisson(2).pmf(y),
        "high": 0.3 * stats.poisson(10).pmf(y),
    }
    own = [joint.get(c, sum(joint.values()))[row] for row, c in enumerate(table.c)]
    assert mle.loglik == pytest.approx(np.log(own).sum())


def test_relabelling_beside_a_regressed_point_mass_keeps_the_likelihood():
    y = rng.poisson(np.where(rng.random(400) < 0.3, 3, 20)) * (rng.logistic(size=400) > X)
    mle = zb.fit_em(zb.named_model("zip", 2, formula="y ~ 1 | x"), {"y": y, "x": X})
    layout = mle.problem.layout
    swapped = layout.relabel(mle.theta, np.array([0, 2, 1]))
    assert layout.named(swapped)["w[3,Intercept]"] == -mle.values["w[3,Intercept]"]
    assert loglik(layout, swapped, mle.problem.sample) == pytest.approx(mle.loglik)


def test_columns_that_sum_to_a_total_up_to_rounding_are_named():
    shares = pd.DataFrame(100 * rng.dirichlet([4, 3, 2], 200), columns=list("abc")).round(1)
    with pytest.raises(zb.InputError, match="'a', 'b' and 'c' are collinear up to rounding"):
        zb.fit_em(zb.GaussianMixture(1), shares.assign(other=X[:200]))


def test_highly_correlated_columns_keep_their_standard_errors():
    table = pd.DataFrame({"a": X, "b": X + 1e-3 * rng.normal(size=400)})
    mle = zb.fit_em(zb.GaussianMixture(1), table)
    assert mle.parameters["cov[a,a]"].se == pytest.approx(X.var() * np.sqrt(2 / 400), rel=1e-3)
