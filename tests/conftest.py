"""Fits that many tests share. Each new model structure costs a compile, so there are few."""

import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.studies import STUDIES


@pytest.fixture(scope="session")
def nests():
    return STUDIES[0].run()


@pytest.fixture(scope="session")
def faithful():
    return STUDIES[2].run()


@pytest.fixture(scope="session")
def faithful_2d():
    return zb.compare(zb.GaussianMixture(k=2), pd.read_csv(zb.bundled("faithful.csv")))


@pytest.fixture(scope="session")
def owls():
    formula = "calls ~ satiated + male + arrival + offset(log_brood) | satiated"
    return zb.compare(zb.ZIP(formula=formula), pd.read_csv(zb.bundled("owls.csv")))
