"""The log-series limit of a truncated negative binomial, against SciPy's `logser`."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import zipbayes as zb


def simulate_heavy_tail(seed, row_count=400):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=row_count), rng.choice(["a", "b"], row_count)
    y = np.ceil(rng.pareto(1.2, row_count) * np.exp(0.3 * x)) * (rng.random(row_count) > 0.4)
    return pd.DataFrame({"y": y, "x": x, "group": group})


def fit_log_series_hurdle(y, design):
    """The maximum log-likelihood, and the coefficients of the log odds of p."""
    is_positive = y > 0

    def compute_loss(coefficients):
        p = special.expit(design[is_positive] @ coefficients)
        return -stats.logser.logpmf(y[is_positive], p).sum()

    result = optimize.minimize(
        compute_loss, np.ones(design.shape[1]), method="Nelder-Mead", tol=1e-9
    )
    return stats.bernoulli.logpmf(is_positive, is_positive.mean()).sum() - result.fun, result.x


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("formula", [None, "y ~ x | 1", "y ~ 0 + group + x | 1"])
def test_loglik_is_log_series_supremum(formula, seed):
    table = simulate_heavy_tail(seed)
    columns = {
        None: [np.ones(len(table))],
        "y ~ x | 1": [np.ones(len(table)), table.x],
        "y ~ 0 + group + x | 1": [table.group == "a", table.group == "b", table.x],
    }[formula]
    expected, coefficients = fit_log_series_hurdle(table.y.to_numpy(), np.column_stack(columns))
    mle = zb.fit_em(zb.named_model("hurdle-negbin", formula=formula), table if formula else table.y)
    assert mle.converged
    assert mle.loglik == pytest.approx(expected, abs=1e-4)
    (finding,) = (finding for finding in mle.findings if finding.code != "outlier")
    assert finding.code == "boundary"
    assert "log-series" in finding.message
    if formula:
        assert mle.values["count[x]"] == pytest.approx(coefficients[-1], abs=1e-4)


def test_fitted_distribution_is_log_series():
    y = simulate_heavy_tail(0).y.to_numpy()
    positive = stats.logser(special.expit(fit_log_series_hurdle(y, np.ones((len(y), 1)))[1][0]))
    weight = np.mean(y > 0)
    mle = zb.fit_em(zb.named_model("hurdle-negbin"), y, quantities={"m": "mean", "c": "cdf(5)"})
    assert mle.density([1, 9]).tolist() == pytest.approx(weight * positive.pmf([1, 9]), rel=1e-4)
    assert mle.quantities["c"].estimate == pytest.approx(1 - weight * positive.sf(5), rel=1e-4)
    assert mle.quantities["m"].lower < y.mean() < mle.quantities["m"].upper
    assert mle.simulate(100_000).mean() == pytest.approx(y.mean(), rel=0.05)


def test_size_has_likelihood_ratio_interval_from_zero():
    y = simulate_heavy_tail(0).y.to_numpy()
    size = zb.fit_em(zb.named_model("hurdle-negbin"), y).parameters["size"]

    def compute_loss(log_odds):
        counts = stats.nbinom(size.upper, special.expit(-log_odds))
        return -(counts.logpmf(y[y > 0]) - counts.logsf(0)).sum()

    limit_loglik = fit_log_series_hurdle(y[y > 0], np.ones(((y > 0).sum(), 1)))[0]
    statistic = 2 * (limit_loglik + optimize.minimize_scalar(compute_loss, (1, 3)).fun)
    assert size.lower == 0
    assert statistic == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)


def test_saved_limit_predicts_log_series_mean(tmp_path):
    table = simulate_heavy_tail(1)
    design = np.column_stack([np.ones(len(table)), table.x])
    loglik, coefficients = fit_log_series_hurdle(table.y.to_numpy(), design)
    result = zb.compare(zb.named_model("hurdle-negbin", formula="y ~ x | 1"), table, draws=200)
    result.save(tmp_path / "result")
    mle = zb.load(tmp_path / "result").mle
    row = mle.predict({"x": [0]}).iloc[0]
    expected = (table.y > 0).mean() * stats.logser.mean(special.expit(coefficients[0]))
    assert mle.loglik == pytest.approx(loglik, abs=1e-4)
    assert row["mean"] == pytest.approx(expected, rel=1e-3)
    assert 0.6 * expected < row.mean_lower < expected < row.mean_upper < 1.6 * expected


def test_slope_profile_stays_at_limit():
    table = simulate_heavy_tail(0)
    y, design = table.y.to_numpy(), np.column_stack([np.ones(len(table)), table.x])
    statistic = 2 * (
        fit_log_series_hurdle(y, design)[0] - fit_log_series_hurdle(y, design[:, :1])[0]
    )
    mle = zb.fit_em(
        zb.named_model("hurdle-negbin", formula="y ~ x | 1"), table, intervals="profile"
    )
    assert mle.parameters["count[x]"].p_value == pytest.approx(stats.chi2.sf(statistic, 1), 0.01)
