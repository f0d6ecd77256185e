"""Marginal effects through each function, against closed forms and differences of predictions."""

import numpy as np
import pytest

import zipbayes as zb


def fit_formula(formula, table):
    return zb.fit_em(zb.named_model("poisson", formula=formula), table)


def compute_mean_change(mle, table, column, lower, upper):
    below, above = (mle.predict(table.assign(**{column: x}))["mean"] for x in (lower, upper))
    return (above - below).mean()


@pytest.mark.parametrize(
    "terms",
    [
        "I(x^3 - 2^x / (x + 1)) + sqrt(x + 1):g",
        "log(x + 1, 3) + log10(x + 2):log2(x + 2) + log1p(x):exp(-x)",
        "sin(x):cos(x * z) + abs(x - 2.55)",
        "pmax(x - 3, 0) + pmin(x, z) + ifelse(fed, x, x^2)",
        "poly(x, 3) + scale(x):z + offset(x / 10)",
        "ns(x, 3, Boundary.knots=c(1, 5)) * g",
        "bs(x, df=5, Boundary.knots=c(-1, 7))",
        "cr(x, df=4)",
        "cc(x, df=4, upper_bound=4)",
    ],
)
def test_slope_is_the_derivative_of_the_predicted_mean(table, terms):
    mle = fit_formula(f"y ~ {terms}", table)
    expected = compute_mean_change(mle, table, "x", table.x - 1e-6, table.x + 1e-6) / 2e-6
    assert mle.effect_definitions["x"] == "slope per unit"
    assert mle.effects["x"].estimate == pytest.approx(expected, rel=1e-4)


def test_slope_through_the_log_of_a_skewed_column(table):
    savings = np.where(table.x < 1, 0, np.exp(2.5 * table.x).round())
    mle = fit_formula("y ~ log(savings + 1)", table.assign(savings=savings))
    intercept, slope = mle.values.values()
    rates = np.exp(intercept) * (savings + 1) ** (slope - 1)
    gradient = [np.mean(slope * rates), np.mean(rates * (1 + slope * np.log1p(savings)))]
    expected = [gradient[0], np.sqrt(gradient @ mle.covariance @ gradient)]
    effect = mle.effects["savings"]
    assert [effect.estimate, effect.se] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "term",
    ["I(age // 10)", "I(age %% 7)", "floor(age / 5)", "ifelse(age > 40, age, 0)", "cut(age, 3)"],
)
def test_step_function_takes_a_unit_change(table, term):
    mle = fit_formula(f"y ~ {term}", table)
    upper = np.minimum(table.age + 1, table.age.max() if "cut" in term else np.inf)
    assert mle.effect_definitions["age"].startswith("one unit more")
    expected = compute_mean_change(mle, table, "age", table.age, upper)
    assert mle.effects["age"].estimate == pytest.approx(expected)


def test_raw_cubic_in_years_has_the_effect_of_the_orthogonal_one(table):
    raw, orthogonal = (
        fit_formula(f"y ~ poly(year, 3, raw={flag})", table).effects["year"] for flag in "TF"
    )
    assert [raw.estimate, raw.se] == pytest.approx([orthogonal.estimate, orthogonal.se], rel=2e-3)
