"""How often the MLE's 95% intervals of quantities and effects hold the truth.

    python benchmarks/quantity_coverage.py [DATA_SETS]

`calibration.py` runs this too. Data and true values come from NumPy and SciPy alone.
"""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import zipbayes as zb

Trial = tuple[zb.MLE, dict[str, float]]  # a fit, and the true value of each expression or effect


def of_expressions(model: zb.Mixture, data: object, truth: dict[str, float]) -> Trial:
    return zb.fit_em(model, data, quantities={text: text for text in truth}), truth


def zip_trial(rng: np.random.Generator, w: float) -> Trial:
    counts = rng.poisson(2.5, 100) * (rng.random(100) >= w)
    truth = {
        "mean": (1 - w) * 2.5,
        "w / (1 - w)": w / (1 - w),
        "1 - cdf(6)": (1 - w) * stats.poisson.sf(6, 2.5),
    }
    return of_expressions(zb.ZIP(), counts, truth)


def gaussian_trial(rng: np.random.Generator) -> Trial:
    x = np.where(rng.random(200) < 0.35, rng.normal(0, 1, 200), rng.normal(5, 1.3, 200))
    first, second = 0.35 * stats.norm.pdf(2), 0.65 * stats.norm.pdf(2, 5, 1.3)
    ninth = optimize.brentq(
        lambda q: 0.35 * special.ndtr(q) + 0.65 * special.ndtr((q - 5) / 1.3) - 0.9, 0, 10
    )
    truth = {
        "density(2)": first + second,
        "membership(1, 2)": first / (first + second),
        "quantile(0.9)": ninth,
    }
    return of_expressions(zb.GaussianMixture(2), x, truth)


def regression_trial(rng: np.random.Generator) -> Trial:
    x, d = rng.normal(size=400), rng.integers(2, size=400)
    w, rate = special.expit(-0.8 + 0.6 * x), np.exp(0.8 + 0.3 * x)
    y = rng.poisson(rate * np.exp(0.4 * d)) * (rng.random(400) >= w)
    truth = {
        "x": np.mean((1 - w) * rate * np.exp(0.4 * d) * (0.3 - 0.6 * w)),
        "d": np.mean((1 - w) * rate) * np.expm1(0.4),
    }
    return zb.fit_em(zb.ZIP(formula="y ~ x + d | x"), {"y": y, "x": x, "d": d}), truth


def panel_trial(rng: np.random.Generator, cluster: str | None) -> Trial:
    """Each person's rate has a factor of its own, with mean 1."""
    person = np.repeat(np.arange(60), 8)
    d, frailty = person % 2, rng.gamma(5, 1 / 5, 60)[person]
    table = pd.DataFrame({"y": rng.poisson((2 + d) * frailty), "d": d, "person": person})
    return zb.fit_em(zb.named_model("poisson", formula="y ~ d"), table, cluster=cluster), {"d": 1}


TRIALS: dict[str, Callable[[np.random.Generator], Trial]] = {
    "ZIP, w = 0.3": lambda rng: zip_trial(rng, 0.3),
    "ZIP, w = 0.03": lambda rng: zip_trial(rng, 0.03),
    "Two Gaussians": gaussian_trial,
    "ZIP regression, effects": regression_trial,
    "Panel, effect with clusters": lambda rng: panel_trial(rng, "person"),
    "Panel, effect without": lambda rng: panel_trial(rng, None),
}


def cover_quantities(count: int) -> None:
    for label, trial in TRIALS.items():
        rng, hits = np.random.default_rng(3), Counter[str]()
        for _ in range(count):
            mle, truth = trial(rng)
            found = mle.quantities | mle.effects
            for name, value in truth.items():
                hits[name] += bool(found[name].lower <= value <= found[name].upper)
        shares = ", ".join(f"{name} {hit / count:.1%}" for name, hit in hits.items())
        print(f"{label}, {count} data sets: {shares}", flush=True)


if __name__ == "__main__":
    cover_quantities(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
