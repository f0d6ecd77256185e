"""Cluster-robust uncertainty, against statsmodels and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import zipbayes as zb

POISSON = zb.named_model("poisson", formula="y ~ x")


@pytest.fixture(scope="module")
def panel():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(40), 8)
    x = rng.normal(size=40)[person]
    y = rng.poisson(np.exp(1 + 0.3 * x + rng.normal(0, 0.5, 40)[person]))
    return pd.DataFrame({"y": y, "x": x, "person": person})


def test_against_statsmodels(panel):
    mle = zb.fit_em(POISSON, panel, cluster="person")
    options = {"groups": panel.person, "use_correction": False}
    peer = smf.poisson("y ~ x", panel).fit(disp=0, cov_type="cluster", cov_kwds=options)
    assert mle.covariance.to_numpy() == pytest.approx(peer.cov_params() * 40 / 39, rel=1e-4)
    right = peer.get_margeff().margeff_se[0] * np.sqrt(40 / 39)
    assert mle.effects["x"].se == pytest.approx(right, rel=1e-3)
    own, ends = mle.parameters["count[Intercept]"], mle.predict({"x": [0]}).iloc[0]
    assert np.log([ends.mean_lower, ends.mean_upper]) == pytest.approx([own.lower, own.upper], 0.02)
    assert "few-clusters" not in repr(mle)


def test_a_mixtures_mean_has_the_error_of_a_mean_of_clusters(panel):
    options = {"cluster": "person", "quantities": {"average": "mean"}}
    mle = zb.fit_em(zb.PoissonMixture(2), panel[["y", "person"]], **options)
    assert mle.quantities["average"].se == pytest.approx(
        panel.groupby("person").y.mean().sem(), 1e-3
    )


def test_a_profile_interval_widens_too(panel):
    wald, profile = (
        zb.fit_em(POISSON, panel, cluster="person", intervals=kind).parameters["count[x]"]
        for kind in ("wald", "profile")
    )
    assert [profile.lower, profile.upper] == pytest.approx([wald.lower, wald.upper], abs=0.005)


def test_too_few_clusters(panel):
    assert "has 10 clusters" in repr(zb.fit_em(POISSON, panel[:80], cluster="person"))
    with pytest.raises(zb.InputError, match="has 3 clusters"):
        zb.fit_em(POISSON, panel[:24], cluster="person")
    with pytest.raises(zb.InputError, match="bootstrap"):
        zb.fit_em(POISSON, panel, cluster="person", intervals="bootstrap")


@pytest.mark.parametrize("formula", ["y ~ arm", "y ~ 0 + arm"])
@pytest.mark.parametrize("single", ["a", "c"])
def test_level_in_one_cluster_has_no_robust_error(panel, single, formula):
    other = "c" if single == "a" else "a"
    arm = np.where(panel.person == 7, single, np.where(panel.person % 2, "b", other))
    table = panel.assign(arm=arm)
    mle = zb.fit_em(zb.named_model("poisson", formula=formula), table, cluster="person")
    assert "single cluster" in next(f.message for f in mle.findings if f.code == "few-clusters")
    assert mle.table.se.isna().any()
    assert not (mle.table.se < 0.01).any()
    assert np.isnan([mle.effects["arm[c]"].se, mle.effects["arm[c]"].p_value]).all()
    assert np.isnan(mle.effects["arm[b]"].se) == (single == "a")

    predicted = mle.predict({"arm": [single, "b"]})
    totals = table[table.arm == "b"].groupby("person").y.sum()
    log_se = np.sqrt(np.square(totals - totals.mean()).sum() * 40 / 39) / totals.sum()
    assert np.isnan(predicted.mean_upper[0])
    assert predicted.mean_upper[1] == pytest.approx(totals.mean() / 8 * np.exp(1.96 * log_se), 1e-4)


def test_cluster_fixed_effects_leave_slope_its_robust_error(panel):
    table = panel.assign(z=np.random.default_rng(1).normal(size=len(panel)), y=panel.y + 1)
    formula, options = "y ~ z + C(person)", {"groups": table.person, "use_correction": False}
    mle = zb.fit_em(zb.named_model("poisson", formula=formula), table, cluster="person")
    peer = smf.poisson(formula, table).fit(disp=0, cov_type="cluster", cov_kwds=options)
    expected = {"count[z]": peer.bse["z"] * np.sqrt(40 / 39)}
    assert mle.table.se.dropna().to_dict() == pytest.approx(expected, rel=1e-4)
