"""The search reaches at least the likelihood of the parameters that made the data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import zipbayes as zb
from tests.samples import normals
from zipbayes.em import fit as fitting
from zipbayes.em.search import search, search_from
from zipbayes.em.starts import textbook_start


def codes(fit):
    return {finding.code for finding in fit.findings}


def assert_beats_the_truth(rng, sizes, means, factors):
    """The truth is each cluster's own mean and covariance, which is close to the optimum."""
    parts = [
        mean + rng.normal(size=(n, len(mean))) @ factor.T
        for n, mean, factor in zip(sizes, means, factors, strict=True)
    ]
    x = np.vstack(parts)
    joint = [
        np.log(len(part) / len(x))
        + stats.multivariate_normal(part.mean(0), np.cov(part.T, bias=True)).logpdf(x)
        for part in parts
    ]
    assert zb.fit_em(zb.GaussianMixture(len(parts)), x).loglik > logsumexp(joint, 0).sum() - 1


@pytest.mark.parametrize("seed", range(2))
def test_a_component_narrower_than_a_bin(seed):
    rng = np.random.default_rng(seed)
    assert_beats_the_truth(rng, [100_000, 60], [[0], [0.6]], np.array([[[1]], [[1e-4]]]))


@pytest.mark.parametrize("d", [2, 4])
def test_a_cluster_that_a_subsample_barely_holds(d):
    factors = np.array([1, 0.02])[:, None, None] * np.eye(d)
    assert_beats_the_truth(np.random.default_rng(d), [30_000, 50], np.eye(d)[:2] / 2, factors)


def test_many_clusters_of_unequal_sizes():
    rng = np.random.default_rng(0)
    means = 9.0 * np.indices((4, 4)).reshape(2, -1).T
    factors = np.eye(2) + rng.normal(0, 0.3, (16, 2, 2))
    assert_beats_the_truth(
        rng, rng.permutation(np.geomspace(15, 400, 16).astype(int)), means, factors
    )


@pytest.mark.parametrize("sizes", [(200, 200), (320, 80)])
def test_thin_parallel_clusters(sizes):
    rng = np.random.default_rng(1)
    turn = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    factor = turn * np.r_[0.5, np.full(11, 10)]
    assert_beats_the_truth(rng, sizes, np.outer([0, 4], turn[:, 0]), [factor, factor])


def test_a_small_cluster_in_many_columns_lets_go_of_strays():
    rng = np.random.default_rng(2)
    factors = np.array([1, 0.6])[:, None, None] * np.eye(12)
    assert_beats_the_truth(rng, [900, 40], [np.zeros(12), np.full(12, 0.9)], factors)


@pytest.mark.parametrize("size", range(14, 19))
def test_small_clusters_of_any_size(size):
    factors = [np.eye(2), np.eye(2)]
    assert_beats_the_truth(np.random.default_rng(0), [size, 60], [[0, 0], [30, 0]], factors)


def test_a_dozen_close_values_are_a_component():
    factors = np.array([[[1]], [[1e-4]]])
    assert_beats_the_truth(np.random.default_rng(0), [300, 12], [[0], [0.5]], factors)


def test_a_narrow_optimum_that_is_set_aside_is_reported():
    mle = zb.fit_em(zb.GaussianMixture(2), normals((150, 0, 1), (150, 1.5, 1), (6, 0.5, 1e-4)))
    assert min(mle.values["sigma[1]"], mle.values["sigma[2]"]) > 0.1
    assert "degenerate" in codes(mle)


def test_a_lone_component_cannot_collapse_onto_ties():
    x = np.r_[np.zeros(50), np.full(400, 5.0), 6.0]
    mle = zb.fit_em(zb.named_model("zero+lognormal"), x)
    assert mle.values["sigma"] == pytest.approx(np.log(x[50:]).std())
    assert "degenerate" not in codes(mle)


def test_a_spare_component_leaves_the_fit_without_it():
    x = np.array([-1.3, -0.2, 0.1, 1.5])
    mle = zb.fit_em(zb.GaussianMixture(2), x)
    assert mle.loglik == pytest.approx(stats.norm(x.mean(), x.std()).logpdf(x).sum())
    assert "fewer components" in str(mle.findings)


@pytest.mark.parametrize("model", [zb.GaussianMixture(30, "shared"), zb.GaussianMixture(6)])
def test_many_spare_components_still_converge(model):
    x = pd.read_csv(zb.bundled("galaxies.csv")).iloc[:, 0]
    mle = zb.fit_em(model, x)
    assert mle.converged
    assert mle.loglik > zb.fit_em(model.repeated(3), x).loglik + 5


def lines(rng, coefficients, sd, n=300):
    x, line = rng.normal(size=n), rng.integers(len(coefficients), size=n)
    intercept, slope = np.transpose(coefficients)[:, line]
    return pd.DataFrame({"x": x, "y": intercept + slope * x + rng.normal(0, sd, n)})


@pytest.mark.parametrize("truth", [[(0, -2), (0, 0.3), (0, 2)], [(0, 9), (1.5, 9), (3, 9)]])
def test_crossing_and_parallel_lines(truth):
    table = lines(np.random.default_rng(0), truth, 0.2)
    values = zb.fit_em(zb.named_model("gaussian", 3, formula="y ~ x"), table).values
    found = [(values[f"mu[{j},Intercept]"], values[f"mu[{j},x]"]) for j in (1, 2, 3)]
    np.testing.assert_allclose(sorted(found, key=sum), truth, atol=0.1)


def test_a_line_through_a_few_points_is_set_aside():
    table = lines(np.random.default_rng(1), [(0, 1), (1, 0.5)], 1, n=60)
    table.loc[:4, "y"] = 3 * table.x[:5] + [0, 1e-6, -1e-6, 0, 1e-6]
    model = zb.named_model("gaussian", 2, formula="y ~ x")
    values = zb.fit_em(model, table).values
    assert min(values["sigma[1]"], values["sigma[2]"]) > 0.01
    onto_it = {"w[2]": 0.1, "mu[2,Intercept]": 0, "mu[2,x]": 3, "sigma[2]": 1e-5}
    with pytest.raises(zb.InputError, match="degenerate"):
        zb.fit_em(model, table, start=onto_it)


def test_one_label_for_each_class_names_the_clusters():
    x = normals((100, 12, 1), (100, 0, 1), (100, 6, 1))
    known = pd.Series({0: "a", 100: "b", 200: "c"}).reindex(range(300))
    model = zb.named_model("gaussian", labels="known")
    values = zb.fit_em(model, pd.DataFrame({"x": x, "known": known})).values
    assert [values[f"mu[{name}]"] for name in "abc"] == pytest.approx([12, 0, 6], abs=0.3)


def test_separation_beyond_a_finite_optimum():
    """The limit is known: the zeros past the last count are structural, and no other zero is."""
    rng = np.random.default_rng(3)
    z = rng.normal(size=400)
    y = rng.negative_binomial(1, 0.25, 400) * (rng.random(400) > expit(-2.5 - z)) * (z < 1.9)
    table = pd.DataFrame({"y": y, "z": z})
    limit = zb.fit_em(zb.named_model("negbin"), y[z <= z[y > 0].max()]).loglik
    mle = zb.fit_em(zb.ZINB(formula="y ~ 1 | z"), table)
    assert mle.loglik == pytest.approx(limit, abs=1e-3)
    assert "boundary" in codes(mle)


def test_a_profile_that_passes_the_optimum_restarts_the_search(monkeypatch):
    x = normals((60, 0, 1), (60, 6, 1))
    best = zb.fit_em(zb.GaussianMixture(2), x)

    def stopping_short(problem, seed, count, hints):
        if hints:
            return search(problem, seed, count, hints)
        record = search_from(problem, textbook_start(problem.layout, problem.sample, {}))
        (optimum,) = record.optima
        theta = optimum.solution.theta + 0.5 * (np.array(problem.layout.names) == "mu[1]")
        near = replace(optimum.solution.near, loglik=best.loglik - 5)
        optimum.solution = replace(optimum.solution, theta=theta, near=near)
        return record

    monkeypatch.setattr(fitting, "search", stopping_short)
    assert zb.fit_em(zb.GaussianMixture(2), x).loglik < best.loglik - 1
    assert zb.fit_em(zb.GaussianMixture(2), x, intervals="profile").values == pytest.approx(
        best.values
    )


def test_draws_in_another_basin_replace_a_local_optimum():
    model, x = zb.GaussianMixture(2), normals((100, 0, 1), (100, 8, 1), (100, 30, 1))
    best = zb.fit_em(model, x)
    local = replace(zb.fit_em(model, x, start={"mu[1]": 0, "mu[2]": 19, "sigma[1]": 1}), start={})
    assert local.loglik < best.loglik - 20
    assert fitting.refit_from(best, local.theta[None]) is best
    draws = np.array([local.theta, best.theta * [1, 1, 1.2, 1.1, 3, 3]])
    assert fitting.refit_from(local, draws).loglik == pytest.approx(best.loglik)


def test_a_refit_keeps_the_users_bootstrap():
    model, x = zb.GaussianMixture(2), normals((100, 0, 1), (100, 8, 1), (100, 30, 1))
    options = {"intervals": "bootstrap", "replicates": 30}
    best = zb.fit_em(model, x, **options)
    local = zb.fit_em(model, x, start={"mu[1]": 0, "mu[2]": 19, "sigma[1]": 1}, **options)
    refit = fitting.refit_from(replace(local, start={}), best.theta[None], replicates=30)
    np.testing.assert_allclose(refit.table.lower, best.table.lower, rtol=1e-4)
