import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import zipbayes as zb
from zipbayes.comparison.comparison import Comparison
from zipbayes.em.result import Rival
from zipbayes.studies import COURSE_PRIORS, STUDIES


def codes(result):
    return {finding.code for finding in result.findings}


def test_clean_data_agree_with_no_findings(nests, faithful):
    for result in (nests, faithful):
        assert (result.verdict, result.findings) == ("agree", [])
        json.dumps(result.to_dict(), allow_nan=False)
    assert nests.table.loc["lambda", ["mle", "mean"]].tolist() == pytest.approx(
        [3.065, 3.05], abs=0.01
    )


def test_a_prior_against_the_data_is_named_and_measured():
    result = STUDIES[3].run()
    x = result.problem.data.rows.values

    def depth(p):
        return p[1] - np.log(p[0] * (x == 0) + (1 - p[0]) * stats.poisson.pmf(x, p[1])).sum()

    mode = optimize.minimize(depth, [0.3, 20], method="Nelder-Mead", tol=1e-10).x[1]
    row = result.table.loc["lambda"]
    assert row.prior_pull == pytest.approx((mode - row.mle) / row.sd, abs=1e-3)
    assert row["shift"] == pytest.approx(row.prior_pull + row["skew"])
    assert row.prior_sensitivity > 0.05
    assert (result.verdict, codes(result)) == ("differ", {"prior-driven", "intervals-differ"})
    assert "lambda" in result.findings[0].message
    assert "Exponential(lam=1), which favours values below" in result.findings[0].message


def test_default_priors_suit_large_counts():
    x = zb.simulate(zb.ZIP(), {"w": 0.2, "lambda": 10_000}, 60)
    result = zb.compare(zb.ZIP(), x)
    assert (result.verdict, result.findings) == ("agree", [])


def test_a_boundary_gap_is_skew():
    result = zb.compare(zb.ZIP(), np.repeat(range(5), [5, 20, 14, 6, 3]), priors=COURSE_PRIORS)
    assert (result.verdict, codes(result)) == ("differ", {"boundary", "skewed", "intervals-differ"})
    assert result.table.upper["w"] - result.table.mle_upper["w"] > result.table.sd["w"]
    assert result.gaps["w"].prior_pull == 0


def test_agreement_is_not_fit():
    x = stats.nbinom(1.5, 0.3).rvs(500, random_state=0)
    result = zb.compare(zb.ZIP(), x)
    assert (result.verdict, codes(result)) == ("agree", {"poor-fit"})
    assert "negbin" in result.findings[0].message
    assert "fits the data poorly" in result.sentence


def test_a_missing_gaussian_component_is_a_poor_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(np.repeat([0, 6, 20], [200, 200, 100]))
    assert "poor-fit" in codes(zb.compare(zb.GaussianMixture(2), x))


def test_separation_leaves_the_posterior_finite(owls):
    frame = pd.read_csv(zb.bundled("owls.csv"))
    frame = frame[(frame.calls > 0) | (frame.satiated == 0)]
    result = zb.compare(owls.problem.model, frame, draws=400)
    row = result.table.loc["zero[satiated]"]
    assert np.isnan(row.mle)
    assert -12 < row["mean"] < row.upper < 0
    assert result.verdict == "differ"
    assert {"boundary", "prior-driven"} <= codes(result)


def test_loo_ranks_models_with_errors_of_differences(nests):
    table = pd.read_csv(zb.bundled("nests.csv"))
    selection = zb.select([zb.named_model("poisson"), zb.ZIP()], table, freq="nests", loo=True)
    poisson, zip_ = selection.candidates
    assert (poisson.bic, zip_.bic) == pytest.approx((1272.175, 1056.845), abs=1e-3)
    assert zip_.looic == pytest.approx(zip_.aic, abs=0.5)
    x = np.repeat(table.eggs, table.nests)
    gains = np.log(nests.mle.density(x)) - stats.poisson.logpmf(x, x.mean())
    assert poisson.looic_difference_se == pytest.approx(2 * np.sqrt(300 * np.var(gains)), rel=0.03)
    shares = nests.mle.memberships(x).to_numpy()
    assert zip_.icl == pytest.approx(zip_.bic + 2 * stats.entropy(shares, axis=1).sum())


def test_probabilities_and_densities_are_not_ranked_together():
    with pytest.raises(zb.InputError, match="cannot be ranked together"):
        zb.select([zb.ZIP(), zb.GaussianMixture(1)], [0, 0, 1, 4, 3])


def test_three_observations_are_enough_for_a_report(tmp_path):
    result = zb.compare(zb.ZIP(), [0, 0, 5])
    assert result.mle.values["lambda"] == pytest.approx(4.965114)
    assert (result.save(tmp_path / "out") / "report.html").exists()


def test_loo_pairs_the_rows_of_regressions_with_different_terms(owls):
    frame = pd.read_csv(zb.bundled("owls.csv"))
    smaller = zb.ZIP(formula="calls ~ satiated + male + brood | male")
    selection = zb.select([owls.problem.model, smaller], frame, loo=True, draws=400)
    first, second = (np.log(fit.density()) for fit in selection.fits)
    errors = selection.table.looic_difference_se
    assert errors.max() == pytest.approx(2 * np.sqrt(len(frame) * np.var(first - second)), rel=0.1)


def with_gap(result, name, **changes):
    changed = Comparison(result.mle, result.posterior)
    vars(changed)["gaps"] = result.gaps | {name: replace(result.gaps[name], **changes)}
    return changed


def test_close_estimates_with_different_intervals_differ(nests):
    sd, estimate = nests.table.sd["lambda"], nests.mle.parameters["lambda"]
    wider = replace(estimate, lower=estimate.lower - 1.3 * sd)
    mle = replace(nests.mle, parameters=nests.mle.parameters | {"lambda": wider})
    result = Comparison(mle, nests.posterior)
    assert (result.verdict, codes(result)) == ("differ", {"intervals-differ"})
    assert "differ on the interval of lambda" in result.sentence
    assert "Trust the posterior's" in result.findings[0].message


@pytest.mark.parametrize(("shift", "doubtful"), [(0.4, False), (0.48, True), (-0.52, True)])
def test_a_shift_at_the_threshold_is_said_to_be_in_doubt(nests, shift, doubtful):
    result = with_gap(nests, "w", shift=shift, mc_error=0.015)
    assert ("within Monte Carlo error" in result.sentence) is doubtful


def test_em_starts_again_from_a_higher_draw(monkeypatch):
    x = np.random.default_rng(0).normal(np.repeat([0, 10, 40], 100))
    model = zb.GaussianMixture(2)
    best = zb.fit_em(model, x)
    start = {"w[1]": 1 / 3, "mu[1]": 0, "mu[2]": 25, "sigma[1]": 1, "sigma[2]": 15}
    local = zb.fit_em(model, x, start=start)
    assert local.loglik < best.loglik - 5
    # A search that stopped at the lesser optimum, though the sampler gets to the other.
    missed = replace(local, start={}, rivals=[Rival(local.loglik, 1, best.values)])
    monkeypatch.setattr("zipbayes.comparison.comparison.fit_em", lambda *_, **__: missed)
    result = zb.compare(model, x)
    assert result.mle.loglik == pytest.approx(best.loglik)
    assert result.verdict == "agree"
