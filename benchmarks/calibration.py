"""Simulation-based calibration of the posterior, and the coverage of EM's intervals.

    python benchmarks/calibration.py [DATA_SETS [PART]]

Calibration (Talts et al. 2018) draws parameters from frozen priors, simulates data, and ranks the
true values among the posterior's draws. The ranks are uniform if the posterior is right. Data are
simulated by NumPy here, so a mistake in the package cannot cancel itself. PART is `ranks`
or `coverage`, to run only that.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from quantity_coverage import cover_quantities
from scipy import stats

import zipbayes as zb
from zipbayes.arrays import Array

Values = dict[str, Array]
KEPT, BINS = 99, 10  # draws are thinned to be nearly independent


@dataclass(frozen=True)
class Case:
    name: str
    model: zb.Mixture
    priors: dict[str, str]
    from_prior: Callable[[np.random.Generator], Values]
    typical: Values  # at which EM's coverage is measured, if any
    simulate: Callable[[np.random.Generator, Values], Any]  # a column, or a table
    quantities: Callable[[Values, Any], Values]  # none may depend on the labels
    samplers: tuple[str, ...] = ("nuts", "gibbs")


def zip_data(rng: np.random.Generator, v: Values) -> Array:
    return rng.poisson(v["lambda"], 100) * (rng.random(100) >= v["w"])


def zip_quantities(v: Values, x: Array) -> Values:
    density = v["w"] * (x[:, None] == 0) + (1 - v["w"]) * stats.poisson.pmf(x[:, None], v["lambda"])
    return {"w": v["w"], "lambda": v["lambda"], "log-likelihood": np.log(density).sum(0)}


def gaussian_prior(rng: np.random.Generator) -> Values:
    w, mu, sigma = rng.beta(4, 4), rng.normal(0, 5, 2), np.sqrt(4 / rng.gamma(5, size=2))
    names = ["w[1]", "mu[1]", "mu[2]", "sigma[1]", "sigma[2]"]
    return dict(zip(names, np.array([w, *mu, *sigma]), strict=True))


def gaussian_data(rng: np.random.Generator, v: Values) -> Array:
    first, second = (rng.normal(v[f"mu[{j}]"], v[f"sigma[{j}]"], 200) for j in (1, 2))
    return np.where(rng.random(200) < v["w[1]"], first, second)


def gaussian_quantities(v: Values, x: Array) -> Values:
    first, second = (stats.norm.pdf(x[:, None], v[f"mu[{j}]"], v[f"sigma[{j}]"]) for j in (1, 2))
    ordered = v["mu[1]"] < v["mu[2]"]
    return {
        "lower w": np.where(ordered, v["w[1]"], 1 - v["w[1]"]),
        "lower mu": np.minimum(v["mu[1]"], v["mu[2]"]),
        "upper mu": np.maximum(v["mu[1]"], v["mu[2]"]),
        "lower sigma": np.where(ordered, v["sigma[1]"], v["sigma[2]"]),
        "upper sigma": np.where(ordered, v["sigma[2]"], v["sigma[1]"]),
        "log-likelihood": np.log(v["w[1]"] * first + (1 - v["w[1]"]) * second).sum(0),
    }


SPARSE = 4  # components, of which a sparse prior leaves about half empty


def sparse_prior(rng: np.random.Generator) -> Values:
    drawn = {
        "w": rng.dirichlet(np.full(SPARSE, 0.3)),
        "mu": rng.normal(0, 3, SPARSE),
        "sigma": np.sqrt(4 / rng.gamma(5, size=SPARSE)),
    }
    return {f"{name}[{j + 1}]": each[j] for name, each in drawn.items() for j in range(SPARSE)}


def by_component(v: Values) -> list[Array]:
    """The weights, means and sds, each (components, draws)."""
    names = ("w", "mu", "sigma")
    return [np.vstack([v[f"{name}[{j + 1}]"] for j in range(SPARSE)]) for name in names]


def sparse_data(rng: np.random.Generator, v: Values) -> Array:
    w, mu, sigma = (each[:, 0] for each in by_component(v))
    z = rng.choice(SPARSE, 300, p=w)
    return rng.normal(mu[z], sigma[z])


def sparse_quantities(v: Values, x: Array) -> Values:
    w, mu, sigma = by_component(v)

    def density(at: Array) -> Array:
        return (w * stats.norm.pdf(at[:, None, None], mu, sigma)).sum(1)

    low, middle, high = density(np.quantile(x, [0.05, 0.5, 0.95]))
    return {
        "density, 5%": low,
        "density, median": middle,
        "density, 95%": high,
        "largest w": w.max(0),
        "smallest w": w.min(0),
        "log-likelihood": np.log(density(x)).sum(0),
    }


TERMS = ("Intercept", "x")
HURDLE = [f"{part}[{term}]" for part in ("count", "zero") for term in TERMS]
LINES = [f"mu[{j},{term}]" for j in (1, 2) for term in TERMS]


def predictor(v: Values, prefix: str, x: Array) -> Array:
    """(rows, draws). `prefix` is the start of the coefficients' names, such as "mu[1,"."""
    return v[f"{prefix}Intercept]"] + v[f"{prefix}x]"] * x[:, None]


def hurdle_data(rng: np.random.Generator, v: Values) -> Values:
    x = rng.normal(size=150)
    rate, logit = np.exp(predictor(v, "count[", x)[:, 0]), predictor(v, "zero[", x)[:, 0]
    positive = stats.poisson.isf(rng.random(150) * -np.expm1(-rate), rate)
    return {"x": x, "y": positive * (rng.logistic(size=150) > logit)}


def hurdle_quantities(v: Values, data: Values) -> Values:
    y, rate = data["y"][:, None], np.exp(predictor(v, "count[", data["x"]))
    w = stats.logistic.cdf(predictor(v, "zero[", data["x"]))
    density = np.where(y == 0, w, (1 - w) * stats.poisson.pmf(y, rate) / -np.expm1(-rate))
    return v | {"log-likelihood": np.log(density).sum(0)}


def lines_prior(rng: np.random.Generator) -> Values:
    variances = 1 / rng.gamma(5, size=2)
    values = [rng.beta(4, 4), *np.sqrt(variances), *rng.normal(0, 3, 4)]
    return numbers(dict(zip(["w[1]", "sigma[1]", "sigma[2]", *LINES], values, strict=True)))


def lines_data(rng: np.random.Generator, v: Values) -> Values:
    x = rng.normal(size=150)
    first, second = (
        rng.normal(predictor(v, f"mu[{j},", x)[:, 0], v[f"sigma[{j}]"]) for j in (1, 2)
    )
    return {"x": x, "y": np.where(rng.random(150) < v["w[1]"], first, second)}


def lines_quantities(v: Values, data: Values) -> Values:
    y, steeper = data["y"][:, None], v["mu[1,x]"] > v["mu[2,x]"]
    first, second = (
        stats.norm.pdf(y, predictor(v, f"mu[{j},", data["x"]), v[f"sigma[{j}]"]) for j in (1, 2)
    )
    return {
        "steeper w": np.where(steeper, v["w[1]"], 1 - v["w[1]"]),
        "its slope": np.maximum(v["mu[1,x]"], v["mu[2,x]"]),
        "its intercept": np.where(steeper, v["mu[1,Intercept]"], v["mu[2,Intercept]"]),
        "its sigma": np.where(steeper, v["sigma[1]"], v["sigma[2]"]),
        "log-likelihood": np.log(v["w[1]"] * first + (1 - v["w[1]"]) * second).sum(0),
    }


def numbers(values: dict[str, float]) -> Values:
    return {name: np.array(value) for name, value in values.items()}


CASES = (
    Case(
        "ZIP, 100 rows",
        zb.ZIP(),
        {"w": "Beta(2, 3)", "lambda": "Gamma(4, 1)"},
        lambda rng: numbers({"w": rng.beta(2, 3), "lambda": rng.gamma(4)}),
        numbers({"w": 0.3, "lambda": 2.5}),
        zip_data,
        zip_quantities,
    ),
    Case(
        "Two Gaussians, 200 rows",
        zb.GaussianMixture(2),
        {"w": "Beta(4, 4)", "mu": "Normal(0, 5)", "sigma^2": "InverseGamma(5, 4)"},
        gaussian_prior,
        numbers({"w[1]": 0.35, "mu[1]": 0, "mu[2]": 5, "sigma[1]": 1, "sigma[2]": 1.3}),
        gaussian_data,
        gaussian_quantities,
    ),
    Case(
        "Four Gaussians, some spare, 300 rows",
        zb.GaussianMixture(SPARSE),
        {"w": "Dirichlet(0.3)", "mu": "Normal(0, 3)", "sigma^2": "InverseGamma(5, 4)"},
        sparse_prior,
        {},
        sparse_data,
        sparse_quantities,
        ("gibbs",),
    ),
    Case(
        "Hurdle regression, 150 rows",
        zb.named_model("hurdle", formula="y ~ x"),
        {"count": "Normal(0.5, 0.5)", "zero": "Normal(0, 0.7)"},
        lambda rng: numbers(
            dict(zip(HURDLE, rng.normal([0.5, 0.5, 0, 0], [0.5, 0.5, 0.7, 0.7]), strict=True))
        ),
        numbers(dict(zip(HURDLE, [0.8, 0.4, -0.5, 0.8], strict=True))),
        hurdle_data,
        hurdle_quantities,
        ("nuts",),
    ),
    Case(
        "Two regression lines, 150 rows",
        zb.GaussianMixture(2, formula="y ~ x"),
        {"w": "Beta(4, 4)", "mu": "Normal(0, 3)", "sigma^2": "InverseGamma(5, 1)"},
        lines_prior,
        {},
        lines_data,
        lines_quantities,
        ("auto",),
    ),
)


def calibrate(case: Case, sampler: str, count: int) -> None:
    rng, ranks, outcomes = np.random.default_rng(1), defaultdict(list), Counter[str]()
    for seed in range(count):
        truth = case.from_prior(rng)
        x = case.simulate(rng, truth)
        try:
            posterior = zb.fit_bayes(case.model, x, priors=case.priors, seed=seed, sampler=sampler)
        except zb.InputError:
            outcomes["refused"] += 1
            continue
        outcomes["passed their checks" if posterior.converged else "failed, and are included"] += 1
        kept = np.linspace(0, len(posterior.flat) - 1, KEPT).astype(int)
        drawn = case.quantities({name: posterior.values(name).ravel()[kept] for name in truth}, x)
        for name, value in case.quantities(truth, x).items():
            ranks[name].append(int((drawn[name] < value).sum()))
    print(f"{case.name}, by {sampler}: {dict(outcomes)}")
    for name, values in ranks.items():
        counts = np.bincount(np.array(values) * BINS // (KEPT + 1), minlength=BINS)
        print(f"  {name:15} ranks {counts}  uniformity p = {stats.chisquare(counts).pvalue:.2f}")


def cover(case: Case, count: int, kind: str) -> None:
    rng, hits = np.random.default_rng(2), Counter[str]()
    for _ in range(count):
        mle = zb.fit_em(case.model, case.simulate(rng, case.typical), intervals=kind)
        for name, value in case.typical.items():
            hits[name] += bool(mle.parameters[name].lower <= value <= mle.parameters[name].upper)
    shares = ", ".join(f"{name} {hit / count:.1%}" for name, hit in hits.items())
    print(f"  95% {kind} intervals, {count} data sets: {shares}")


if __name__ == "__main__":
    data_sets = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    for case in CASES:
        if "coverage" not in sys.argv:
            for sampler in case.samplers:
                calibrate(case, sampler, data_sets)
        if case.typical and "ranks" not in sys.argv:
            print(f"{case.name}, by EM:")
            cover(case, 4 * data_sets, "wald")
            cover(case, data_sets, "profile")
    if "ranks" not in sys.argv:
        cover_quantities(4 * data_sets)
