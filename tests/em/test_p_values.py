"""A row's p-value follows the method of its interval."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import zipbayes as zb
from zipbayes.em.uncertainty.bootstrap import (
    compute_percentile_intervals,
    compute_percentile_p_values,
)

POISSON = zb.named_model("poisson", formula="y ~ x")


def simulate_sparse_counts(seed, row_count=40):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=row_count)
    y = rng.poisson(np.exp(-0.6 * x))
    return pd.DataFrame({"x": x, "y": y, "school": np.arange(row_count) // 2})


def test_profile_p_value_is_likelihood_ratio():
    table = simulate_sparse_counts(0)
    peer = smf.poisson("y ~ x", table).fit(disp=0)
    row = zb.fit_em(POISSON, table, intervals="profile").parameters["count[x]"]
    assert row.p_value == pytest.approx(peer.llr_pvalue, rel=1e-3)
    assert row.p_value != pytest.approx(peer.pvalues["x"], rel=0.05)


@pytest.mark.parametrize("cluster", [None, "school"])
@pytest.mark.parametrize("seed", range(3))
def test_profile_limit_is_zero_at_level_of_p_value(seed, cluster):
    table, options = simulate_sparse_counts(seed), {"intervals": "profile", "cluster": cluster}
    p_value = zb.fit_em(POISSON, table, **options).parameters["count[x]"].p_value
    row = zb.fit_em(POISSON, table, level=1 - p_value, **options).parameters["count[x]"]
    assert min(abs(row.lower), abs(row.upper)) < 1e-3 * row.se


def test_bootstrap_p_value_is_twice_tail_proportion():
    table = pd.DataFrame({"x": [0, 1] * 10, "y": [1, 40, 2, 44] * 5})
    row = zb.fit_em(POISSON, table, intervals="bootstrap", replicates=39).parameters["count[x]"]
    assert row.p_value == pytest.approx(1 / 40)  # no replicate reaches 0


@pytest.mark.parametrize("draw_count", [20, 199, 500])
def test_percentile_interval_excludes_zero_exactly_when_significant(draw_count):
    draws = np.arange(draw_count)[:, None] - np.arange(-2, draw_count + 2, 0.5)
    lower, upper = compute_percentile_intervals(draws, 0.95)
    is_significant = compute_percentile_p_values(draws) < 0.05
    assert is_significant.any()
    assert is_significant.tolist() == ((lower > 0) | (upper < 0)).tolist()


def test_stored_p_value_is_kept_and_missing_one_is_wald():
    mle = zb.fit_em(POISSON, simulate_sparse_counts(0))
    intercept, slope = mle.parameters.values()
    stored = [replace(intercept, p_value=0.123), replace(slope, p_value=np.nan)]
    restored = replace(mle, parameters=dict(zip(mle.parameters, stored, strict=True)))
    expected = [0.123, 2 * stats.norm.sf(abs(slope.estimate / slope.se))]
    assert restored.table.p_value.tolist() == pytest.approx(expected)
