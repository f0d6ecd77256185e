"""Binomial mixtures whose trials are too few for their parameters."""

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb


def fit_binomial_mixture(name, trials, **options):
    rng = np.random.default_rng(trials)
    p = rng.choice([0, 0.3, 0.9], 2000)
    table = pd.DataFrame({"y": rng.binomial(trials, p), "site": rng.choice(["a", "b"], 2000)})
    model = zb.named_model(name, trials=trials, **options)
    return zb.fit_em(model, table if model.formula else table.y)


def is_reported_unidentified(mle):
    return any("not identified" in f.message for f in mle.findings if f.code == "weakly-identified")


@pytest.mark.parametrize(
    ("name", "options", "min_trials"),
    [
        ("zero+binomial", {}, 2),
        ("zero+binomial", {"formula": "y ~ site | 1"}, 2),
        ("zero+binomial", {"formula": "y ~ site"}, 2),
        ("binomial", {"k": 2}, 3),  # 2k − 1
        ("zero+binomial", {"k": 2}, 4),
    ],
)
def test_identification_needs_min_trials(name, options, min_trials):
    assert is_reported_unidentified(fit_binomial_mixture(name, min_trials - 1, **options))
    assert not is_reported_unidentified(fit_binomial_mixture(name, min_trials, **options))


def test_zero_inflated_bernoulli_identifies_only_its_mean():
    model = zb.named_model("zero+binomial", trials=1)
    mle = zb.fit_em(model, [0, 1], freq=[60, 40], quantities={"average": "mean"})
    assert mle.table.se.isna().all()
    assert mle.quantities["average"].se == pytest.approx(np.sqrt(0.4 * 0.6 / 100), rel=1e-3)


def test_fixed_weight_restores_identification():
    assert not is_reported_unidentified(fit_binomial_mixture("zero+binomial", 1, fixed={"w": 0.2}))
