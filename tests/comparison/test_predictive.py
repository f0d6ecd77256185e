"""Predictive checks. Draws about the MLE take the sampler's place, so that nothing is compiled."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.comparison.predictive.checks import predictive_checks
from zipbayes.comparison.predictive.misfit import explain_misfit

N = 200_000


def checked(model, data, **options):
    mle = zb.fit_em(model, data, **options)
    draws = np.vstack([mle.theta, mle.plausible()[:400]])
    posterior = SimpleNamespace(
        problem=mle.problem, flat=draws, loglik=-np.arange(len(draws)), seed=0
    )
    checks = predictive_checks(posterior)
    advice = "".join(finding.message for finding in explain_misfit(mle.problem, checks))
    return {check.statistic: check for check in checks}, advice


def regression(rng, response, n=50_000):
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": response(x)})


def two_digits(x):
    unit = 10 ** np.floor(np.log10(x) - 1)
    return (np.round(x / unit) * unit).round(12)


@pytest.mark.parametrize(
    ("model", "simulate"),
    [
        (zb.ZIP(), lambda r: r.poisson(3, N) * (r.random(N) < 0.7)),
        (zb.GaussianMixture(2), lambda r: r.normal(5 * (r.random(N) < 0.4)).round()),
        (zb.named_model("lognormal"), lambda r: two_digits(r.lognormal(0, 1.5, N))),
        (zb.named_model("student"), lambda r: r.standard_t(1.5, 5000)),
        (zb.GaussianMixture(1), lambda r: pd.DataFrame(r.normal(size=(50_000, 2)).round(1))),
        (
            zb.named_model("poisson", formula="y ~ x"),
            lambda r: regression(r, lambda x: r.poisson(np.exp(x / 2))),
        ),
        (
            zb.named_model("lognormal", formula="y ~ x"),
            lambda r: regression(r, lambda x: r.lognormal(x, 2)),
        ),
    ],
)
def test_a_right_model_passes_on_large_and_on_rounded_data(model, simulate):
    assert checked(model, simulate(np.random.default_rng(0)))[1] == ""


def test_a_frequency_table_of_any_size_is_checked_whole():
    from scipy.stats import poisson

    counts = np.random.default_rng(0).multinomial(10**12, poisson.pmf(np.arange(40), 3))
    assert checked(zb.named_model("poisson"), np.arange(40), freq=counts)[1] == ""
    counts[0] += 10**7
    assert "Try zip" in checked(zb.named_model("poisson"), np.arange(40), freq=counts)[1]


def test_slight_overdispersion_shows_in_all_the_rows():
    y = np.random.default_rng(0).negative_binomial(60, 60 / 62, 250_000)
    checks, advice = checked(zb.ZIP(), y)
    assert checks["zeros"].observed == pytest.approx(np.mean(y == 0))
    assert not checks["dispersion"].passed
    assert "can pass for zero inflation. Try negbin, zinb" in advice


def test_slight_overdispersion_shows_in_a_regression():
    rng = np.random.default_rng(0)
    table = regression(rng, lambda x: rng.negative_binomial(30, 30 / (30 + np.exp(1 + x / 3))))
    checks, advice = checked(zb.named_model("poisson", formula="y ~ x"), table)
    excess = np.exp(1 + table.x / 3).mean() / 30
    assert checks["dispersion"].observed == pytest.approx(1 + excess, abs=0.02)
    assert "negbin" in advice


def test_advice_names_a_model_that_fits():
    rng = np.random.default_rng(0)
    assert "Try student" in checked(zb.GaussianMixture(1), rng.standard_t(4, 2000))[1]
    heaped = rng.normal(5, 2, 500) * (rng.random(500) < 0.8)
    assert "Try zero+gaussian" in checked(zb.GaussianMixture(1), heaped)[1]
    columns = pd.DataFrame(rng.standard_t(4, (2000, 2)))
    assert checked(zb.GaussianMixture(1), columns)[1].endswith("Try more components.")
