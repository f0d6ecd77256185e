"""Ranking on common rows, and likelihood-ratio tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zipbayes as zb
from zipbayes.comparison.selection.nesting import Nesting, nesting
from zipbayes.model.problem import bind

BIOCHEMISTS = pd.read_csv(zb.bundled("biochemists.csv"))
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": rng.poisson(2, 60), "x": rng.normal(size=60), "z": rng.random(60) * 1e6})


def model(name, formula=None, k=None, **options):
    return zb.named_model(name, k, formula=formula, **options)


def test_models_are_ranked_on_the_rows_that_all_can_use():
    table = BIOCHEMISTS.assign(phd=BIOCHEMISTS.phd.mask(BIOCHEMISTS.index < 40))
    table["ment"] = table.ment.mask(table.index.isin(range(30, 70)))
    models = [model("poisson", "art ~ phd"), model("poisson", "art ~ ment")]
    selection = zb.select(models, table, freq=np.full(len(table), 2))
    apart = [2 * zb.fit_em(each, table[70:]).loglik for each in models]
    assert selection.table.loglik.tolist() == pytest.approx(apart)
    assert (selection.left_out, selection.data.dropped) == (60, 70)
    assert "leaves out 60 rows" in str(selection)
    assert selection.fits[0].density().isna().sum() == 70


def test_different_responses_are_not_ranked():
    with pytest.raises(zb.InputError, match="same response"):
        zb.select([model("poisson", "art ~ fem"), model("poisson", "kid5 ~ fem")], BIOCHEMISTS)


REGULAR, BOUNDARY = Nesting(1, 0, False), Nesting(1, 1, False)
PAIRS = [
    (model("poisson", "y ~ x"), model("poisson", "y ~ x + z"), REGULAR),
    (model("poisson", "y ~ z"), model("poisson", "y ~ poly(z, 2)"), REGULAR),
    (model("poisson", "y ~ offset(x)"), model("poisson", "y ~ x"), REGULAR),
    (model("poisson", "y ~ z"), model("poisson", "y ~ x + I(x**2)"), None),
    (model("poisson", "y ~ offset(x)"), model("poisson", "y ~ z"), None),
    (model("poisson", "y ~ x + z"), model("poisson", "y ~ x"), None),
    (model("poisson", "y ~ x"), model("poisson", "y ~ scale(x)"), None),
    (model("zip", "y ~ x | 1"), model("zip", "y ~ x | z"), REGULAR),
    (model("zip", "y ~ 1 | z"), model("zip", "y ~ x + z | 1"), None),
    (model("zip", fixed={"w": 0.3}), model("zip"), REGULAR),
    (model("zip", fixed={"w": 0}), model("zip"), BOUNDARY),
    (model("poisson"), model("zip"), BOUNDARY),
    (model("poisson"), model("negbin"), BOUNDARY),
    (model("zip"), model("zinb"), BOUNDARY),
    (model("negbin"), model("zinb"), BOUNDARY),
    (model("hurdle"), model("hurdle-negbin"), BOUNDARY),
    (model("gaussian", k=1), model("student"), BOUNDARY),
    (model("poisson", "y ~ 1"), model("zip", "y ~ x | 1"), Nesting(2, 1, False)),
    (model("poisson", "y ~ x"), model("zip", "y ~ x | z"), Nesting(2, 2, False)),
    (model("poisson"), model("zinb"), Nesting(2, 2, False)),
    (model("poisson"), model("zinb", fixed={"w": 0.3}), None),
    (model("poisson"), model("zinb", fixed={"size": 2}), None),
    (model("poisson"), model("hurdle"), None),
    (model("zip"), model("hurdle-negbin"), None),
    (model("zip"), model("negbin", k=2), None),
    (model("gaussian", sd="shared"), model("gaussian"), REGULAR),
    (model("gaussian", k=1), model("gaussian", sd="shared"), Nesting(2, 1, True)),
    (model("gaussian", k=2), model("gaussian", k=3), Nesting(3, 1, True)),
    (model("gaussian", k=2), model("gaussian", k=3, sd="shared"), None),
    (model("gaussian", "y ~ x", 1), model("gaussian", "y ~ x", 2), Nesting(4, 1, True)),
]


@pytest.mark.parametrize(("small", "large", "expected"), PAIRS)
def test_nesting_is_read_from_the_structure(small, large, expected):
    data = TABLE if small.formula else TABLE.y
    assert nesting(bind(small, data), bind(large, data)) == expected


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("spherical", "diag", 2),
        ("diag", "full", 2),
        ("tied", "full", 3),
        ("spherical", "tied", None),
    ],
)
def test_nesting_of_covariance_forms(small, large, df):
    models = [zb.GaussianMixture(covariance=form) for form in (small, large)]
    found = nesting(*(bind(each, TABLE[["x", "y"]]) for each in models))
    assert found == (df and Nesting(df, 0, False))


def test_p_values_use_the_boundary_null_where_it_applies():
    formulas = ["art ~ ment + kid5 | 1", "art ~ ment + kid5 + mar + phd | 1"]
    models = [model("zip", formula) for formula in formulas]
    models += [model("zinb", formulas[1]), model("hurdle-negbin", "art ~ ment + fem")]
    table = zb.select(models, BIOCHEMISTS, test=True).table
    gains = 2 * table.loglik.diff()
    expected = [np.nan, stats.chi2.sf(gains[1], 2), stats.chi2.sf(gains[2], 1) / 2, np.nan]
    np.testing.assert_allclose(table.p_value, expected)


def test_an_estimate_on_the_boundary_is_no_evidence():
    selection = zb.select([model("poisson"), zb.ZIP()], [0, 1, 1, 1, 2, 2, 3], test=True)
    assert selection.candidates[1].p_value == 1


def test_the_bootstrap_finds_a_second_component_and_no_third():
    x = np.r_[
        stats.norm.ppf(np.linspace(0.02, 0.98, 30)), stats.norm.ppf(np.linspace(0.02, 0.98, 30), 6)
    ]
    models = [zb.GaussianMixture(k, sd=1) for k in (1, 2, 3)]
    _, second, third = zb.select(models, x, test=True, replicates=19).candidates
    assert second.p_value == 1 / 20
    assert third.p_value > 0.2
