import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import zipbayes as zb

BIOCHEMISTS = pd.read_csv(zb.bundled("biochemists.csv"))
OWLS = pd.read_csv(zb.bundled("owls.csv"))
OWL_FORMULA = "calls ~ satiated + male + arrival + offset(log_brood) | satiated"


def test_estimates_and_errors_match_pscl():
    mle = zb.fit_em(zb.ZIP(formula="art ~ fem + mar + kid5 + phd + ment"), BIOCHEMISTS)
    assert mle.loglik == pytest.approx(-1604.772853, abs=1e-6)
    rows = mle.table.loc[["count[Intercept]", "count[ment]", "zero[Intercept]", "zero[ment]"]]
    assert list(rows.estimate) == pytest.approx(
        [0.640838, 0.0180977, -0.577060, -0.134114], rel=1e-4
    )
    assert list(rows.se) == pytest.approx([0.121307, 0.00229483, 0.509387, 0.0452474], rel=1e-3)


def test_zinb_with_an_offset_matches_pscl():
    mle = zb.fit_em(zb.ZINB(formula=OWL_FORMULA), OWLS)
    assert mle.loglik == pytest.approx(-1680.1247445, abs=1e-6)
    size = mle.parameters["size"]
    assert (size.estimate, size.se) == pytest.approx((2.0455225, 0.2210544), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "peer"), [("poisson", smf.poisson), ("negbin", smf.negativebinomial)]
)
def test_categories_interactions_and_transforms_match_statsmodels(name, peer):
    frame = BIOCHEMISTS.assign(
        kids=BIOCHEMISTS.kid5.map({0: "none", 1: "one", 2: "more", 3: "more"})
    )
    formula = "art ~ kids + fem * phd + np.log(ment + 1)"
    theirs = peer(formula, frame).fit(disp=False, maxiter=500, gtol=1e-9)
    mle = zb.fit_em(zb.named_model(name, formula=formula), frame)
    assert mle.loglik == pytest.approx(theirs.llf, abs=1e-5)
    for term in ("kids[T.one]", "fem:phd"):
        row = mle.parameters[f"count[{term}]"]
        assert (row.estimate, row.se) == pytest.approx(
            (theirs.params[term], theirs.bse[term]), rel=2e-3
        )


def test_a_constant_zero_part_is_the_plain_zip():
    values = zb.fit_em(zb.ZIP(formula="art ~ 1 | 1"), BIOCHEMISTS).values
    plain = zb.fit_em(zb.ZIP(), BIOCHEMISTS.art).values
    assert [expit(values["zero[Intercept]"]), np.exp(values["count[Intercept]"])] == pytest.approx(
        list(plain.values())
    )


def test_covariates_in_any_units():
    model = zb.ZIP(formula="art ~ ment + phd")
    plain = zb.fit_em(model, BIOCHEMISTS)
    scaled = zb.fit_em(
        model, BIOCHEMISTS.assign(ment=lambda f: f.ment * 1e6 + 1e9, phd=lambda f: f.phd / 1e4)
    )
    assert scaled.loglik == pytest.approx(plain.loglik, abs=1e-6)
    assert scaled.parameters["zero[ment]"].se * 1e6 == pytest.approx(
        plain.parameters["zero[ment]"].se, rel=1e-3
    )


def test_frequencies_missing_rows_and_fixed_coefficients():
    model = zb.ZIP(formula="art ~ fem + kid5 | mar")
    tally = BIOCHEMISTS.value_counts(["art", "fem", "kid5", "mar"]).reset_index()
    holed = pd.concat([BIOCHEMISTS, pd.DataFrame({"art": [3], "fem": [1], "kid5": [0]})])
    plain, dropped = zb.fit_em(model, BIOCHEMISTS), zb.fit_em(model, holed)
    assert zb.fit_em(model, tally, freq="count").values == pytest.approx(plain.values)
    assert (dropped.values, dropped.problem.data.dropped) == (pytest.approx(plain.values), 1)
    fixed = zb.fit_em(model.fix({"count[kid5]": 1}), BIOCHEMISTS)
    offset = zb.fit_em(zb.ZIP(formula="art ~ fem + offset(kid5) | mar"), BIOCHEMISTS)
    assert (fixed.loglik, fixed.n_params) == (pytest.approx(offset.loglik), offset.n_params)


def test_separation_is_explained_and_never_printed():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 300)
    y = np.where(group, 1 + rng.poisson(4, 300), rng.poisson(5, 300) * (rng.random(300) > 0.4))
    mle = zb.fit_em(zb.ZIP(formula="y ~ 1 | group"), pd.DataFrame({"y": y, "group": group}))
    parameters = mle.to_dict()["em"]["parameters"]
    assert parameters["zero[group]"]["estimate"] is None
    assert parameters["zero[Intercept]"]["se"] < 0.3
    assert "Separation" in mle.findings[0].message
    assert mle.predict({"group": [1]}).p_structural[0] < 1e-6


def test_prediction_uses_the_new_rows_offsets():
    mle = zb.fit_em(zb.ZIP(formula=OWL_FORMULA), OWLS)
    rows = pd.DataFrame({"satiated": 1, "male": 0, "arrival": 24.0, "log_brood": [0, np.log(3)]})
    b, table = mle.values, mle.predict(rows)
    rate = np.exp(
        b["count[Intercept]"] + b["count[satiated]"] + 24 * b["count[arrival]"]
    ) * np.array([1, 3])
    w = expit(b["zero[Intercept]"] + b["zero[satiated]"])
    np.testing.assert_allclose(table["mean"], (1 - w) * rate)
    np.testing.assert_allclose(table.p_zero, w + (1 - w) * np.exp(-rate))
    np.testing.assert_allclose(table.p_structural, w)
    assert (table.mean_lower < table["mean"]).all()
    with pytest.raises(zb.InputError, match="log_brood"):
        mle.predict(rows.drop(columns="log_brood"))


def test_an_unseen_category_is_refused():
    frame = OWLS.assign(sex=OWLS.male.map({0: "f", 1: "m"}))
    with pytest.raises(zb.InputError, match="'x'"):
        zb.fit_em(zb.ZIP(formula="calls ~ sex"), frame).predict({"sex": ["x"]})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("art ~ fem + I(1 - fem)", "collinear"),
        ("art ~ mnet", "Did you mean 'ment'"),
        ("art ~ log(ment)", r"log\(ment\) = -inf"),
        ("art ~ open('x')", "no function 'open'"),
        ("art ~ I(ment.sum())", "no function 'ment.sum'"),
        ("art ~ a | b | c", "at most one"),
        ("art ~ (fem", r"expected '\)' at the end"),
        ("art ~ .", "List them"),
        ("art ~ offset(phd):fem", "interaction"),
        ("phd ~ fem", "counts"),
    ],
)
def test_bad_formulas_are_named(formula, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_em(zb.ZIP(formula=formula), BIOCHEMISTS)


def test_a_column_may_be_named_as_a_function():
    table = BIOCHEMISTS.rename(columns={"phd": "offset"})
    renamed = zb.fit_em(zb.ZIP(formula="art ~ offset"), table)
    assert renamed.loglik == zb.fit_em(zb.ZIP(formula="art ~ phd"), BIOCHEMISTS).loglik
    exposed = zb.fit_em(zb.ZIP(formula="art ~ offset(log(offset))"), table)
    assert exposed.loglik == zb.fit_em(zb.ZIP(formula="art ~ offset(log(phd))"), BIOCHEMISTS).loglik


def test_profile_intervals_of_an_intercept_far_from_the_data():
    model = zb.ZIP(formula="calls ~ arrival")
    far = zb.fit_em(model, OWLS.assign(arrival=OWLS.arrival + 2000), intervals="profile").table
    np.testing.assert_allclose((far.upper - far.lower) / far.se, 2 * 1.96, rtol=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_rare_categories_in_large_data_reach_their_own_optima(seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(6), [30_000, 9000, 300, 70, 60, 50])
    y = rng.poisson(3, len(group)) * (rng.random(len(group)) > 0.2)
    table = pd.DataFrame({"y": y, "group": group, "x": rng.normal(size=len(y))})
    fit = zb.fit_em(zb.ZIP(formula="y ~ C(group) + x | C(group)"), table)
    apart = sum(zb.fit_em(zb.ZIP(), rows).loglik for _, rows in table.y.groupby(group))
    assert 0 <= fit.loglik - apart < 8  # what x, which is noise, can add
    assert "zero[C(group)[T.5]]" in fit.values
