"""Results that release 0.3.1 saved open with the model that they were fitted with."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.comparison.storage import saved_result
from zipbayes.comparison.storage.formula_migration import migrate_formula
from zipbayes.comparison.storage.upgrade import shorten_baseline_names

RELEASED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("name", ["hurdle-offset", "zip-logicals", "gaussian-idioms"])
def test_released_result_keeps_names_and_predictions(name, tmp_path):
    saved = json.loads((RELEASED / name / "results.json").read_text("utf-8"))["em"]
    new_rows, expected = (pd.read_csv(RELEASED / name / f) for f in ("new.csv", "predictions.csv"))
    migrated = zb.load(RELEASED / name)
    saved_result.write(migrated, tmp_path)
    for result in (migrated, zb.load(tmp_path)):
        assert list(result.mle.values) == list(saved["parameters"])
        np.testing.assert_allclose(result.mle.predict(new_rows)["mean"], expected["mean"])
        actual = result.posterior.predict(new_rows)["mean"]
        np.testing.assert_allclose(actual, expected.posterior_mean)
    refitted = zb.fit_em(migrated.problem.model, migrated.problem.data)
    assert refitted.loglik == pytest.approx(saved["loglik"], abs=1e-3)


@pytest.mark.parametrize(
    ("released", "expected"),
    [
        ("y ~ a*b + I(x>3) + C(year, base=2020) | z", "y ~ a*b + I(x>3) + C(year, base=2020) | z"),
        ("y ~ x + offset(t)", "y ~ x + offset(t) | x + offset(t)"),
        ("after - before ~ x", "after ~ x"),
        ("y ~ x**2 + z", "y ~ x + z"),
        ("y ~ x %in% g", "y ~ g + g:x"),
        ("y ~ x + z - z", "y ~ x"),
        ("y ~ (0 + x) + -a:b", "y ~ x"),
        ("y ~ 2:x", "y ~ I(2 * x)"),
        ("y ~ I(x > 3) - 1", "y ~ 0 + as.numeric(I(x > 3))"),
        ("y ~ I((a>0) + (b>0) + x)", "y ~ I(((a > 0) | (b > 0)) + x)"),
        ("y ~ I(-(a>0))", "y ~ I(~(a > 0))"),
        ("y ~ as.numeric(factor(d))", "y ~ I(factor(d))"),
        (
            "y ~ relevel(f, ref=2) + factor(g, contr.sum)",
            "y ~ relevel(f, ref='2') + C(g, contr.sum)",
        ),
        ("y ~ poly(x, 2, True)", "y ~ poly(x, 2, raw=True)"),
    ],
)
def test_formula_is_rewritten_only_if_its_meaning_changed(released, expected):
    assert migrate_formula(released, has_point_mass=True) == expected


def test_long_baseline_names_are_shortened():
    saved = json.dumps(["count[C(site, contr.treatment(base='b'))[T.a]]"])
    assert json.loads(shorten_baseline_names(saved)) == ["count[site[T.a]]"]


@pytest.mark.parametrize(
    "template", ["y ~ I(x + ('`' == {code} + '`'))", "y ~ I({code})", "y ~ {{{code}}}"]
)
def test_saved_formula_is_not_executed(template, tmp_path):
    marker_path = tmp_path / "marker"
    directory = shutil.copytree(RELEASED / "regression", tmp_path / "report")
    saved = json.loads((directory / "results.json").read_text("utf-8"))
    saved["description"]["formula"] = template.format(code=f"open('{marker_path.as_posix()}', 'w')")
    (directory / "results.json").write_text(json.dumps(saved))
    with pytest.raises(zb.InputError, match="no function 'open'"):
        zb.load(directory)
    assert not marker_path.exists()


def test_logicals_long_identifiers_and_incomplete_rows_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 6, 80), "fed": rng.random(80) < 0.5})
    table["block"] = 10**17 + rng.integers(3, size=80)
    table["y"] = np.where(table.x > 5, np.nan, rng.poisson(3, 80))
    model = zb.named_model("poisson", formula="y ~ 0 + fed + C(block) + ns(x, 2)")
    result = zb.compare(model, table, draws=30)
    saved_result.write(result, tmp_path)
    pd.testing.assert_frame_equal(zb.load(tmp_path).mle.predict(table), result.mle.predict(table))
