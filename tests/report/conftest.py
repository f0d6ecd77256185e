"""Hard cases, each with the structure of a model that is compiled anyway."""

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.studies import STUDIES

AWKWARD = ["<b>a|b $x_1$ 長", "=1+1 [a](b) *a name that goes on and on*, in 50% & #1 \\ {units}"]


def zip_counts(rate):
    rng = np.random.default_rng(1)
    return rng.poisson(rate, 200) * (rng.random(200) > 0.3)


@pytest.fixture(scope="session")
def pulled():
    return STUDIES[3].run()


@pytest.fixture(scope="session")
def boundary():
    return zb.compare(zb.ZIP(), np.arange(6), freq=[3, 40, 45, 30, 15, 5])


@pytest.fixture(scope="session")
def billions():
    return zb.compare(zb.ZIP(), zip_counts(1e9))


@pytest.fixture(scope="session")
def far(faithful):
    return zb.compare(faithful.problem.model, faithful.problem.data.table() + 1e9)


@pytest.fixture(scope="session")
def tiny(faithful):
    return zb.compare(faithful.problem.model, faithful.problem.data.table() * 1e-7)


@pytest.fixture(scope="session")
def awkward():
    data = pd.read_csv(zb.bundled("faithful.csv")).set_axis(AWKWARD, axis=1)
    return zb.compare(zb.GaussianMixture(k=2), data)


@pytest.fixture(scope="session")
def separated(owls):
    data = pd.read_csv(zb.bundled("owls.csv"))
    data.loc[(data.satiated == 0) & (data.calls == 0), "calls"] = 3
    return zb.compare(owls.problem.model, data)
