"""Default fits of random mixtures with spare components, against a long run of another sampler.

That sampler is the textbook's, written here one observation at a time, and shares no code with
zipbayes. It takes about five minutes.

    python benchmarks/spare_components.py [FITS]
"""

import sys
import time

import numba
import numpy as np

import zipbayes as zb

SWEEPS = 200_000
KEPT_EVERY = 20
MEAN_TOLERANCE = 0.2  # in posterior sds, beside three of the reference's Monte Carlo errors
SD_TOLERANCE = 0.2  # relative, on the interquartile range, which a rare spike leaves alone


@numba.njit(fastmath=True)
def textbook_gibbs(x, k, a, centre, reach, alpha, beta, at, rng):  # noqa: ANN001, ANN201
    """The density `at` some points, for every kept sweep."""
    w, mu, variance = np.full(k, 1 / k), np.quantile(x, (np.arange(k) + 0.5) / k), np.full(k, beta)
    densities, odds = np.zeros((SWEEPS // KEPT_EVERY, len(at))), np.empty(k)
    for sweep in range(SWEEPS):
        count, first, second = np.zeros(k), np.zeros(k), np.zeros(k)
        factor, rate = w / np.sqrt(2 * np.pi * variance), -0.5 / variance
        for value in x:
            total = 0.0
            for j in range(k):
                total += factor[j] * np.exp(rate[j] * (value - mu[j]) ** 2)
                odds[j] = total
            u, j = rng.random() * total, 0
            while odds[j] < u:
                j += 1
            count[j] += 1
            first[j] += value
            second[j] += value * value
        for j in range(k):
            w[j] = rng.gamma(a + count[j])
            precision = 1 / reach**2 + count[j] / variance[j]
            mean = (centre / reach**2 + first[j] / variance[j]) / precision
            mu[j] = rng.normal(mean, precision**-0.5)
            squares = second[j] - 2 * mu[j] * first[j] + count[j] * mu[j] ** 2
            variance[j] = (beta + squares / 2) / rng.gamma(alpha + count[j] / 2)
        w /= w.sum()
        if sweep % KEPT_EVERY == 0:
            for j in range(k):
                bump = np.exp(-0.5 * (at - mu[j]) ** 2 / variance[j])
                densities[sweep // KEPT_EVERY] += w[j] * bump / np.sqrt(2 * np.pi * variance[j])
    return densities[len(densities) // 20 :]


def random_problem(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """One to three clusters in 50 to 500 values, and one or two more components than that."""
    clusters, n = rng.integers(1, 4), round(50 * 10 ** rng.random())
    means, sds = np.cumsum(rng.uniform(2, 6, clusters)), rng.uniform(0.5, 1.5, clusters)
    z = rng.choice(clusters, n, p=rng.dirichlet(np.full(clusters, 5)))
    return rng.normal(means[z], sds[z]), int(clusters + rng.integers(1, 3))


def matches(posterior: zb.Posterior, x: np.ndarray, k: int, rng: np.random.Generator) -> bool:
    at = np.quantile(x, [0.1, 0.3, 0.5, 0.7, 0.9])
    w, mu, sd = (
        np.array([posterior.values(f"{name}[{j + 1}]").ravel() for j in range(k)])[..., None]
        for name in ("w", "mu", "sigma")
    )
    ours = (w * np.exp(-0.5 * ((at - mu) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))).sum(0)
    weight, mean, variance = (
        posterior.priors.stated[posterior.problem.layout.find(name)[0]].prior.arguments.values()
        for name in ("w", "mu", "sigma")
    )
    theirs = textbook_gibbs(x, k, *weight, *mean, *variance, at, rng)
    batch_means = theirs.reshape(20, -1, len(at)).mean(1)
    allowed = MEAN_TOLERANCE * theirs.std(0) + 3 * batch_means.std(0, ddof=1) / np.sqrt(20)
    our_range, their_range = (
        np.subtract(*np.quantile(each, [0.75, 0.25], axis=0)) for each in (ours, theirs)
    )
    return bool(
        (abs(ours.mean(0) - theirs.mean(0)) < allowed).all()
        and (abs(our_range / their_range - 1) < SD_TOLERANCE).all()
    )


def main(fits: int) -> None:
    trusted = right = 0
    seconds = []
    for seed in range(fits):
        rng = np.random.default_rng([18, seed])
        x, k = random_problem(rng)
        started = time.process_time()
        try:
            posterior = zb.fit_bayes(zb.GaussianMixture(k), x)
        except zb.InputError as error:
            print(f"{seed}: {len(x)} values, k = {k}: refused: {error}", flush=True)
            continue
        seconds.append(time.process_time() - started)
        trusted += posterior.converged
        right += (good := posterior.converged and matches(posterior, x, k, rng))
        if not good:
            outcome = "differs from the reference" if posterior.converged else "not trusted"
            print(f"{seed}: {len(x)} values, k = {k}, {posterior.sampler}: {outcome}", flush=True)
    print(f"Of {fits} fits, {trusted} were trusted and {right} of those match the reference.")
    median, slow, slowest = np.quantile(seconds, [0.5, 0.9, 1])
    print(f"CPU seconds a fit: median {median:.1f}, 90% {slow:.1f}, most {slowest:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
