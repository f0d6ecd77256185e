import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import zipbayes as zb
from tests.samples import normals
from zipbayes.bayes.nuts.corrected import corrected_subsample
from zipbayes.bayes.nuts.rewrites import without_digamma
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors
from zipbayes.data.sample import Sample
from zipbayes.model.likelihood import loglik
from zipbayes.reduction.binning import compress
from zipbayes.reduction.verification import resample

TWO = zb.GaussianMixture(2)
LINE = zb.Mixture([zb.Poisson()], formula="y ~ x")
PRIORS = {"count[Intercept]": "Normal(0, 3)", "count[x]": "Normal(0, 3)"}


def counts(n):
    rng = np.random.default_rng(n)
    x = rng.normal(size=n)
    return pd.DataFrame({"y": rng.poisson(np.exp(-1 + 0.5 * x)), "x": x})


def assert_exact(posterior, data):
    """Against quadrature of the posterior of LINE, over a grid ten sds wide each way."""
    a, b = (
        np.linspace(-10, 10, 101) * row.sd + row["mean"] for _, row in posterior.table.iterrows()
    )
    a, totals = a[:, None], np.exp(np.outer(b, data.x)).sum(1)
    mass = special.softmax(
        a * data.y.sum() + b * (data.y @ data.x) - np.exp(a) * totals - (a**2 + b**2) / 18
    )
    for values, summary in zip((a, b), posterior.parameters.values(), strict=True):
        mean = (mass * values).sum()
        assert summary.mean == pytest.approx(mean, abs=4 * summary.mcse_mean)
        assert summary.sd == pytest.approx(np.sqrt((mass * (values - mean) ** 2).sum()), rel=0.06)


def tilt_the_subsample(monkeypatch, sds):
    """Moves the subsample's posterior after it has been chosen."""

    def tilted(*arguments):
        density = corrected_subsample(*arguments)
        density._missing.slope[:] += sds
        return density

    monkeypatch.setattr("zipbayes.bayes.nuts.sampler.corrected_subsample", tilted)


@pytest.mark.parametrize(
    "x",
    [
        normals((190_000, 0, 1), (10_000, 0.5, 0.01)),
        np.r_[stats.t(2).rvs(100_000, random_state=1), 500],
    ],
    ids=["narrow", "heavy-tailed"],
)
def test_compression_is_verified_and_keeps_memory_small(faithful, x):
    tracemalloc.start()
    result = zb.compare(TWO, x, draws=300)
    saved = result.to_dict()["posterior"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    posterior, draws = result.posterior, result.posterior.flat[::60]
    errors = (
        loglik(result.problem.layout, draws, result.problem.sample) - posterior.loglik.ravel()[::60]
    )
    assert np.ptp(errors) < 0.01
    assert saved["compression"]["points"] < 3000
    assert result.verdict == "agree"
    assert peak < 100e6


def test_a_compression_that_proves_too_coarse_is_refined(monkeypatch):
    def unchecked(loglik, sample, probes, fewest):
        return compress(sample, fewest or 4), fewest or 4

    monkeypatch.setattr("zipbayes.bayes.nuts.sampler.smallest_binning", unchecked)
    posterior = zb.fit_bayes(TWO, normals((3000, 0, 1), (2000, 4, 1)))
    assert posterior.sampling.attempts > 1
    assert posterior.converged


def test_many_rows_need_only_a_subsample():
    data = counts(200_000)
    posterior = zb.fit_bayes(LINE, data, priors=PRIORS)
    assert posterior.sampling.reduction.points < 5000
    assert not posterior.sampling.reduction.reweighted
    assert_exact(posterior, data)


def test_reweighting_undoes_the_error_of_a_subsample(monkeypatch, tmp_path):
    tilt_the_subsample(monkeypatch, 0.3)  # about twenty Monte Carlo errors
    data = counts(4000)
    result = zb.compare(LINE, data, priors=PRIORS)
    posterior = result.posterior
    assert (posterior.sampling.attempts, posterior.sampling.reduction.reweighted) == (1, True)
    assert_exact(posterior, data)
    exact = loglik(result.problem.layout, posterior.flat[::100], result.problem.sample)
    np.testing.assert_allclose(posterior.loglik.ravel()[::100], exact)
    assert "before reweighting" in str(result)
    assert (
        zb.load(result.save(tmp_path / "saved")).posterior.sampling.reduction
        == posterior.sampling.reduction
    )


def test_a_subsample_past_reweighting_gives_way_to_all_the_rows(monkeypatch):
    tilt_the_subsample(monkeypatch, 3)
    data = counts(3100)
    posterior = zb.fit_bayes(LINE, data, priors=PRIORS)
    assert (posterior.sampling.attempts, posterior.sampling.reduction) == (2, None)
    assert_exact(posterior, data)


def test_a_subsample_keeps_the_rows_that_decide_a_coefficient():
    data = counts(20_000).assign(x=0.0, t=np.linspace(0, 1, 20_000))
    data.loc[[5, 9000, 15_000], ["x", "y"]] = 1, 0  # a rare category with no events
    mle = zb.fit_em(zb.Mixture([zb.Poisson()], formula="y ~ x + offset(t)"), data)
    priors = complete_priors(mle.problem, mle.theta, stated_priors(mle.problem.layout, PRIORS))
    start = np.array([mle.theta[0], -3])
    sample = corrected_subsample(mle.problem, priors, start).sample
    assert len(sample) < 2000
    assert list(sample.frequencies[sample.designs["count"].matrix[1] == 1]) == [1, 1, 1]


def test_a_corrected_subsample_has_no_higher_ground_far_away():
    rng = np.random.default_rng(0)
    x = rng.standard_t(5, (4000, 2)) + 6 * (rng.random((4000, 1)) < 0.1)
    posterior = zb.fit_bayes(TWO, x, draws=20)
    theta = posterior.flat.mean(0)
    density = corrected_subsample(posterior.problem, posterior.priors, theta)
    function, centre = density.function(), posterior.priors.unconstrained(theta)
    density._missing.curvature[:] += np.eye(len(centre)) / 2  # as a poorer subsample would need
    with np.errstate(all="ignore"):
        values = [function(centre + move)[0] for move in rng.normal(0, 10, (300, len(centre)))]
    assert np.nanmax(values) < function(centre)[0]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.floats(0, 3))
def test_resampling_keeps_each_draw_in_turn_as_often_as_it_weighs(seed, spread):
    rng = np.random.default_rng(seed)
    log_weights = rng.normal(1e6, spread, (3, 50))
    kept = resample(log_weights, rng)
    times = np.bincount(kept, minlength=150).reshape(3, 50)
    assert (np.diff(kept) >= 0).all()
    assert list(times.sum(1)) == [50, 50, 50]
    assert (abs(times - 50 * special.softmax(log_weights, 1)) < 1).all()


def test_a_subsample_serves_a_model_of_many_parameters():
    """LAPACK overflows the small stack of a sampler's thread at this size."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(20_000, 120))).add_prefix("x")
    model = zb.Mixture([zb.Poisson()], formula="y ~ " + " + ".join(data))
    posterior = zb.fit_bayes(model, data.assign(y=rng.poisson(30, len(data))), draws=50)
    assert posterior.sampling.reduction.passed
    assert posterior.parameters["count[Intercept]"].mean == pytest.approx(np.log(30), abs=0.006)


def test_binning_keeps_a_heap_of_zeros_among_negative_values():
    sample = Sample.at(np.r_[np.zeros(500), normals((5000, 1, 2))]).tallied()
    binned = compress(sample, 32)
    assert list(binned.frequencies[binned.values == 0]) == [500]


def test_a_subsample_serves_a_size_that_runs_to_infinity():
    data = counts(6000).assign(y=np.random.default_rng(1).poisson(3, 6000))
    model = zb.Mixture([zb.NegativeBinomial()], formula="y ~ x", fixed={"count[x]": 0})
    priors = {"count[Intercept]": "Normal(0, 3)", "size": "LogNormal(1, 2)"}
    posterior = zb.fit_bayes(model, data, priors=priors)
    assert posterior.sampling.reduction.points < 1000

    a, log_size = np.ix_(np.linspace(1.04, 1.16, 61), np.linspace(2, 13, 221))
    values, times = np.unique(data.y, return_counts=True)
    size, mean = np.exp(log_size)[..., None], np.exp(a)[..., None]
    logliks = stats.nbinom.logpmf(values, size, size / (size + mean)) @ times
    mass = special.softmax(logliks - a**2 / 18 - (log_size - 1) ** 2 / 8)
    exact, drawn = (mass * log_size).sum(), np.log(posterior.values("size"))
    assert drawn.mean() == pytest.approx(exact, abs=0.1)
    assert drawn.std() == pytest.approx(np.sqrt((mass * (log_size - exact) ** 2).sum()), rel=0.12)


def test_the_series_for_digamma_is_scipys():
    import pytensor.tensor as pt

    x, values = pt.dvector(), np.geomspace(1e-6, 1e12, 200)
    (series,) = without_digamma([pt.psi(x)])
    assert series.owner.op != pt.psi
    found = series.eval({x: values}, mode="FAST_COMPILE")
    np.testing.assert_allclose(found, special.digamma(values), rtol=1e-10, atol=1e-10)
