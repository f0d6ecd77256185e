"""Mixture samplers as a course would have them written, rightly or with one bug.

They share no code with zipbayes. Each makes several independent runs at once, and returns arrays
of (runs, draws, components) by name.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

Array = NDArray[np.float64]
Draws = dict[str, Array]


@dataclass(frozen=True)
class Setting:
    """The priors are w ~ Dirichlet(1), lambda ~ Gamma, mu ~ Normal and sigma² ~ InverseGamma."""

    kinds: tuple[str, ...]  # of the components: zero, poisson, exponential, normal or lognormal
    x: Array
    start: dict[str, list[float]]
    sd: str | float = "free"
    gamma: tuple[float, float] = (2, 0.5)
    normal: tuple[float, float] = (0, 5)
    inverse_gamma: tuple[float, float] = (2, 1)

    def of_kind(self, *kinds: str) -> list[int]:
        return [j for j, kind in enumerate(self.kinds) if kind in kinds]


def bugs(setting: Setting) -> dict[str, str]:
    """Those that the setting leaves room for, each with the code that names it."""
    found = {
        "w set": "not-drawn",
        "no weights": "missing-weights",
        "argmax": "hard-assignment",
        "w prior": "wrong-prior",
    }
    if len(setting.kinds) == 2:
        found["crossed"] = "swapped-weight"
    if "lambda" in setting.start:
        found |= {
            "lambda set": "not-drawn",
            "n in lambda": "wrong-denominator",
            "lambda scale": "rate-for-scale",
            "lambda prior": "wrong-prior",
            "odd lambda prior": "wrong-prior",
        }
    if "mu" in setting.start:
        found |= {
            "mu set": "not-drawn",
            "mu variance": "variance-for-sd",
            "mu prior": "wrong-prior",
            "odd mu prior": "wrong-prior",
            "density variance": "variance-for-sd",
        }
    if "sigma" in setting.start:
        found |= {
            "sigma set": "not-drawn",
            "n in sigma": "wrong-denominator",
            "sigma scale": "rate-for-scale",
            "odd sigma prior": "wrong-prior",
            "no root": "variance-for-sd",
            "shape half": "missing-half",
            "squares half": "missing-half",
            "both halves": "missing-half",
        }
    if "lognormal" in setting.kinds:
        found["no 1/x"] = "missing-jacobian"
    return found


def log_terms(setting: Setting, now: Draws, bug: str = "") -> Array:
    """log(weight × density) up to a constant, (runs, components, observations)."""
    x, terms = setting.x, []
    rated, normal = (
        setting.of_kind("poisson", "exponential"),
        setting.of_kind("normal", "lognormal"),
    )
    for j, kind in enumerate(setting.kinds):
        if kind == "zero":
            term = np.where(x == 0, 0, -np.inf)
        elif j in rated:
            rate = now["lambda"][:, [rated.index(j)]]
            term = x * np.log(rate) - rate if kind == "poisson" else np.log(rate) - rate * x
        else:
            at, y = normal.index(j), np.log(x) if kind == "lognormal" else x
            sd = now["sigma"][:, [at % now["sigma"].shape[1]]] if "sigma" in now else setting.sd
            sd = np.square(sd) if bug == "density variance" else sd
            term = -0.5 * ((y - now["mu"][:, [at]]) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))
            if kind == "lognormal" and bug != "no 1/x":
                term = term - y
        weight = np.ones_like(now["w"]) if bug == "no weights" else now["w"]
        terms.append(term + np.log(weight[:, [j]]))
    return np.stack(terms, 1)


def gibbs(
    setting: Setting, rng: np.random.Generator, runs: int, draws: int, bug: str = ""
) -> Draws:
    now = {name: np.tile(np.array(v, float), (runs, 1)) for name, v in setting.start.items()}
    kept = []
    for _ in range(draws):
        terms = log_terms(setting, now, bug)
        chosen = (terms if bug == "argmax" else terms + rng.gumbel(size=terms.shape)).argmax(1)
        z = (chosen[:, None] == np.arange(len(setting.kinds))[:, None]).astype(float)
        now = dict(now)
        if "sigma" in now:
            now["sigma"] = _sigma(setting, rng, now, z, bug)
        if "mu" in now:
            now["mu"] = _mu(setting, rng, now, z, bug)
        if "lambda" in now:
            now["lambda"] = _lambda(setting, rng, z, bug)
        counts = z.sum(2)[:, ::-1] if bug == "crossed" else z.sum(2)
        gammas = counts if bug == "w set" else rng.gamma(counts + (12 if bug == "w prior" else 1))
        now["w"] = gammas / gammas.sum(1, keepdims=True)
        kept.append(now)
    return {name: np.stack([each[name] for each in kept], 1) for name in now}


def _lambda(setting: Setting, rng: np.random.Generator, z: Array, bug: str) -> Array:
    z, (a, b) = z[:, setting.of_kind("poisson", "exponential")], setting.gamma
    a, b = {"lambda prior": (1, 1), "odd lambda prior": (30, 6)}.get(bug, (a, b))
    n, total = z.sum(2), z @ setting.x
    n = np.full_like(n, len(setting.x)) if bug == "n in lambda" else n
    shape, rate = (a + total, b + n) if "poisson" in setting.kinds else (a + n, b + total)
    if bug == "lambda set":
        return shape / rate
    return rng.gamma(shape, rate if bug == "lambda scale" else 1 / rate)


def _response(setting: Setting, z: Array) -> tuple[Array, Array]:
    y = np.log(setting.x) if "lognormal" in setting.kinds else setting.x
    return y, z[:, setting.of_kind("normal", "lognormal")]


def _mu(setting: Setting, rng: np.random.Generator, now: Draws, z: Array, bug: str) -> Array:
    y, z = _response(setting, z)
    m, s = {"mu prior": (0, 1), "odd mu prior": (2, 0.6)}.get(bug, setting.normal)
    variance = np.square(now.get("sigma", setting.sd))
    v = 1 / (z.sum(2) / variance + 1 / s**2)
    mean = v * (z @ y / variance + m / s**2)
    return mean if bug == "mu set" else rng.normal(mean, v if bug == "mu variance" else np.sqrt(v))


def _sigma(setting: Setting, rng: np.random.Generator, now: Draws, z: Array, bug: str) -> Array:
    y, z = _response(setting, z)
    a, b = (5, 8) if bug == "odd sigma prior" else setting.inverse_gamma
    n, squares = z.sum(2), (z * (y - now["mu"][..., None]) ** 2).sum(2)
    n = np.full_like(n, len(y)) if bug == "n in sigma" else n
    if setting.sd == "shared":
        n, squares = n.sum(1, keepdims=True), squares.sum(1, keepdims=True)
    shape = a + (n if bug in ("shape half", "both halves") else n / 2)
    rate = b + (squares if bug in ("squares half", "both halves") else squares / 2)
    if bug == "sigma set":
        return np.sqrt(rate / (shape - 1))
    variance = 1 / rng.gamma(shape, rate if bug == "sigma scale" else 1 / rate)
    return variance if bug == "no root" else np.sqrt(variance)


def metropolis(
    setting: Setting, rng: np.random.Generator, pilot: Draws, runs: int, draws: int, bug: str = ""
) -> Draws:
    """A random walk on log odds, logs and means, with steps shaped like the `pilot`'s draws."""
    free = {n: v.reshape(-1, v.shape[-1]) for n, v in pilot.items()}
    free = {n: v if n == "mu" else np.log(v) for n, v in free.items()}
    free["w"] = free["w"][:, :-1] - free["w"][:, -1:]
    points, ends = np.hstack(list(free.values())), np.cumsum([v.shape[1] for v in free.values()])
    factor = 2.4 * np.linalg.cholesky(np.cov(points.T) / points.shape[1])

    def values(u: Array) -> Draws:
        parts = dict(zip(free, np.split(u, ends[:-1], -1), strict=True))
        odds = np.concatenate([parts["w"], np.zeros_like(u[..., :1])], -1)
        parts["w"] = odds - logsumexp(odds, -1, keepdims=True)
        return {name: v if name == "mu" else np.exp(v) for name, v in parts.items()}

    def target(u: Array) -> Array:
        now, jacobian = values(u), 0 if bug == "no jacobian" else 1
        (a, b), (m, s), (c, d) = setting.gamma, setting.normal, setting.inverse_gamma
        priors = {
            "w": lambda w: jacobian * np.log(w),
            "lambda": lambda rate: (a - 1 + jacobian) * np.log(rate) - b * rate,
            "mu": lambda mu: -0.5 * ((mu - m) / s) ** 2,
            "sigma": lambda sd: (-c - 1 + jacobian) * np.log(sd**2) - d / sd**2,
        }
        loglik = np.logaddexp.reduce(log_terms(setting, now), 1).sum(1)
        return loglik + sum(priors[name](v).sum(1) for name, v in now.items())

    u = points[rng.integers(len(points), size=runs)]
    current, kept = target(u), []
    for _ in range(draws):
        proposal = u + rng.standard_normal(u.shape) @ factor.T
        proposed = target(proposal)
        accept = np.log(rng.random(runs)) < proposed - current
        u, current = np.where(accept[:, None], proposal, u), np.where(accept, proposed, current)
        kept.append(u)
    return values(np.stack(kept, 1))
