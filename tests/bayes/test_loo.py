import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zipbayes as zb
from zipbayes.bayes.loo import psis_loo

FLAT = {"mu": "Normal(0, 1000)"}


def leave_one_out(y, groups):
    """Exact, for groups with their own means under a flat prior, and an sd of 1."""
    by_group = pd.Series(y).groupby(groups)
    n, total = by_group.transform("size"), by_group.transform("sum")
    return stats.norm.logpdf(y, (total - y) / (n - 1), np.sqrt(n / (n - 1)))


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    groups = np.r_[np.repeat(np.arange(1, 9), 12), np.zeros(3400, int)]
    data = pd.DataFrame({"y": rng.normal(groups / 4), "g": groups.astype(str)})
    fits = [
        zb.fit_bayes(
            zb.Mixture([zb.Gaussian()], formula=formula, fixed={"sigma": 1}),
            data,
            priors=FLAT,
            sampler="gibbs",
            draws=500,
        )
        for formula in ("y ~ g", "y ~ 1")
    ]
    return fits, [leave_one_out(data.y, groups), leave_one_out(data.y, 0 * groups)]


def test_an_estimated_loo_is_right_with_rare_categories(rare):
    (full, plain), exact = rare
    assert 0 < full.loo.error < 0.3
    assert [full.loo.elpd, plain.loo.elpd] == pytest.approx(np.sum(exact, 1), abs=0.4)
    se = np.subtract(*exact).std() * np.sqrt(3496)
    assert full.loo.se_of_difference(plain.loo) == pytest.approx(se, rel=0.02)


def test_the_printed_bound_holds(rare, monkeypatch):
    posterior = rare[0][0]
    estimated = posterior.loo
    monkeypatch.setattr("zipbayes.bayes.loo.EXACT_ROWS", 10_000)
    exact = psis_loo(posterior.problem, posterior.flat, posterior.loglik.ravel())
    assert exact.error == 0
    assert abs(estimated.elpd - exact.elpd) < estimated.error
    assert "to within" in estimated.sentence
    assert len(str(estimated)) < 300
