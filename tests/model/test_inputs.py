"""Data and descriptions as Python users give them."""

import copy
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zipbayes as zb
from zipbayes.data.sample import Sample
from zipbayes.reduction.binning import compress

COUNTS = [0, 0, 0, 0, 3, 1, 4, 2, 0, 5, 3, 2]
CONTAINERS = {
    "tuple": tuple(COUNTS),
    "uint8": np.array(COUNTS, np.uint8),
    "float32 column": np.array(COUNTS, np.float32)[:, None],
    "masked": np.ma.masked_equal([*COUNTS, -99], -99),
    "none": [None, *COUNTS],
    "series": pd.Series(COUNTS, list("aabbccddeeff")),
    "nullable": pd.Series([*COUNTS, pd.NA], dtype="Int64"),
    "categorical": pd.Series(COUNTS, dtype="category"),
    "frame": pd.DataFrame({"eggs": [np.nan, *COUNTS]}, index=range(50, 37, -1)),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_fit_and_is_left_alone(kind):
    data = CONTAINERS[kind]
    before = copy.deepcopy(data)
    mle = zb.fit_em(zb.ZIP(), data)
    assert mle.values == pytest.approx(zb.fit_em(zb.ZIP(), COUNTS).values)
    assert mle.problem.data.dropped == len(data) - len(COUNTS)
    assert repr(data) == repr(before)


def test_a_fit_does_not_change_with_the_users_array():
    x = np.array(COUNTS, float)
    mle = zb.fit_em(zb.ZIP(), x)
    x[:] = 7
    assert mle.structural_zero().iloc[0] > 0.5


def test_memberships_line_up_with_the_input():
    mle = zb.fit_em(zb.ZIP(), pd.Series([3, None, *COUNTS], index=range(100, 114)))
    table = mle.memberships()
    w, rate = mle.values.values()
    assert list(table.loc[100]) == [0, 1]
    assert table.loc[101].isna().all()
    assert table.loc[102, "p[1]"] == pytest.approx(w / (w + (1 - w) * np.exp(-rate)))
    assert mle.classify().loc[100:102].tolist() == [2, pd.NA, 1]
    assert [finding.code for finding in mle.findings] == ["missing-values"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([0, 1, 1.7], {}, r"1\.7 \(row 2\)"),
        ([0, -99, 2], {}, r"-99 \(row 1\)"),
        ([0, 1, np.inf], {}, "Row 2.*infinite"),
        ([0, 1, "3 or 4"], {}, "Row 2.*3 or 4"),
        ([], {}, "empty"),
        ([0, 0, 0], {}, "Every value is zero"),
        ([[0, 1], [2, 3]], {}, "one column"),
        ([0, 1, 2], {"freq": [1, -2, 1]}, "Row 1 has the frequency -2"),
        ([0, 1, 2], {"freq": [1, 0.5, 1]}, "frequency 0.5"),
        ([0, 1, 2], {"freq": [1, 1]}, "2 frequencies for 3 rows"),
        (COUNTS, {"start": {"w": 1.5}}, "impossible"),
        (COUNTS, {"start": {"w": 0}}, "impossible"),
        (COUNTS, {"start": {"lamda": 2}}, "Did you mean 'lambda'"),
        (COUNTS, {"level": 95}, "between 0 and 1"),
        (COUNTS, {"steps": 0}, "number of steps"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_em(zb.ZIP(), data, **options)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: zb.named_model("gausian"), "Did you mean 'gaussian'"),
        (lambda: zb.named_model("poisson+gaussian"), "cannot be mixed"),
        (lambda: zb.named_model("zip", sd=1), "no sd"),
        (lambda: zb.GaussianMixture(10**9), "limit of 30"),
        (lambda: zb.fit_em(zb.GaussianMixture(sd=-1), COUNTS), "must be positive"),
        (lambda: zb.fit_em(zb.GaussianMixture(fixed={"w": 0.7}), COUNTS), "sum to 1"),
        (lambda: zb.fit_em(zb.GaussianMixture(), np.ones((5, 31))), "limit is 30"),
        (lambda: zb.fit_bayes(zb.ZIP(), COUNTS, draws=10**7), "past the limit"),
        (lambda: zb.fit_em(zb.GaussianMixture(), COUNTS, start={"mu[1]": 1e6}), "none of the data"),
        (lambda: zb.simulate(zb.ZIP(), {"w": 0.2}, 10), "missing for lambda"),
    ],
)
def test_bad_descriptions_are_named(build, message):
    with pytest.raises(zb.InputError, match=message):
        build()


def test_huge_counts_and_frequencies_allocate_nothing_in_proportion():
    tracemalloc.start()
    large = zb.fit_em(zb.ZIP(), [0, 0, 10**9, 10**9 + 20_000])
    many = zb.fit_em(zb.ZIP(), [0, 40, 50], freq=[10**12, 10**12, 2 * 10**12])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert large.values == pytest.approx({"w": 0.5, "lambda": 10**9 + 10_000}, rel=1e-9)
    assert many.values == pytest.approx({"w": 0.25, "lambda": 140 / 3})
    assert large.converged
    assert many.converged
    assert peak < 20e6


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["normal", "standard_cauchy", "lognormal"]))
def test_compression_keeps_the_first_three_moments(seed, kind):
    x = getattr(np.random.default_rng(seed), kind)(size=3000).round(3)
    small = compress(Sample(x, np.ones(len(x))).tallied(), 32)
    assert len(small) < 150
    for power in range(4):
        scale = np.abs(x**power).sum()
        assert small.values**power @ small.frequencies == pytest.approx(
            (x**power).sum(), abs=1e-9 * scale
        )


def test_importing_and_em_load_no_heavy_library_and_change_no_setting():
    program = """
import logging, sys, warnings
import pandas, scipy.optimize
filters = list(warnings.filters)
import zipbayes as zb
zb.fit_em(zb.ZIP(), [0, 0, 0, 1, 4, 3]).to_dict()
assert not {"pymc", "arviz", "arviz_stats", "matplotlib"} & set(sys.modules)
assert warnings.filters == filters and not logging.root.handlers
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
