"""Formulas as R users write them, and new rows as the fitted ones were read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zipbayes as zb

rng = np.random.default_rng(0)
N = 240
TABLE = pd.DataFrame(
    {
        "x": rng.uniform(1, 3, N),
        "ward": rng.choice(["1", "2", "03", "K"], N),
        "season": rng.choice(["dry", "wet"], N),
        "year": rng.choice([2019, 2020, 2021], N),
        "fed": rng.random(N) < 0.5,
        "day": np.r_[0, rng.integers(0, 400, N - 1)],
        "hours": rng.integers(1, 9, N),
    }
)
TABLE["y"] = rng.poisson(TABLE.hours * np.exp(0.3 * TABLE.x + 0.4 * (TABLE.ward == "2")))
DATES = pd.Timestamp("2023-01-01") + pd.to_timedelta(TABLE.day, "D")


def fit(formula, table=TABLE):
    return zb.fit_em(zb.named_model("poisson", formula=formula), table)


def messages(mle, code):
    return [finding.message for finding in mle.findings if finding.code == code]


@pytest.fixture(scope="module")
def everything():
    return fit("y ~ I(scale(x) + scale(x)^2) + ns(day, df=2) + ward + C(year) + fed")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, N - 1), min_size=1, max_size=3),
    st.sampled_from(["object", "string", "string[pyarrow]", "category"]),
    st.sampled_from([["year"], ["fed"], ["ward", "year", "fed"]]),
)
def test_a_prediction_depends_on_its_row_alone(everything, rows, dtype, as_text):
    new = TABLE.iloc[rows].astype(dict.fromkeys(as_text, str)).astype(dict.fromkeys(as_text, dtype))
    means = everything.predict(TABLE)["mean"].iloc[rows]
    np.testing.assert_allclose(everything.predict(new)["mean"], means)


def test_levels_that_were_read_as_numbers_or_booleans():
    mle = fit("y ~ ward * fed", TABLE.assign(fed=TABLE.fed.map({True: "TRUE", False: "FALSE"})))
    cells = TABLE.groupby(["ward", "fed"]).y.mean()
    predicted = mle.predict({"ward": [2.0, 3.0], "fed": [True, False]})["mean"]
    np.testing.assert_allclose(predicted, [cells["2", True], cells["03", False]], rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"ward": "L"}, r"Row 5 of 'ward'.*'L'.*'03', '1'"), ({"year": 2024}, r"'year'.*2024.*2019")],
)
def test_an_unseen_level_is_named(everything, change, message):
    with pytest.raises(zb.InputError, match=message):
        everything.predict(TABLE[5:6].assign(**change))


def test_a_fit_can_be_pickled(everything):
    copy = pickle.loads(pickle.dumps(everything))
    pd.testing.assert_frame_equal(copy.predict(TABLE[:2]), everything.predict(TABLE[:2]))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("y ~ I(1 + x^2)", "y ~ I(x * x)"),
        ("y ~ (x + fed)^2", "y ~ x * fed"),
        ("y ~ as.factor(year)", "y ~ C(year)"),
        ("y ~ poly(x, 2, raw=TRUE)", "y ~ x + I(x * x)"),
        ("y ~ log(body.mass) + body.mass", "y ~ log(x) + x"),
        ("y ~ cr(x, df=4)", "y ~ cr(x, df=4) - 1"),
        ("y ~ cc(x, df=4)", "y ~ cc(x, df=4) - 1"),
        ("y ~ ns(x, knots=c(1.5, 2))", "y ~ cr(x, knots=[1.5, 2]) - 1"),
    ],
)
def test_r_spellings(written, meant):
    mle, expected = fit(written, TABLE.assign(**{"body.mass": TABLE.x})), fit(meant)
    assert (mle.loglik, mle.n_params) == (pytest.approx(expected.loglik), expected.n_params)


def test_ns_has_the_basis_of_r():
    table = pd.DataFrame({"x": [1.0, 2, 4, 7, 8, 13], "y": [1, 2, 2, 4, 3, 6]})
    encoding = fit("y ~ ns(x, df=2)", table).problem.data.encoding
    basis = encoding.build_designs(pd.DataFrame({"x": [3.0, 20.0]}))["count"].matrix[1:]
    # R 4.2: predict(splines::ns(c(1, 2, 4, 7, 8, 13), df=2), c(3, 20))
    np.testing.assert_allclose(basis.T, [[0.274277, -0.161188], [-0.196031, 2.197558]], atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x**2", r"I\(x\^2\)"),
        ("y ~ (x)^3", r"I\(\(x\)\^3\)"),
        ("y ~ log(x)^2", r"I\(log\(x\)\^2\)"),
        ("y ~ x + (1|ward)", r"random effects.*C\(ward\)"),
        ("y ~ (1 + x || ward)", "random effects"),
        ("y ~ offset(ward)", "cannot be used"),
        ("cbind(y, hours) ~ x", "--trials"),
        ("y ~ C(ward, base='L')", "no baseline level 'L'"),
        ("y ~ C(ward, levels=['1', '2'])", "only the levels '1' and '2'"),
    ],
)
def test_what_would_be_misread_is_refused(formula, message):
    with pytest.raises(zb.InputError, match=message):
        fit(formula)


@pytest.mark.parametrize(
    "term",
    [
        "C(year, base=2020)",
        "relevel(factor(year), ref='2020')",
        "C(year, contr.treatment(2020))",
        "factor(year, levels=c(2020, 2019, 2021))",
    ],
)
def test_a_chosen_baseline_has_short_names(term):
    means = np.log(TABLE.groupby("year").y.mean())
    expected = {f"count[year[T.{year}]]": means[year] - means[2020] for year in (2019, 2021)}
    expected["count[Intercept]"] = means[2020]
    assert fit(f"y ~ {term}").values == pytest.approx(expected, abs=1e-5)


def test_other_contrasts_keep_their_names():
    assert "count[C(season, contr.sum)[S.dry]]" in fit("y ~ C(season, contr.sum)").values


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y"])
def test_dates_are_a_trend_in_days(spelling):
    dates = DATES.dt.strftime(spelling) if spelling else DATES
    mle, expected = fit("y ~ day", TABLE.assign(day=dates)), fit("y ~ day")
    assert mle.values == pytest.approx(expected.values)
    assert "'day' in days since 2023-01-01" in mle.problem.data.describe()
    later = mle.predict({"day": ["2025-01-01"]})["mean"]
    np.testing.assert_allclose(later, expected.predict({"day": [731]})["mean"])


def test_dates_that_could_be_read_in_two_ways():
    table = TABLE.assign(day=TABLE.season.map({"dry": "01/02/2024", "wet": "01/03/2024"}))
    with pytest.raises(zb.InputError, match=r"day first.*C\(day\)"):
        fit("y ~ day", table)
    assert fit("y ~ C(day)", table).loglik == pytest.approx(fit("y ~ season").loglik)


@pytest.mark.parametrize("cell", [("03", "dry"), ("03", "wet"), ("K", "dry"), ("K", "wet")])
def test_an_empty_cell_drops_its_term(cell):
    table = TABLE[(TABLE.ward != cell[0]) | (TABLE.season != cell[1])]
    mle = fit("y ~ ward * season", table)
    assert mle.n_params == 7
    means = table.groupby(["ward", "season"]).y.transform("mean")
    np.testing.assert_allclose(mle.predict()["mean"], means, rtol=1e-5)
    assert "ward = {!r} with season = {!r}".format(*cell) in messages(mle, "empty-cell")[0]
    with pytest.raises(zb.InputError, match="no fitted row"):
        mle.predict({"ward": cell[:1], "season": cell[1:]})


def test_only_what_is_certainly_the_same_is_merged():
    spellings = np.array(["caf\u00e9", "cafe\u0301", " caf\u00e9\u00a0", "Aa", "AA", "b", "b."])
    mle = fit("y ~ site", TABLE.assign(site=np.resize(spellings, N)))
    assert mle.n_params == 5
    (message,) = messages(mle, "similar-categories")
    assert "'AA' (34 rows) and 'Aa' (34 rows); 'b' (34 rows) and 'b.'" in message
    assert "caf" not in message


def test_one_bad_cell_does_not_turn_numbers_into_categories():
    with pytest.raises(zb.InputError, match=r"Row 0 of 'x'.*C\(x\)"):
        fit("y ~ x", TABLE.assign(x=["?", *TABLE.x[1:].astype(str)]))


@pytest.mark.parametrize(
    ("offset", "suspect"), [("hours", True), ("t", False), ("I(t + 9)", False)]
)
def test_an_offset_that_was_not_logged(offset, suspect):
    mle = fit(f"y ~ x + offset({offset})", TABLE.assign(t=np.log(TABLE.hours)))
    assert len(messages(mle, "suspect-offset")) == suspect


def test_an_empty_column_is_named():
    with pytest.raises(zb.InputError, match="'x' is empty"):
        fit("y ~ ward + x", TABLE.assign(x=np.nan))


def test_the_term_of_an_empty_cell_stays_if_it_is_fixed():
    table = {"y": [1, 3, 4, 8, 2, 4], "a": list("ppqqpp"), "b": list("uuuuvv")}
    term = "count[a[T.q]:b[T.v]]"
    fit = zb.fit_em(zb.named_model("poisson", formula="y ~ a * b", fixed={term: 0}), table)
    assert fit.values[term] == 0
    assert fit.predict({"a": ["q"], "b": ["v"]})["mean"].item() == pytest.approx(6 * 3 / 2)
