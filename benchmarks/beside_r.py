"""Time jobs beside R's packages, and print the ratios as a Markdown table.

    python benchmarks/beside_r.py [WORD …]      only the jobs whose names hold one of the words

It needs Rscript with pscl, flexmix, mclust and rstan. A job whose package is missing is
skipped. Compiling is left out on both sides. galaxies.py has the comparison with bayesm.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import fits
import numpy as np
import pandas as pd
import samples
from arviz_stats.base import array_stats

import zipbayes as zb

TERMS = "y ~ a + b + c + d + e"


class Job(NamedTuple):
    package: str
    in_r: str  # its name in peers.R
    data: pd.DataFrame
    ours: Callable[[pd.DataFrame], fits.Fit]
    chains: int = 0  # of the peer's draws; 0 for a maximum


def mle(model: zb.Mixture) -> Callable[[pd.DataFrame], fits.Fit]:
    return lambda data: fits.our_mle(model, data)


def posterior(model: zb.Mixture, priors: dict[str, str]) -> Callable[[pd.DataFrame], fits.Fit]:
    return lambda data: fits.our_posterior(model, data, priors)


def choice(data: pd.DataFrame) -> fits.Fit:
    models = [zb.GaussianMixture(k) for k in range(1, 7)]
    return lambda: zb.select(models, data), lambda selection: -selection.best.bic / 2


def jobs() -> dict[str, Job]:
    hurdle, lines = zb.named_model("hurdle", formula=TERMS), zb.GaussianMixture(2, formula="y ~ a")
    counts, values = pd.DataFrame(samples.counts(400)), pd.DataFrame(samples.overlapping(500))
    sizes = (500, 100_000)
    return {
        **{
            f"Hurdle regression MLE, {n:,} rows": Job(
                "pscl", "hurdle", samples.table(*samples.regression(n)), mle(hurdle)
            )
            for n in sizes
        },
        **{
            f"Two regression lines' MLE, {n:,} rows": Job(
                "flexmix", "lines", samples.table(*samples.crossing_lines(n)), mle(lines)
            )
            for n in sizes
        },
        "ZINB regression MLE at its boundary, 68,000 rows": Job(
            "pscl",
            "boundary",
            samples.table(*samples.overdispersed(68_000)),
            mle(zb.ZINB(formula=TERMS)),
        ),
        "Choosing among 1 to 6 Gaussians, 342 × 4": Job(
            "mclust", "choice", pd.DataFrame(samples.clusters(342)[:, :4]), choice
        ),
        "ZIP posterior, 400 rows": Job(
            "rstan", "zip", counts, posterior(zb.ZIP(), fits.ZIP_PRIORS), 4
        ),
        "Two Gaussians' posterior, 500 rows": Job(
            "rstan", "gaussian", values, posterior(zb.GaussianMixture(2), fits.GAUSSIAN_PRIORS), 4
        ),
    }


def in_r(job: Job, folder: Path) -> tuple[float, float]:
    """The peer's seconds, and its log-likelihood or its worst bulk ESS."""
    data, draws = folder / "data.csv", folder / "draws.csv"
    job.data.to_csv(data, index=False)
    command = ["Rscript", Path(__file__).with_name("peers.R"), job.in_r, data, draws]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, quality = map(float, printed.split()[-2:])
    if job.chains:
        columns = pd.read_csv(draws).to_numpy().T
        quality = np.min(array_stats.ess(columns.reshape(len(columns), job.chains, -1)))
    return seconds, quality


def installed(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package})"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def cells(job: Job, folder: Path) -> str:
    if not installed(job.package):
        return "skipped | |"
    fit, quality = job.ours(job.data)
    fit()  # imports and compiles
    (seconds, ours), (peer_seconds, theirs) = fits.timed(fit, quality), in_r(job, folder)
    if job.chains:
        rate, peer_rate = ours / seconds, theirs / peer_seconds
        return f"{rate:,.0f} / {peer_rate:,.0f} ESS/s | {rate / peer_rate:.2g}x |"
    times = f"{seconds:.2g} / {peer_seconds:.2g} s"
    return f"{times} | {peer_seconds / seconds:.3g}x | {ours - theirs:+.2g}"


if __name__ == "__main__":
    print("| Job | Peer | Ours / peer | Ratio | Our gain in log-likelihood |")
    print("|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, job in jobs().items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                print(f"| {name} | {job.package} | {cells(job, Path(scratch))} |", flush=True)
