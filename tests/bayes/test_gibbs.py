from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import zipbayes as zb
from tests.samples import normals
from zipbayes.bayes.gibbs.agreement import gap_from_pymc
from zipbayes.bayes.gibbs.indicators import draw_counts
from zipbayes.bayes.gibbs.sweep import Sweep
from zipbayes.families.conjugacy import InverseWishart
from zipbayes.model.likelihood import loglik

RNG = np.random.default_rng(0)
APART = normals((25, 0, 1), (35, 6, 1.5))
X = RNG.normal(3, 1, 60)
LINES = pd.DataFrame({"y": APART * 2 + X, "x": X, "t": X / 9})
PLANE = pd.DataFrame({"a": APART, "b": 0.15 * APART + X})
TRIALS = RNG.integers(20, 30, 60)
COINS = pd.DataFrame({"y": RNG.binomial(TRIALS, np.repeat([0.2, 0.8], 30)), "n": TRIALS})
KNOWN = pd.DataFrame({"y": X, "class": ["p", "q", None] * 20})
TWO = [zb.Gaussian()] * 2
CASES = {
    "poissons": (zb.Mixture([zb.Poisson()] * 2), RNG.poisson(np.repeat([2, 15], 30))),
    "binomials": (zb.Mixture([zb.Binomial("n")] * 2), COINS),
    "two-part": (zb.named_model("zero+lognormal"), np.r_[np.zeros(9), np.exp(X)]),
    "unlike": (zb.Mixture([zb.Exponential(), zb.Gaussian()]), np.r_[RNG.exponential(1, 40), X + 9]),
    "shared": (zb.Mixture(TWO, shared=["sigma"]), APART),
    "fixed": (zb.Mixture(TWO, fixed={"mu[1]": 0, "sigma[2]": 1.5, "w[1]": 0.4}), APART),
    "labels": (zb.Mixture(TWO, labels="class"), KNOWN),
    "lines": (zb.Mixture(TWO, formula="y ~ x + offset(t)"), LINES),
    "fixed slope": (zb.Mixture(TWO[:1], formula="y ~ x", fixed={"mu[x]": 1}), LINES),
    "fixed centre": (zb.Mixture(TWO[:1], fixed={"mu[a]": 3}), PLANE),
    **{
        form: (zb.Mixture([zb.Gaussian(form)] * 2), PLANE)
        for form in ("full", "tied", "diag", "spherical")
    },
}


def test_gibbs_finds_the_exact_posterior_of_a_zip(nests):
    priors = {"w": "Beta(1, 1)", "lambda": "Exponential(1)"}
    posterior = zb.fit_bayes(zb.ZIP(), nests.problem.data, priors=priors, sampler="gibbs")
    assert (posterior.sampler, posterior.converged) == ("gibbs", True)
    for name, mean, sd in (("w", 0.3983473, 0.0301499), ("lambda", 3.0499871, 0.1406979)):
        summary = posterior.parameters[name]
        assert summary.mean == pytest.approx(mean, abs=4 * summary.mcse_mean)
        assert summary.sd == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("case", CASES)
def test_the_draws_obey_steins_identities(case):
    """Under a density p, the slope of log p has mean 0, and its covariance with the value is −1."""
    posterior = zb.fit_bayes(*CASES[case], sampler="gibbs")
    layout, sample, draws = posterior.problem.layout, posterior.problem.sample, posterior.flat
    assert posterior.converged
    np.testing.assert_array_equal(draws[:, layout.held].std(0) < 1e-12, True)
    for index in np.setdiff1d(np.flatnonzero(~layout.held), layout.free_weights[-1:]):
        step = np.zeros(len(layout))
        step[index] = 1e-5 * draws[:, index].std()
        if index in layout.free_weights:
            step[layout.free_weights[-1]] = -step[index]
        up, down = (
            loglik(layout, moved, sample) + posterior.priors.log_density(moved)
            for moved in (draws + step, draws - step)
        )
        slopes = (up - down) / (2 * step[index])
        assert abs(slopes.mean()) < 0.07 * slopes.std(), layout.names[index]
        products = slopes * (draws[:, index] - draws[:, index].mean())
        assert products.mean() == pytest.approx(-1, abs=0.07 * products.std())


@pytest.mark.parametrize("case", ["lines", "full", "labels"])
def test_the_pymc_model_confirms_the_draws_and_would_refute_others(case):
    posterior = zb.fit_bayes(*CASES[case], sampler="gibbs", draws=20)
    arguments = posterior.priors, posterior.problem.sample, posterior.flat
    assert gap_from_pymc(*arguments, posterior.loglik.ravel()) < 1e-8
    assert gap_from_pymc(*arguments, 1.01 * posterior.loglik.ravel()) > 1e-3


@pytest.mark.parametrize(
    ("model", "priors", "cause"),
    [
        (zb.ZIP(), {"lambda": "HalfNormal(3)"}, r"prior of lambda, HalfNormal\(sigma=3\).*Gamma"),
        (zb.ZIP(), {"w": "Uniform(0.1, 0.9)"}, "prior of w, Uniform"),
        (zb.Mixture(TWO), {"sigma": "InverseGamma(2, 1)"}, r"sigma\^2=InverseGamma"),
        (zb.ZINB(), {}, "has no conjugate prior"),
    ],
)
def test_a_prior_that_rules_gibbs_out_is_named(model, priors, cause):
    with pytest.raises(zb.InputError, match=cause):
        zb.fit_bayes(model, [0, 0, 0, 1, 2, 3, 7, 8, 9, 12] * 5, priors=priors, sampler="gibbs")


def test_one_step_can_be_replaced(nests):
    sweep = Sweep.of(nests.posterior.priors, nests.problem.sample)
    weights, rate = sweep.steps
    crossed = replace(weights, update=lambda prior, counts: prior.given(counts[:, ::-1]))
    starts = np.tile(nests.mle.theta, (8, 1))
    right, wrong = (
        replace(sweep, steps=(step, rate)).run(RNG, starts, 100)[0][..., 0].mean()
        for step in (weights, crossed)
    )
    assert right == pytest.approx(0.398, abs=0.01)
    assert wrong == pytest.approx(0.59, abs=0.03)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([1, 7]))
def test_every_observation_goes_to_one_component_by_its_memberships(seed, k, frequency):
    rng = np.random.default_rng(seed)
    memberships = np.tile(rng.dirichlet(np.ones(k), 3).T, (4000, 1, 1))
    counts = draw_counts(rng, memberships, np.full(3, float(frequency)))
    assert (counts.sum(1) == frequency).all()
    np.testing.assert_allclose(counts.mean(0) / frequency, memberships[0], atol=0.04)


def test_the_inverse_wishart_is_scipys():
    scale = np.array([[2, 0.9, 0], [0.9, 1, 0.3], [0, 0.3, 5]])
    ours = InverseWishart(np.full(3000, 5.0), np.tile(scale, (3000, 1, 1))).draw(RNG)
    theirs = stats.invwishart(5, scale).rvs(3000, random_state=1)
    for a, b in zip(*np.triu_indices(3), strict=True):
        assert stats.ks_2samp(ours[:, a, b], theirs[:, a, b]).pvalue > 1e-3


def test_both_samplers_agree_under_an_inverse_wishart(faithful_2d):
    gibbs, problem = faithful_2d.posterior, faithful_2d.problem
    nuts = zb.fit_bayes(problem.model, problem.data, sampler="nuts")
    assert (gibbs.sampler, nuts.sampler) == ("gibbs", "nuts")
    assert "Gibbs was used because" in str(gibbs)
    assert (abs(gibbs.table["mean"] - nuts.table["mean"]) < 0.1 * nuts.table.sd).all()
    np.testing.assert_allclose(gibbs.table.sd, nuts.table.sd, rtol=0.08)
