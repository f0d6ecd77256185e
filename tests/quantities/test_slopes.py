import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.quantities.effects import Effects


def table():
    rng = np.random.default_rng(0)
    x, t, first = rng.normal(size=400), rng.uniform(1, 3, 400), rng.random(400) < 0.5
    y = np.exp(np.where(first, 0.3 * x, 3 - 0.3 * x) + rng.normal(0, 0.3, 400))
    return pd.DataFrame({"x": x, "t": t, "y": y, "count": np.round(y) * (rng.random(400) < 0.7)})


@pytest.mark.parametrize(
    ("name", "k", "formula"),
    [
        ("zip", 1, "count ~ x * t + offset(log(t)) | I(x^2)"),
        ("hurdle-negbin", 1, "count ~ x + log(t)"),
        ("lognormal", 2, "y ~ x | t"),
        ("zero+gamma", 2, "count ~ x | t"),
    ],
)
def test_slopes_at_many_points_are_differences_of_the_predicted_means(name, k, formula):
    data = table()
    fit = zb.fit_em(zb.named_model(name, k, formula=formula), data)
    effects = Effects.of(fit.problem)
    found = dict(zip(effects.definitions, effects(np.tile(fit.theta, (3, 1)))[-1], strict=True))
    for column in ("x", "t"):
        below, above = (
            fit.predict(data.assign(**{column: data[column] + step}))["mean"].mean()
            for step in (-1e-4, 1e-4)
        )
        assert found[column] == pytest.approx((above - below) / 2e-4, rel=1e-4, abs=1e-6)
