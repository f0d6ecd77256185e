import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import zipbayes as zb
from zipbayes.bayes.diagnostics.summaries import summarize
from zipbayes.threads import one_blas_thread


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_users_that_leave_out_of_turn_put_the_setting_back():
    zb.fit_em(zb.ZIP(), [0, 0, 3, 5])  # loads SciPy's BLAS, as any real use has
    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_concurrent_summaries_leave_the_warning_filters_unchanged():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 8))
    summarize(draws, 0.95)  # the first call imports ArviZ, which may add filters
    expected = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(summarize, [draws] * 40, [0.95] * 40))
    assert warnings.filters == expected
