import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import zipbayes as zb
from tests.samples import normals
from zipbayes.data.sample import Sample
from zipbayes.reduction.subsampling import subsample

TWO = zb.GaussianMixture(2)


def codes(fit):
    return {finding.code for finding in fit.findings}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-7, 7), st.floats(-1, 1))
def test_fits_follow_the_units(exponent, shift):
    x = normals((120, 0, 1), (80, 4, 1.5))
    a = 10.0**exponent
    b = shift * min(1e10, 1e10 * a)
    plain, moved = zb.fit_em(TWO, x).table, zb.fit_em(TWO, a * x + b).table
    scales = np.array([1, 1, a, a, a, a])
    back = (moved.estimate - np.array([0, 0, b, b, 0, 0])) / scales
    np.testing.assert_allclose(back, plain.estimate, atol=1e-4)
    np.testing.assert_allclose(moved.se / scales, plain.se, rtol=1e-3)


def test_each_columns_units_do_not_matter():
    iris = pd.read_csv(zb.bundled("iris.csv")).iloc[:, :4]
    units = np.array([1e-6, 1e6, 1, 30])
    mle = zb.fit_em(zb.GaussianMixture(3), iris * units + [0, 0, 1e7, 0])
    assert mle.loglik + 150 * np.log(units).sum() == pytest.approx(-180.185477, abs=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 9), min_size=3, max_size=60).filter(lambda x: len(set(x)) > 1))
def test_zip_has_its_closed_form_on_any_counts(counts):
    x = np.array(counts)
    positives = x[x > 0].mean()
    w, rate = 0, x.mean()
    if np.mean(x == 0) > np.exp(-x.mean()):
        rate = optimize.brentq(lambda r: r / -np.expm1(-r) - positives, 1e-9, 20, xtol=1e-14)
        w = 1 - x.mean() / rate
    assert zb.fit_em(zb.ZIP(), x).values == pytest.approx({"w": w, "lambda": rate}, abs=1e-6)


@pytest.mark.parametrize(
    "parts",
    [
        [(490, 0, 1), (10, 6, 0.5)],
        [(200, 0, 1), (3, 12, 0.4)],
        [(4900, 0, 1), (100, 0.8, 0.01)],
        [(60_000, 0, 1), (5, 30, 0.3)],
        [(100, 0, 1e-4), (100, 1000, 1)],
    ],
)
def test_small_and_narrow_components_are_found(parts):
    mle = zb.fit_em(TWO, normals(*parts))
    share = parts[1][0] / (parts[0][0] + parts[1][0])
    assert mle.values["w[2]"] == pytest.approx(share, rel=0.25)
    assert mle.values["mu[2]"] == pytest.approx(parts[1][1], abs=2 * parts[1][2])
    assert not codes(mle)


def test_equal_means_are_told_apart_by_their_spreads():
    values = zb.fit_em(TWO, normals((400, 0, 1), (300, 0, 6))).values
    assert sorted([values["sigma[1]"], values["sigma[2]"]]) == pytest.approx([1, 6], rel=0.15)


def test_a_start_on_a_saddle_leaves_it():
    x = normals((100, 0, 1), (100, 5, 1))
    mle = zb.fit_em(zb.GaussianMixture(2, "shared"), x, start={"mu": x.mean(), "sigma": x.std()})
    assert mle.values["mu[2]"] - mle.values["mu[1]"] > 4 or "weakly-identified" in codes(mle)
    known = zb.fit_em(zb.GaussianMixture(2, 1), x, start={"mu": x.mean()})
    assert known.values["mu[2]"] - known.values["mu[1]"] == pytest.approx(5, abs=0.5)


def test_heavy_rounding_is_not_a_collapse():
    mle = zb.fit_em(TWO, normals((300, 0, 1.5), (200, 7, 1.5)).round())
    assert [mle.values["sigma[1]"], mle.values["sigma[2]"]] == pytest.approx([1.5, 1.5], rel=0.15)
    assert not codes(mle)


def test_a_spike_of_ties_is_set_aside_and_named():
    mle = zb.fit_em(TWO, np.r_[normals((100, 0, 1), (100, 6, 1)), [12.0] * 6])
    assert min(mle.values["sigma[1]"], mle.values["sigma[2]"]) > 0.5
    assert any("6 tied values at 12" in finding.message for finding in mle.findings)


def test_a_collapse_never_wins_a_selection():
    x = np.r_[normals((40, 0, 1)), [6.0] * 4]
    selection = zb.select([zb.GaussianMixture(k) for k in (1, 2)], x)
    assert selection.best.k == 1
    assert "tied" in selection.candidates[1].error


def test_a_wild_value_is_named():
    x = np.r_[normals((120, 0, 1), (80, 6, 1)), 9999]
    with pytest.raises(zb.InputError, match=r"9999 \(row 200\)"):
        zb.fit_em(TWO, x)
    (finding,) = zb.fit_em(zb.GaussianMixture(2, "shared"), x).findings
    assert (finding.code, "9999" in finding.message) == ("outlier", True)


def test_rival_optima_are_reported():
    side = normals((100, 12, 1))
    middle = normals((50, 0, 1), seed=1)
    mle = zb.fit_em(TWO, np.r_[-side, middle, -middle, side])
    assert mle.rivals[0].loglik == pytest.approx(mle.loglik)
    assert 0 < mle.reached < mle.starts
    assert "multimodal" in codes(mle)


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (TWO, [7.0] * 9, "the same"),
        (zb.GaussianMixture(5), [1, 2, 3] * 9, "3 distinct values"),
        (TWO, pd.DataFrame({"a": range(9), "b": 2.5}), "Constant.*'b'"),
        (
            TWO,
            pd.DataFrame({"a": [1, 5, 2, 7], "b": [3, 1, 4, 1], "c": [5, 7, 7, 9]}),
            "'a', 'b' and 'c' are collinear",
        ),
    ],
)
def test_data_that_cannot_identify_the_model(model, x, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_em(model, x)


def test_no_zeros_put_w_exactly_on_the_boundary():
    mle = zb.fit_em(zb.ZIP(), [1, 2, 3, 4, 5] * 8)
    w = mle.parameters["w"]
    assert (w.estimate, w.lower, w.interval) == (0, 0, "profile")
    assert w.upper == pytest.approx(-np.expm1(-stats.chi2.ppf(0.95, 1) / 2 / 40), rel=1e-4)
    assert mle.to_dict()["em"]["parameters"]["w"]["se"] is None
    assert codes(mle) == {"boundary"}


def test_poisson_like_counts_have_infinite_size():
    x = np.random.default_rng(0).binomial(20, 0.2, 300) * (np.arange(300) > 80)
    zinb, zip_ = zb.fit_em(zb.ZINB(), x), zb.fit_em(zb.ZIP(), x)
    assert zinb.values == pytest.approx(
        {"w": zip_.values["w"], "mu": zip_.values["lambda"], "size": np.inf}
    )
    assert 5 < zinb.parameters["size"].lower < np.inf == zinb.parameters["size"].upper
    assert codes(zinb) == {"boundary"}


def test_zero_inflation_is_tested_against_half_a_chi_square():
    x = np.repeat(range(6), [30, 30, 25, 12, 5, 2])
    mle = zb.fit_em(zb.ZIP(), x)
    statistic = 2 * (mle.loglik - stats.poisson.logpmf(x, x.mean()).sum())
    assert mle.zero_inflation.statistic == pytest.approx(statistic)
    assert mle.zero_inflation.p_value == pytest.approx(stats.chi2.sf(statistic, 1) / 2)


def test_profile_intervals_have_their_closed_form():
    x = normals((25, 3, 2))
    mu = zb.fit_em(zb.GaussianMixture(1), x, intervals="profile").parameters["mu"]
    half = x.std() * np.sqrt(np.expm1(stats.chi2.ppf(0.95, 1) / 25))
    assert (mu.lower, mu.upper) == pytest.approx((x.mean() - half, x.mean() + half), rel=1e-4)


def test_bootstrap_keeps_labels_when_means_are_equal():
    x = normals((400, 0, 1), (300, 0, 6))
    wald, boot = (
        zb.fit_em(TWO, x, intervals=kind, replicates=150).table for kind in ("wald", "bootstrap")
    )
    for end in ("lower", "upper"):
        assert (abs(boot[end] - wald[end]) < wald.se).all()


def test_a_stopping_rule_that_is_met_far_from_the_top_is_not_convergence():
    mle = zb.fit_em(zb.ZIP(), [0, 1, 2, 3], freq=[850, 137, 12, 1], stop="q")
    assert len(mle.trace) < 20
    assert codes(mle) == {"not-converged"}


def test_a_chance_cluster_does_not_beat_overlapping_components():
    """The highest peak of this sample puts an sd of 0.05 on ten neighbouring values."""
    values = zb.fit_em(TWO, normals((250, 0, 1), (250, 1.8, 1))).values
    assert min(values["sigma[1]"], values["sigma[2]"]) > 0.5


def test_an_artefact_of_the_compression_does_not_hide_the_real_optima():
    rng = np.random.default_rng(12)
    x = np.where(rng.random(10**6) < 0.4, rng.normal(0, 1, 10**6), rng.normal(3, 1.2, 10**6))
    two, four = (zb.fit_em(zb.GaussianMixture(k), x) for k in (2, 4))
    assert 0 < four.loglik - two.loglik < stats.chi2(12).isf(1e-3) / 2


def test_a_small_cluster_in_large_multivariate_data_is_found():
    rng = np.random.default_rng(1)
    parts = [(60_000, 0, 1), (40_000, 6, 1), (80, [3, -1.5, 3], 0.3)]
    x = np.vstack([rng.normal(mean, sd, (n, 3)) for n, mean, sd in parts])
    sizes = np.bincount(zb.fit_em(zb.GaussianMixture(3), x).memberships().to_numpy().argmax(1))
    assert sorted(sizes) == pytest.approx([80, 40_000, 60_000], abs=5)


def test_a_small_log_normal_component_beside_a_wide_one_is_real():
    x = np.exp(normals((20_000, 2.1, 0.42), (40, -0.9, 0.2)))
    values = zb.fit_em(zb.Mixture([zb.LogNormal()] * 2), x).values
    assert (values["w[1]"] * len(x), values["mu[1]"]) == pytest.approx((40, -0.9), abs=0.1)


def test_a_bump_under_a_long_tail_of_counts_is_found():
    rng = np.random.default_rng(1)
    parts = [(7000, 1.8, 4), (98_000, 180, 0.48)]
    x = np.concatenate(
        [rng.negative_binomial(size, size / (size + mu), n) for n, mu, size in parts]
    )
    truth = sum(n / len(x) * stats.nbinom.pmf(x, size, size / (size + mu)) for n, mu, size in parts)
    assert zb.fit_em(zb.Mixture([zb.NegativeBinomial()] * 2), x).loglik > np.log(truth).sum()


def test_a_few_large_counts_among_very_many_zeros():
    positive = [5, 8, 11, 17, 33, 59, 71, 394, 497, 543, 596, 1963]
    fit = zb.fit_em(zb.ZINB(), [0, *positive], freq=[6258] + [1] * 12)
    counts = stats.nbinom(0.3, 0.3 / 300.3)
    rival = (
        6258 * np.log(0.9978 + 0.0022 * counts.pmf(0)) + np.log(0.0022 * counts.pmf(positive)).sum()
    )
    assert fit.loglik > rival


@pytest.mark.parametrize("seed", range(4))
def test_a_broad_cluster_beside_a_tight_one_holds_no_outliers(seed):
    rng = np.random.default_rng(seed)
    parts = [(300, 0, 0.01), (100, 2, 0.7), (100, -0.03, 0.01)]
    x = np.vstack([rng.normal(mean, sd, (n, 4)) for n, mean, sd in parts])
    assert "outlier" not in codes(zb.fit_em(zb.GaussianMixture(3), x))


def test_a_few_huge_frequencies_do_not_hide_the_other_rows():
    rng = np.random.default_rng(3)
    x = np.vstack([rng.normal(0, 1, (3000, 2)), rng.normal(20, 1, (3000, 2))])
    freq = np.ones(len(x))
    freq[:20] = freq[-20:] = 1e9
    values = zb.fit_em(TWO, x, freq=freq).values
    assert values["mu[1,x1]"] == pytest.approx(x[:20, 0].mean(), abs=1e-4)
    assert len(subsample(Sample(x.T, freq), 500)) == pytest.approx(500, rel=0.15)
