"""Effective draws a CPU second of the galaxies' fitted density, by Gibbs and by R's bayesm.

    python benchmarks/galaxies.py

bayesm ties a mean's prior to its component's variance, so the priors can only be alike: the same
for weights and variances, and as wide for the mean of a typical component. Our time includes EM,
warm-up, relabelling and the checks; bayesm's is that of its sweeps alone.
"""

import io
import subprocess
import time

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import stats

import zipbayes as zb
from zipbayes.arrays import Array

FILE = zb.bundled("galaxies.csv")
CENTRE, REACH, VARIANCE = 20.83, 9.07, 20.57
SEEDS, DRAWS, SWEEPS = range(3), 10_000, 60_000
BAYESM = """
set.seed({seed}); y <- as.matrix(read.csv("{file}")$velocity)
prior <- list(ncomp={k}, a=rep(1, {k}), Mubar=matrix({centre}), A=matrix({beta} / {reach}^2),
              nu=4, V=matrix(2 * {beta}))
took <- system.time(capture.output(
  fit <- bayesm::rnmixGibbs(list(y=y), prior, list(R={sweeps}, keep=1, nprint=0))$nmix))
each <- function(f) t(sapply(fit$compdraw, function(draw) sapply(draw, f)))
table <- cbind(fit$probdraw, each(function(c) c$mu), each(function(c) 1 / c$rooti))
write.table(cbind(table, took[1] + took[2]), row.names=FALSE, col.names=FALSE)
"""


def least_ess(w: Array, mu: Array, sd: Array, x: Array) -> float:
    """Of the density at the data's deciles. The parameters are (components, chains, draws)."""
    deciles = np.quantile(x, np.arange(1, 10) / 10)
    densities = np.array([(w * stats.norm.pdf(at, mu, sd)).sum(0) for at in deciles])
    return float(array_stats.ess(densities, method="bulk").min())


def ours(x: Array, k: int, seed: int) -> float:
    priors = {
        "w": "Dirichlet(1)",
        "mu": f"Normal({CENTRE}, {REACH})",
        "sigma^2": f"InverseGamma(2, {VARIANCE / k**2})",
    }
    started = time.process_time()
    posterior = zb.fit_bayes(
        zb.GaussianMixture(k), x, priors=priors, draws=DRAWS, seed=seed, sampler="gibbs"
    )
    seconds = time.process_time() - started
    w, mu, sd = (
        np.array([posterior.values(f"{name}[{j + 1}]") for j in range(k)])
        for name in ("w", "mu", "sigma")
    )
    return least_ess(w, mu, sd, x) / seconds


def theirs(x: Array, k: int, seed: int) -> float:
    script = BAYESM.format(
        seed=seed, file=FILE, k=k, centre=CENTRE, reach=REACH, beta=VARIANCE / k**2, sweeps=SWEEPS
    )
    run = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True)
    table = np.loadtxt(io.StringIO(run.stdout)).T[:, SWEEPS // 50 :]
    w, mu, sd = table[:-1].reshape(3, k, 1, -1)
    return least_ess(w, mu, sd, x) / table[-1, 0]


if __name__ == "__main__":
    velocities = pd.read_csv(FILE)["velocity"].to_numpy()
    zb.fit_bayes(zb.GaussianMixture(2), velocities, draws=20, sampler="gibbs")  # the imports
    for k in (4, 6):
        mine, peer = (np.median([f(velocities, k, s) for s in SEEDS]) for f in (ours, theirs))
        print(f"k = {k}: zipbayes {mine:,.0f}, bayesm {peer:,.0f}: {mine / peer:.1f}x", flush=True)
