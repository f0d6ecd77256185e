import sys
import threading
import warnings
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import zipbayes as zb
from tests.samples import normals
from zipbayes.bayes.diagnostics.summaries import least_bfmi
from zipbayes.bayes.nuts import density
from zipbayes.bayes.nuts.chains import NutsSettings, run_chains
from zipbayes.bayes.nuts.geometry import Whitening
from zipbayes.bayes.nuts.sampler import Nuts
from zipbayes.model.likelihood import loglik
from zipbayes.model.relabelling import align
from zipbayes.progress import Stage

TWO = zb.GaussianMixture(2)


def test_the_sampler_finds_the_exact_posterior(nests):
    for name, mean, sd in (("w", 0.3983473, 0.0301499), ("lambda", 3.0499871, 0.1406979)):
        summary = nests.posterior.parameters[name]
        assert summary.mean == pytest.approx(mean, abs=4 * summary.mcse_mean)
        assert summary.sd == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("fit", ["nests", "faithful", "faithful_2d", "owls"])
def test_both_engines_compute_one_likelihood(fit, request):
    posterior = request.getfixturevalue(fit).posterior
    ours = loglik(posterior.problem.layout, posterior.flat[::400], posterior.problem.sample)
    np.testing.assert_allclose(posterior.loglik.ravel()[::400], ours, rtol=1e-10)


def test_a_seed_reproduces_and_the_compiled_model_is_reused(nests):
    compiled, model = len(density._COMPILED), nests.posterior.pymc_model
    priors = {"lambda": "Exponential(0.1)"}
    first, again, other = (
        zb.fit_bayes(zb.ZIP(), [0, 0, 0, 4, 6, 5], priors=priors, draws=50, seed=seed)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.draws, again.draws)
    assert not np.array_equal(first.draws, other.draws)
    assert len(density._COMPILED) == compiled
    assert isinstance(model, pm.Model)
    assert [rv.name for rv in model.free_RVs] == ["w", "lambda"]
    assert len(model.coords["observation"]) == 300


def test_the_draws_do_not_depend_on_the_cores(owls, monkeypatch):
    def draws(threaded):
        monkeypatch.setattr("zipbayes.bayes.nuts.chains.THREADED_GRADIENT", threaded)
        return zb.fit_bayes(owls.problem.model, owls.problem.data, draws=100).draws

    np.testing.assert_array_equal(draws(0), draws(np.inf))


def test_other_threads_run_while_a_gradient_is_computed(owls):
    priors, sample = owls.posterior.priors, owls.problem.sample
    function = density.Density(priors, sample).function()
    point, asked, ran = priors.unconstrained(owls.mle.theta), threading.Event(), []
    other = threading.Thread(target=lambda: asked.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so that only a call which lets go of the lock lets it run
    try:
        other.start()
        asked.set()
        assert any(function(point) and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)


def test_rows_in_blocks_count_the_prior_once(owls):
    priors, sample = owls.posterior.priors, owls.problem.sample
    repeated = sample.take(np.tile(np.arange(len(sample)), 40))
    weighted = replace(sample, frequencies=40 * sample.frequencies)
    point = priors.unconstrained(owls.mle.theta) + 0.1
    many, one = (density.Density(priors, s).function()(point) for s in (repeated, weighted))
    np.testing.assert_allclose(np.hstack(many), np.hstack(one), rtol=1e-10)


def test_chains_start_where_they_are_told():
    def two_islands(point):
        gap = point - np.where(point > 0, 50, -50)
        return float(-0.5 * gap @ gap), -gap

    for centre in (-50, 50):
        stage = Stage("Sampling")
        z, _, _ = run_chains(
            lambda: two_islands,
            Whitening(np.array([centre]), np.eye(1)),
            2,
            50,
            NutsSettings(50, 0.8, 1),
            0,
            stage,
        )
        assert np.abs(z).max() < 6
        assert stage.done == 2 * (50 + 50)


def test_arviz_accepts_the_posterior_and_agrees_on_loo(nests, faithful):
    for result in (nests, faithful):
        tree = result.posterior.to_arviz()
        assert set(arviz_stats.summary(tree).index) >= set(result.table.index)
        theirs, ours = arviz_stats.loo(tree), result.posterior.loo
        assert theirs.n_data_points == result.problem.data.n
        assert (ours.elpd, ours.se, ours.p) == pytest.approx(
            (theirs.elpd, theirs.se, theirs.p), abs=0.05
        )


def test_a_nan_diagnostic_never_passes(nests):
    stuck = replace(nests.posterior, draws=np.tile(nests.posterior.draws[:1, :1], (4, 1000, 1)))
    assert not stuck.converged
    assert replace(nests, posterior=stuck).verdict == "unreliable"


@pytest.mark.parametrize(("a", "b"), [(1e-7, 0), (1e7, 1e10), (1, 1e10)])
def test_posteriors_follow_the_units(faithful, a, b):
    x = faithful.problem.data.rows.values
    moved, plain = zb.fit_bayes(TWO, a * x + b).table, faithful.posterior.table
    scales = np.array([1, 1, a, a, a, a])
    back = (moved["mean"] - np.array([0, 0, b, b, 0, 0])) / scales
    assert (abs(back - plain["mean"]) < 0.1 * plain.sd).all()
    np.testing.assert_allclose(moved.sd / scales, plain.sd, rtol=0.08)
    assert moved.ess_bulk.min() > 1000


def test_relabelling_undoes_switches_when_means_are_equal():
    result = zb.compare(TWO, normals((400, 0, 1), (300, 0, 6)))
    assert result.verdict == "agree"
    layout, draws = result.problem.layout, result.posterior.flat
    swaps = np.random.default_rng(0).permuted(np.tile([0, 1], (len(draws), 1)), axis=1)
    scrambled = layout.relabel(draws, swaps)
    order = align(layout, scrambled, result.mle.theta, result.problem.reduced, [[0, 1]], 10)
    assert not np.array_equal(scrambled, draws)
    np.testing.assert_array_equal(layout.relabel(scrambled, order), draws)


def test_a_second_mode_is_not_hidden():
    side, middle = normals((100, 12, 1)), normals((50, 0, 1), seed=1)
    posterior = zb.fit_bayes(TWO, np.r_[-side, middle, -middle, side])
    assert posterior.sampling.modes[:2] == pytest.approx([0.5, 0.5], abs=0.05)
    assert not posterior.converged
    assert "chains stayed in different ones" in posterior.findings[0].message


def test_heavily_rounded_data_do_not_collapse():
    result = zb.compare(TWO, normals((600, 0, 0.7), (400, 7, 0.7)).round())
    assert (result.verdict, result.findings) == ("agree", [])
    assert result.posterior.values("sigma[1]").min() > 0.6


def test_predictions_average_over_the_posterior(nests):
    w, rate = (nests.posterior.values(name) for name in ("w", "lambda"))
    zero = w + (1 - w) * np.exp(-rate)
    densities = [zero.mean(), ((1 - w) * stats.poisson.pmf(3, rate)).mean()]
    assert list(nests.posterior.density([0, 3])) == pytest.approx(densities)
    assert list(nests.posterior.structural_zero([0, 3])) == pytest.approx([(w / zero).mean(), 0])
    assert (nests.posterior.simulate(20_000) == 0).mean() == pytest.approx(128 / 300, abs=0.1)


def test_regression_predictions_agree_between_engines(owls):
    rows = owls.problem.data.frame.head(5)
    np.testing.assert_allclose(owls.posterior.predict(rows), owls.mle.predict(rows), rtol=0.04)


def test_a_curable_failure_is_sampled_again(monkeypatch):
    monkeypatch.setattr(
        "zipbayes.bayes.nuts.sampler.SETTINGS",
        (NutsSettings(20, 0.01, 1), NutsSettings(200, 0.8, 1)),
    )
    posterior = zb.fit_bayes(zb.ZIP(), [0, 0, 0, 4, 6, 5] * 10, sampler="nuts")
    assert (posterior.sampling.attempts, posterior.converged) == (2, True)
    automatic = zb.fit_bayes(zb.ZIP(), [0, 0, 0, 4, 6, 5] * 10)
    assert (automatic.sampler, automatic.converged) == ("gibbs", True)
    assert "NUTS failed its checks" in str(automatic)
    assert "Gap from PyMC" in [check.name for check in automatic.checks]


def test_plain_pymc_takes_over_when_an_internal_has_gone(nests, monkeypatch):
    monkeypatch.delattr("nutpie.compiled_pyfunc.from_pyfunc")
    priors = {"w": "Beta(1, 1)", "lambda": "Exponential(1)"}
    posterior = zb.fit_bayes(zb.ZIP(), nests.problem.data, priors=priors, chains=2, draws=300)
    assert posterior.sampler == "pymc"
    assert "this release of nutpie has changed" in posterior.sampling.reason
    assert all(abs(error["error_in_mcse"]) < 4 for error in posterior.exact_errors().values())


def test_fits_in_threads_keep_their_data_and_the_warning_filters(nests):
    samples = [[0, 0, mean, mean + 1] * 10 for mean in (3, 10, 30, 100)]
    priors = {"lambda": "Exponential(0.01)"}

    def draws(counts):
        return zb.fit_bayes(zb.ZIP(), counts, priors=priors, draws=100).draws

    alone, filters = list(map(draws, samples)), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(draws, samples * 3)), alone * 3)
    assert warnings.filters == filters


def test_a_users_float32_does_no_harm(nests, monkeypatch):
    import pytensor

    arguments = {"priors": {"lambda": "Exponential(1)"}, "draws": 50}
    usual = zb.fit_bayes(zb.ZIP(), nests.problem.data, **arguments)
    monkeypatch.setattr("zipbayes.bayes.nuts.density._COMPILED", OrderedDict())
    with pytensor.config.change_flags(floatX="float32"):
        single = zb.fit_bayes(zb.ZIP(), nests.problem.data, **arguments)
    np.testing.assert_array_equal(single.draws, usual.draws)


def test_bfmi_is_of_consecutive_energies(nests, monkeypatch):
    """Energies eight transitions apart are nearly independent, which would give about 2."""
    monkeypatch.setattr("zipbayes.bayes.nuts.sampler.SETTINGS", (NutsSettings(200, 0.8, 8, 1),))
    priors = {"lambda": "Exponential(1)"}
    record = zb.fit_bayes(
        zb.ZIP(), nests.problem.data, priors=priors, draws=200, sampler="nuts"
    ).sampling
    assert record.bfmi < 1.3 < least_bfmi(record.statistics["energy"])
    assert record.to_dict()["reached_max_treedepth"] > 400


def test_a_sound_run_that_is_a_little_short_is_joined_to_another(nests, monkeypatch):
    monkeypatch.setattr("zipbayes.bayes.diagnostics.summaries.LEAST_ESS", 10**6)
    attempts = []
    trying = Nuts.try_harder

    def recording(self, last):
        attempts.append(last)
        return len(attempts) == 1 and trying(self, last)

    monkeypatch.setattr(Nuts, "try_harder", recording)
    zb.fit_bayes(zb.ZIP(), nests.problem.data, sampler="nuts")
    first, joined = attempts
    np.testing.assert_array_equal(joined.draws[:, :500], first.draws[:, 1::2])
    assert not np.isin(joined.draws[:, 500:], first.draws).any()
    exact = loglik(joined.problem.layout, joined.flat, joined.problem.sample)
    np.testing.assert_allclose(joined.loglik.ravel(), exact)


def test_too_many_coefficients_are_refused_before_any_fit():
    data = pd.DataFrame(
        {"g": [f"g{i % 501}" for i in range(1503)], "y": [0, 1, 4, 2, 0] * 300 + [1] * 3}
    )
    with pytest.raises(zb.InputError, match="1,002 coefficients are past the limit"):
        zb.compare(zb.ZIP(formula="y ~ g"), data)


def test_nuts_is_not_tried_where_many_components_trade_roles(monkeypatch):
    monkeypatch.setattr("zipbayes.bayes.diagnostics.summaries.LEAST_ESS", 10**6)
    monkeypatch.setattr("zipbayes.bayes.fit.MOST_ATTEMPTS", 1)
    monkeypatch.setattr(Nuts, "__init__", lambda *_: pytest.fail("NUTS was tried"))
    posterior = zb.fit_bayes(zb.GaussianMixture(7), normals((60, 0, 1)), draws=200)
    assert (posterior.sampler, posterior.identified, posterior.converged) == ("gibbs", False, False)
