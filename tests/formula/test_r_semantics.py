"""A formula means what it means in R, or is refused by name."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

import zipbayes as zb
from zipbayes.model.problem import read

# From R 4.2's glm and pscl 1.5.5. For the ZIP, R was given the zero part `| x`.
R_LOGLIKS = [
    ("gaussian", "after - before ~ x", -465.08526),
    ("poisson", "y ~ I((x>3) + (z>0))", -503.08481),
    ("poisson", "y ~ I(x>3) - 1", -501.69931),
    ("poisson", "y ~ fed:x", -499.39372),
    ("poisson", "y ~ as.numeric(factor(dose))", -509.08750),
    ("poisson", "y ~ x %in% g", -496.08848),
    ("poisson", "y ~ g / x - 1", -495.08621),
    ("poisson", "y ~ (x + z + g)^2 - x:z", -493.18465),
    ("poisson", "y ~ I(x > 1 & z > 0 | !fed)", -509.00120),
    ("poisson", "y ~ I(-x^2 %/% 3 * 2 + age %% 7)", -501.93467),
    ("poisson", "y ~ I(g %in% c('a', 'c')):log(hours, 2)", -498.62761),
    ("poisson", "y ~ pmax(x - 3, 0) + pmin(x, z) + ifelse(fed, z, 1)", -500.65003),
    ("poisson", "y ~ cut(x, 4) + cut(age, c(18, 30, 69), include.lowest=T)", -498.96140),
    ("poisson", "y ~ cut(age, seq(10, 70, by=20), right=F)", -508.76879),
    ("poisson", "y ~ cut(z, quantile(z, 0:3 / 3), include.lowest=TRUE)", -504.99937),
    ("poisson", "y ~ ns(x, knots=c(2, 4), Boundary.knots=c(1, 5))", -498.93227),
    ("poisson", "y ~ bs(x, df=5, Boundary.knots=c(1, 5))", -498.34748),
    ("poisson", "y ~ poly(x, 2, raw=T) + sin(2 * pi * age / 12)", -498.87160),
    ("poisson", "y ~ year + I(year^2) + I(year^3)", -507.68282),
    ("poisson", "y ~ g / I(dose * (g != 'a'))", -507.61035),
    ("poisson", "gappy ~ ns(x, df=3)", -396.08771),
    ("poisson", "y ~ x + gappy - gappy", -396.10191),
    ("binomial", "fed ~ x", -162.86941),
    ("binomial", "I(g == 'a') ~ x", -164.94086),
    ("hurdle", "y ~ x + offset(log(hours))", -450.89549),
    ("zip", "y ~ x + offset(log(hours))", -448.95017),
]


def fit_formula(formula, table, name="poisson", k=1, **options):
    trials = 1 if name == "binomial" else None
    return zb.fit_em(zb.named_model(name, k, formula=formula, trials=trials), table, **options)


def get_messages(mle, code):
    return [finding.message for finding in mle.findings if finding.code == code]


@pytest.mark.parametrize(("name", "formula", "expected"), R_LOGLIKS)
def test_loglik_matches_r(table, name, formula, expected):
    assert fit_formula(formula, table, name).loglik == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        "g:C(dose)",
        "x + g:x + C(dose):g:x - 1",
        "g * C(dose) * z - g",
        "poly(x, 3) + standardize(z) + center(age) + scale(hours)",
        "bs(x, df=5, include_intercept=True) + g:bs(z, degree=1, df=2)",
        "bs(x, df=4, lower_bound=1, upper_bound=5, extrapolation='clip')",
        "0 + cr(x, df=4, lower_bound=1, upper_bound=5)",
        "0 + cc(age, df=4, upper_bound=50) + cr(z, df=3, constraints='center')",
        "C(g, contr.sum) + C(dose, contr.poly) + C(year, contr.SAS)",
        "C(g, contr.helmert) + C(year, contr.diff) + C(dose, [[1, 0], [0, 2], [1, 1], [3, 0]])",
    ],
)
def test_columns_and_names_match_formulaic(table, terms):
    data = read(zb.named_model("poisson", formula=f"y ~ {terms}"), table)
    expected = model_matrix(terms, table)
    assert data.encoding.get_term_names("count") == list(expected.columns)
    np.testing.assert_allclose(data.rows.designs["count"].matrix.T, expected, atol=1e-10)


@pytest.mark.parametrize(
    "terms",
    [
        "ns(age, df=3)",
        "bs(x, df=5)",
        "scale(z)",
        "poly(x, 2)",
        "cut(x, 3)",
        "I(x > median(x))",
        "cr(x, df=3, constraints='center')",
        "as.numeric(factor(year))",
        "factor(year)",
    ],
)
def test_frequencies_give_the_fit_of_the_expanded_rows(table, terms):
    weighted = table.assign(times=table.times * (table.x < 5.5) * (table.year != 2016))
    expected = fit_formula(f"y ~ {terms}", weighted.loc[weighted.index.repeat(weighted.times)])
    actual = fit_formula(f"y ~ {terms}", weighted, freq="times")
    assert actual.values == pytest.approx(expected.values, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("term", "baseline"),
    [
        ("relevel(factor(dose), ref=2)", 1),
        ("relevel(factor(dose), ref='2')", 2),
        ("relevel(factor(dose), ref=0)", 0),
        ("C(dose, base=2)", 2),
    ],
)
def test_numeric_ref_of_relevel_is_a_position(table, term, baseline):
    mle = fit_formula(f"y ~ {term}", table)
    expected = np.log(table.y[table.dose == baseline].mean())
    assert mle.values["count[Intercept]"] == pytest.approx(expected, abs=1e-5)
    assert set(mle.effect_definitions.values()) == {f"against {baseline}"}


def test_two_part_model_copies_the_offset_against_zeros(table):
    copied = fit_formula("y ~ x + offset(log(hours))", table, "zero+gamma")
    stated = fit_formula(
        "y ~ x + offset(log(hours)) | x + offset(-log(hours))", table, "zero+gamma"
    )
    assert copied.values == pytest.approx(stated.values)
    assert np.diff(copied.predict({"x": 1, "hours": [1, 4]}).p_zero) < 0


def test_stated_hurdle_offset_that_raises_zeros_gets_a_finding(table):
    mle = fit_formula("y ~ x + offset(log(hours)) | offset(log(hours))", table, "hurdle")
    assert "offset(-log(hours))" in get_messages(mle, "suspect-offset")[0]


@pytest.mark.parametrize("scale", [20, 1e3, 1e9])
def test_large_exposure_without_log_is_refused(table, scale):
    with pytest.raises(zb.InputError, match=r"offset\(log\(logins\)\)"):
        fit_formula("y ~ x + offset(logins)", table.assign(logins=scale * table.hours), "zip")


def test_aliased_slope_is_dropped_and_not_predicted(table):
    mle = fit_formula("y ~ g / dose", table.assign(dose=table.dose * (table.g != "a")))
    assert "g[a]:dose" in get_messages(mle, "aliased-term")[0]
    assert mle.predict({"g": "a", "dose": 0})["mean"].item() == pytest.approx(
        table.y[table.g == "a"].mean()
    )
    with pytest.raises(zb.InputError, match=r"Row 1 .*g\[a\]:dose"):
        mle.predict({"g": "a", "dose": [0, 1]})


@pytest.mark.parametrize("term", ["bs(x, df=4)", "cut(x, 3)"])
def test_new_row_outside_the_range_is_named(table, term):
    with pytest.raises(zb.InputError, match=r"Row 1 of 'x' holds 9\.5"):
        fit_formula(f"y ~ {term}", table).predict({"x": [1, 9.5]})


@pytest.mark.parametrize(
    ("name", "k", "part", "expected_count"),
    [
        ("gaussian", 2, "litter", 1),
        ("zip", 1, "id", 1),
        ("gaussian", 2, "1 + id", 0),
        ("zip", 1, "age", 0),
    ],
)
def test_flexmix_grouping_syntax_gets_a_finding(table, name, k, part, expected_count):
    grouped = table.assign(id=table.index // 4, litter=table.index // 8)
    model = zb.named_model(name, k, formula=f"y ~ x | {part}")
    codes = [finding.code for finding in read(model, grouped).findings]
    assert codes.count("suspect-grouping") == expected_count


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x:z + x:g", r"x:g without x.*Add \+ x"),
        ("y ~ as.numeric(g)", "as.numeric.*categorical"),
        ("y ~ as.numeric(factor(cased))", "locale"),
        ("y ~ C(cased, contr.poly)", "locale"),
        ("y ~ C(g, sum)", "write contr.sum"),
        ("y ~ C(factor(dose), base=2)", "level or a position"),
        ("y ~ x / 10", "10 is not a term"),
        ("y ~ x + z > 0", "is not a term"),
        ("y ~ x - offset(z)", "cannot be removed"),
        ("y ~ y + x", "also a term"),
        ("y ~ I(1 < x < 3)", "& between"),
        ("y ~ I(x > 1 && fed)", "&&"),
        ("y ~ I(x + c(1, 2))", "constant"),
        ("y ~ max(x, 0)", "pmax"),
        ("y ~ ns(x, dff=2)", "dff"),
        ("y ~ cut(x, c(1, 3, 6))", "Row 4 of .* has only the intervals"),
        ("y ~ ifelse(x < 5, gappy, 0)", "no value of 'gappy'"),
        ("y ~ x[1]", "subscript"),
        ("answer ~ x", r"I\(answer == 'Yes'\)"),
    ],
)
def test_ambiguous_formula_is_refused(table, formula, message):
    table = table.assign(cased=table.g.replace("b", "B"), answer=np.where(table.fed, "Yes", "No"))
    with pytest.raises(zb.InputError, match=message):
        fit_formula(formula, table)


@pytest.mark.parametrize(
    "terms",
    [
        "C(row_id)",
        "bs(x, df=1e9)",
        "poly(x, 5000)",
        "cut(x, 1:1e9)",
        "factor(x):factor(age)",
        "*".join(f"I(x^{power})" for power in range(40)),
        "(" + "+".join(f"I(x^{power})" for power in range(900)) + ")^2",
        "I(" + "-" * 1200 + "x)",
        "I(" + "(" * 30 + "x" + "^2*2+2>2&x|x)" * 30 + ")",
        "x" + " + x" * 30_000,
    ],
    ids=lambda terms: terms[:20],
)
def test_limits_are_checked(table, terms):
    large = pd.concat([table] * 10).assign(row_id=range(10 * len(table)))
    with pytest.raises(zb.InputError, match="limit"):
        fit_formula(f"y ~ {terms}", large)


def test_power_of_terms_stops_at_the_highest_interaction(table):
    assert fit_formula("y ~ (x + z + age)^1000000000", table).n_params == 8


def test_column_hides_a_constant_of_its_name(table):
    expected = fit_formula("y ~ I(x * z)", table).loglik
    assert fit_formula("y ~ I(x * pi)", table.assign(pi=table.z)).loglik == pytest.approx(expected)


def test_fitted_data_take_a_new_model(table):
    data = fit_formula("y ~ x + gappy + fed + offset(log(hours))", table, "zip").problem.data
    for model in (
        zb.ZIP(formula="y ~ 0 + fed + x | 1"),
        zb.named_model("hurdle", formula="y ~ x + gappy + fed + offset(log(hours))"),
    ):
        assert zb.fit_em(model, data).loglik == pytest.approx(zb.fit_em(model, table).loglik)
    expected = zb.fit_em(zb.ZIP(), table.gappy).loglik
    assert zb.fit_em(zb.ZIP(), data).loglik == pytest.approx(expected)


def test_select_uses_the_knots_of_a_single_fit(table):
    formulas = ["y ~ ns(x, 3)", "y ~ ns(x, 3) + gappy:z"]
    models = [zb.named_model("poisson", formula=formula) for formula in formulas]
    smaller, larger = zb.select(models, table, test=True).to_dict()["models"]
    assert larger["loglik"] == pytest.approx(fit_formula(formulas[1], table).loglik)
    assert smaller["loglik"] == pytest.approx(fit_formula("y ~ ns(x, 3) - gappy", table).loglik)
    assert larger["df"] == 1
