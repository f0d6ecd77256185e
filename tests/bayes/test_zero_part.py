import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import zipbayes as zb
from zipbayes.bayes.nuts import zero_part
from zipbayes.bayes.nuts.density import Density
from zipbayes.bayes.nuts.geometry import whitening_at_mode
from zipbayes.bayes.nuts.softplus import quadratic_and_softplus
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors
from zipbayes.model.likelihood import loglik


def plain_counts(n):
    rng = np.random.default_rng(n)
    x = rng.normal(size=n)
    return pd.DataFrame({"y": rng.poisson(2.0, n), "x": x})


def first_approximation(model, data, priors=None):
    mle = zb.fit_em(model, data)
    priors = complete_priors(mle.problem, mle.theta, stated_priors(mle.problem.layout, priors))
    whole = Density(priors, mle.problem.sample)
    mode = whitening_at_mode(whole.function(), priors.unconstrained(0 * mle.theta))
    return next(zero_part.approximations(whole, [mode]))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.floats(0.01, 300), st.floats(-20, 20))
def test_the_series_give_softplus_and_its_gradient(seed, spread, level):
    rng = np.random.default_rng(seed)
    slopes, z = rng.normal(0, spread, (2, 50)).astype(np.float32), rng.normal(size=3)
    offsets, weights = np.full(50, level, np.float32), rng.random(50).astype(np.float32)
    nothing = np.zeros(3), np.eye(3), 0.0, np.zeros(3), np.zeros((3, 3))
    value, gradient = quadratic_and_softplus(z, *nothing, ((slopes, offsets, weights),) * 2)
    x = z[:2] @ slopes + offsets
    assert value == pytest.approx(2 * np.logaddexp(0, x) @ weights, rel=2e-5, abs=1e-8)
    expected = 2 * np.r_[slopes @ (weights * special.expit(x)), 0]
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-3 * spread)


def test_a_zero_part_with_no_excess_zeros_has_the_posterior_of_quadrature():
    data = plain_counts(1500)
    priors = dict.fromkeys(("count[Intercept]", "zero[x]", "zero[Intercept]"), "Normal(0, 4)")
    posterior = zb.fit_bayes(zb.ZIP(formula="y ~ 1 | x"), data, priors=priors)
    assert posterior.converged
    assert posterior.sampling.reduction.points == 0

    c, a, b = np.ix_(np.linspace(0.6, 0.83, 24), np.linspace(-22, -1, 85), np.linspace(-7, 7, 71))
    odds, zero = a[..., None] + b[..., None] * data.x.to_numpy(), (data.y == 0).to_numpy()
    log_density = (
        c * data.y.sum()
        - np.exp(c) * (~zero).sum()
        + np.logaddexp(odds[..., zero], -np.exp(c)[..., None]).sum(-1)
        - np.logaddexp(odds, 0).sum(-1)
        - (a**2 + b**2 + c**2) / 32
    )
    mass = special.softmax(log_density)
    for values, summary in zip((c, a, b), posterior.parameters.values(), strict=True):
        mean = (mass * values).sum()
        assert summary.mean == pytest.approx(mean, abs=4 * summary.mcse_mean)
        assert summary.sd == pytest.approx(np.sqrt((mass * (values - mean) ** 2).sum()), rel=0.1)

    exact = loglik(posterior.problem.layout, posterior.flat[::200], posterior.problem.sample)
    np.testing.assert_allclose(posterior.loglik.ravel()[::200], exact, atol=0.05)


def test_the_rows_of_a_category_with_no_events_are_kept_as_they_are():
    data = plain_counts(3000).assign(rare=0.0)
    data.loc[[5, 900, 1500], ["rare", "y"]] = 1, 0
    kept = first_approximation(zb.ZIP(formula="y ~ rare | x"), data).sample
    assert kept.designs["count"].matrix[1].sum() == 3


def test_a_heavy_tailed_prior_is_not_taken_for_a_quadratic():
    model, data = zb.ZIP(formula="y ~ 1 | x"), plain_counts(1500)
    density = first_approximation(model, data, {"zero[x]": "StudentT(nu=30, mu=0, sigma=1)"})
    assert len(density.sample) == zero_part.KEPT_ROWS
