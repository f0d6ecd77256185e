"""Each side of the benchmarks that run inside Python.

    python benchmarks/fits.py FUNCTION ROWS [SAMPLER]

prints the median seconds of the fits that follow a first, untimed one, and their median quality:
the log-likelihood, or the worst parameter's bulk ESS.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import samples

import zipbayes as zb

Fit = tuple[Callable[[], Any], Callable[[Any], float]]  # what is timed, and its quality
SEEDS = itertools.count()  # one run's ESS is noisy, so each run gets a seed of its own
ZIP_PRIORS = {"w": "Beta(1, 1)", "lambda": "Exponential(0.1)"}
GAUSSIAN_PRIORS = {"w": "Beta(1, 1)", "mu": "Normal(2, 10)", "sigma^2": "InverseGamma(1, 1)"}


def our_mle(model: zb.Mixture, data: Any) -> Fit:
    return lambda: zb.fit_em(model, data), lambda mle: mle.loglik


def our_zip_mle(n: int) -> Fit:
    return our_mle(zb.ZIP(), samples.counts(n))


def our_gaussian_mle(n: int) -> Fit:
    return our_mle(zb.GaussianMixture(2), samples.overlapping(n))


def our_multivariate_mle(n: int) -> Fit:
    return our_mle(zb.GaussianMixture(4), samples.clusters(n))


def regression(n: int) -> tuple[zb.Mixture, pd.DataFrame]:
    return zb.ZIP(formula="y ~ a + b + c + d + e"), samples.table(*samples.regression(n))


def our_hurdle_mle(n: int) -> Fit:
    model, table = regression(n)
    return our_mle(zb.named_model("hurdle", formula=model.formula), table)


def peer_hurdle_mle(n: int) -> Fit:
    """Its zero part has a complementary log-log link, so the likelihoods differ a little."""
    from statsmodels.discrete.truncated_model import HurdleCountModel

    model, table = regression(n)
    return (
        lambda: HurdleCountModel.from_formula(model.formula, table).fit(disp=False, maxiter=200),
        lambda fit: fit.llf,
    )


def our_touching_mle(n: int) -> Fit:
    return our_mle(zb.GaussianMixture(4), samples.clusters(n, spread=1.3))


def our_regression_mle(n: int) -> Fit:
    return our_mle(*regression(n))


def statsmodels_mle(y: Any, terms: Any) -> Fit:
    from statsmodels.discrete.count_model import ZeroInflatedPoisson

    return lambda: ZeroInflatedPoisson(y, terms, terms).fit(
        disp=False, maxiter=200
    ), lambda fit: fit.llf


def peer_zip_mle(n: int) -> Fit:
    return statsmodels_mle(samples.counts(n), np.ones((n, 1)))


def peer_regression_mle(n: int) -> Fit:
    y, x = samples.regression(n)
    return statsmodels_mle(y, np.column_stack([np.ones(n), x]))


def scikit_learn_mle(x: Any, k: int, starts: int) -> Fit:
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(k, tol=1e-8, n_init=starts, max_iter=10_000, random_state=0)
    return lambda: model.fit(x), lambda fit: fit.score(x) * len(x)


def peer_gaussian_mle(n: int) -> Fit:
    return scikit_learn_mle(samples.overlapping(n)[:, None], 2, 10 if n < 10_000 else 1)


def peer_multivariate_mle(n: int) -> Fit:
    return scikit_learn_mle(samples.clusters(n), 4, 1)


def peer_touching_mle(n: int) -> Fit:
    return scikit_learn_mle(samples.clusters(n, spread=1.3), 4, 1)


def our_posterior(model: zb.Mixture, data: Any, priors: dict[str, str]) -> Fit:
    return (
        lambda: zb.fit_bayes(model, data, priors=priors, seed=next(SEEDS)),
        lambda fit: fit.table.ess_bulk.min(),
    )


def our_zip_posterior(n: int) -> Fit:
    return our_posterior(zb.ZIP(), samples.counts(n), ZIP_PRIORS)


def our_gaussian_posterior(n: int) -> Fit:
    return our_posterior(zb.GaussianMixture(2), samples.overlapping(n), GAUSSIAN_PRIORS)


def our_regression_posterior(n: int) -> Fit:
    return our_posterior(*regression(n), {})


def pymc_posterior(model: Any, sampler: str) -> Fit:
    import pymc as pm
    from arviz_stats.base import array_stats

    def worst_ess(trace: Any) -> float:
        draws = [trace.posterior[variable.name].values for variable in model.free_RVs]
        return min(array_stats.ess(values, chain_axis=0, draw_axis=1).min() for values in draws)

    # Two chains on two cores give the rate of four, in half the minutes that large data take.
    chains = 4 if model.observed_RVs[0].type.shape[0] < 10_000 else 2
    options = {"chains": chains, "cores": 2, "nuts_sampler": sampler, "progressbar": False}
    return lambda: pm.sample(model=model, random_seed=next(SEEDS), **options), worst_ess


def peer_zip_posterior(n: int, sampler: str) -> Fit:
    import pymc as pm

    with pm.Model() as model:
        w, rate = pm.Beta("w", 1, 1), pm.Exponential("lambda", 0.1)
        pm.ZeroInflatedPoisson("x", psi=1 - w, mu=rate, observed=samples.counts(n))
    return pymc_posterior(model, sampler)


def peer_gaussian_posterior(n: int, sampler: str) -> Fit:
    import pymc as pm

    ordered = pm.distributions.transforms.ordered
    with pm.Model() as model:
        w = pm.Dirichlet("w", np.ones(2))
        mu = pm.Normal("mu", 2, 10, shape=2, transform=ordered, initval=[0, 3])
        sigma = pm.math.sqrt(pm.InverseGamma("variance", 1, 1, shape=2))
        pm.NormalMixture("x", w=w, mu=mu, sigma=sigma, observed=samples.overlapping(n))
    return pymc_posterior(model, sampler)


def peer_regression_posterior(n: int, sampler: str) -> Fit:
    import pymc as pm

    y, x = samples.regression(n)
    terms = np.column_stack([np.ones(n), x])
    with pm.Model() as model:
        count, zero = (terms @ pm.Normal(part, 0, 2.5, shape=6) for part in ("count", "zero"))
        pm.ZeroInflatedPoisson("y", psi=pm.math.sigmoid(-zero), mu=pm.math.exp(count), observed=y)
    return pymc_posterior(model, sampler)


def timed(fit: Callable[[], Any], quality: Callable[[Any], float]) -> tuple[float, float]:
    """The median seconds and quality of up to nine fits."""
    times: list[float] = []
    qualities = []
    while sum(times) < 6 and len(times) < 9:
        started = time.perf_counter()
        result = fit()
        times.append(time.perf_counter() - started)
        qualities.append(float(quality(result)))
    return median(times), median(qualities)


if __name__ == "__main__":
    name, rows, *rest = sys.argv[1:]
    globals()[name](min(int(rows), 500), *rest)[0]()  # imports and compiles
    seconds, quality = timed(*globals()[name](int(rows), *rest))
    print(json.dumps({"seconds": seconds, "quality": quality}))
