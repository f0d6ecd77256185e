"""Figures from publications and from R 4.2 (mclust 6.0.0, pscl 1.5.5, flexmix 2.3-18).

R's are the best non-degenerate optimum of up to 2,000 starts, polished by optim.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.mixture import GaussianMixture

import zipbayes as zb


def data(name):
    return pd.read_csv(zb.bundled(f"{name}.csv"))


def test_nests():
    mle = zb.fit_em(zb.ZIP(), data("nests"), freq="nests")
    assert mle.values == pytest.approx({"w": 0.3986136, "lambda": 3.0651397}, abs=1e-7)
    assert mle.loglik == pytest.approx(-522.7186416, abs=1e-7)
    assert mle.bic == pytest.approx(1056.845, abs=1e-3)
    assert list(mle.table.se) == pytest.approx([0.03024006, 0.14137488], rel=1e-5)
    assert mle.findings == []


def test_nests_by_the_textbook():
    mle = zb.fit_em(zb.ZIP(), data("nests"), freq="nests", stop="q")
    assert len(mle.trace) == 8
    assert mle.trace[0].q == pytest.approx(-576.5911343956, abs=1e-8)
    assert [f"{value:.2f}" for value in mle.values.values()] == ["0.40", "3.07"]
    assert np.all(np.diff([step.loglik for step in mle.trace]) > 0)


def test_one_worked_step():
    model, x = zb.GaussianMixture(k=2, sd=1), data("two_normals")
    start = {"w[1]": 0.3, "mu[1]": 3, "mu[2]": 5}
    memberships = zb.e_step(model, x, start)
    assert memberships[:4, 0] == pytest.approx(
        [0.63733037, 0.01115698, 0.91619343, 0.15721146], abs=1e-8
    )
    values = zb.m_step(model, x, memberships)
    assert [values["mu[1]"], values["mu[2]"]] == pytest.approx([2.86925, 5.062976], abs=1e-5)
    assert round(values["w[1]"], 3) == 0.305
    one_step = zb.fit_em(model, x, start=start, steps=1)
    assert one_step.values == pytest.approx(values)
    assert [finding.code for finding in one_step.findings] == ["not-converged"]


@pytest.mark.parametrize(
    ("name", "columns", "model", "loglik", "n_params"),
    [
        ("faithful", ["waiting"], zb.GaussianMixture(2), -1034.001749832, 5),
        ("faithful", ["waiting"], zb.GaussianMixture(2, "shared"), -1034.001760358, 4),
        ("faithful", ["eruptions", "waiting"], zb.GaussianMixture(2), -1130.263960185, 11),
        ("galaxies", ["velocity"], zb.GaussianMixture(3), -203.1792279651, 8),
        ("biochemists", ["art"], zb.named_model("negbin"), -1609.93674317, 2),
        ("biochemists", ["art"], zb.ZINB(), -1609.93674317, 3),
        ("biochemists", ["art"], zb.PoissonMixture(2), -1624.722340389, 3),
    ],
)
def test_optima(name, columns, model, loglik, n_params):
    mle = zb.fit_em(model, data(name)[columns])
    assert (mle.loglik, mle.n_params) == (pytest.approx(loglik, abs=1e-6), n_params)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("form", "loglik"),
    [
        ("full", -180.1854771),
        ("tied", -256.3540431),
        ("diag", -306.8604605),
        ("spherical", -384.3140951),
    ],
)
def test_iris_avoids_its_spurious_optimum(form, loglik, seed):
    mle = zb.fit_em(zb.GaussianMixture(3, covariance=form), data("iris").iloc[:, :4], seed=seed)
    assert mle.loglik == pytest.approx(loglik, abs=1e-5)


def test_london_deaths_is_found_and_called_weak():
    mle = zb.fit_em(zb.PoissonMixture(2), data("london_deaths"), freq="freq")
    assert mle.loglik == pytest.approx(-1989.945859883, abs=1e-7)
    assert mle.values["w[1]"] == pytest.approx(0.3598854, abs=1e-5)
    assert [finding.code for finding in mle.findings] == ["weakly-identified"]


def test_galaxies_choose_six():
    selection = zb.select([zb.GaussianMixture(k, "shared") for k in range(1, 8)], data("galaxies"))
    published = [489.49, 478.33, 451.14, 450.70, 453.28, 446.90, 450.18]
    assert list(selection.table.bic) == pytest.approx(published, abs=0.006)
    assert selection.to_dict()["best"] == {"model": "gaussian", "k": 6}


@pytest.mark.parametrize(("columns", "n"), [(1, 40_000), (3, 20_000)])
def test_large_samples_match_scikit_learn(columns, n):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(n, columns)) * rng.choice([1, 1.5], (n, 1), p=[0.7, 0.3])
    x[: n // 3] += 5
    peer = GaussianMixture(2, tol=1e-12, reg_covar=0, max_iter=1000, random_state=0).fit(x)
    mle = zb.fit_em(zb.GaussianMixture(2), x)
    assert mle.loglik == pytest.approx(peer.score(x) * n, abs=1e-4)
    assert mle.bic == pytest.approx(peer.bic(x), abs=1e-3)
    np.testing.assert_allclose(mle.density(x[:9]), np.exp(peer.score_samples(x[:9])), rtol=1e-3)
