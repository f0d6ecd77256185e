"""The default priors leave room for coefficients that are huge and cancel."""

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb


@pytest.mark.parametrize("terms", ["year + I(year^2) + I(year^3)", "arm * year", "0 + arm + year"])
def test_posterior_is_near_the_mle(terms):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"year": rng.integers(1990, 2021, 400), "arm": rng.choice(["a", "b"], 400)}
    )
    time = (table.year - 2005) / 9
    table["y"] = rng.poisson(np.exp(1 + 0.3 * time**2 + 0.3 * time * (table.arm == "b")))
    result = zb.compare(zb.named_model("poisson", formula=f"y ~ {terms}"), table, draws=300)
    assert (abs(result.table["mean"] - result.table.mle) < 0.25 * result.table.se).all()
