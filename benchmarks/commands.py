"""Time the commands that have no peer, on small and large inputs, with warm caches.

python benchmarks/commands.py [WORD …]      only the jobs whose names hold one of the words
"""

import os
import shlex
import sys
import tempfile

import numpy as np
import pandas as pd
import samples
from fits import regression
from speed import python

REGRESSION = "--model zip --formula 'y ~ a + b + c + d + e'"
COLUMNS = " ".join(f"--column {name}" for name in "abcdef")
JOBS = {  # each command, and the sizes at which it runs
    "Select among count models": ("select counts.csv", (400, 10**6)),
    "Select among count models, with LOO": ("select counts.csv --loo", (400, 10**6)),
    "Test 1 against 2 Gaussians by the bootstrap": (
        "select values.csv --model gaussian -k 1-2 --test",
        (500, 5000),
    ),
    "Bootstrap a ZIP": ("em counts.csv --intervals bootstrap", (400, 10**5)),
    "Bootstrap two Gaussians": (
        "em values.csv --model gaussian -k 2 --intervals bootstrap",
        (500, 10**5),
    ),
    "Read real values and fit by EM": ("em values.csv --model gaussian -k 2", (500, 10**6)),
    "Grade a class": ("grade zip-em answers.csv", (50, 5000)),
    "Audit 4,000 draws of a Poisson mean": (
        "audit draws.csv --data counts.csv --model poisson --prior 'lambda=Gamma(1, 1)'",
        (400, 4000),
    ),
    "Compare two Gaussians by Gibbs, with a quantile": (
        "compare values.csv --model gaussian --sampler gibbs --quantity 'q=quantile(0.9)'",
        (500, 5000),
    ),
    "Compare two regression lines": (
        "compare lines.csv --model gaussian -k 2 --formula 'y ~ a'",
        (500, 5000),
    ),
    "Compare a ZIP regression": (f"compare regression.csv {REGRESSION}", (500, 10**6)),
    "Compare four Gaussians in six columns": (
        f"compare clusters.csv --model gaussian -k 4 {COLUMNS}",
        (500, 200_000),
    ),
}


def table(file: str, rows: int) -> pd.DataFrame:
    if file == "regression.csv":
        return regression(rows)[1]
    if file == "lines.csv":
        return samples.table(*samples.crossing_lines(rows))
    if file == "draws.csv":
        shape = 1 + samples.counts(rows).sum()
        return pd.DataFrame(
            {"lambda": np.random.default_rng(20).gamma(shape, 1 / (1 + rows), 4000)}
        )
    if file == "clusters.csv":
        return pd.DataFrame(samples.clusters(rows), columns=list("abcdef"))
    if file == "answers.csv":
        answers = np.random.default_rng(15).normal([0.4, 3.07], [0.02, 0.05], (rows, 2)).round(3)
        return pd.DataFrame(answers, columns=["w", "lambda"]).rename_axis("id").reset_index()
    draw = samples.counts if file == "counts.csv" else samples.overlapping
    return pd.DataFrame({"x": draw(rows)})


def cells(command: str, sizes: tuple[int, int]) -> list[str]:
    words, runs = shlex.split(command), []
    for rows in (sizes[0], *sizes):  # the first fills the caches
        for file in (word for word in words if word.endswith(".csv")):
            table(file, rows).to_csv(file, index=False, float_format="%.9g")
        runs.append((rows, python("-m", "zipbayes", *words)[0]))
    return [f"{rows:,} | {run.seconds:.1f} s | {run.megabytes:.0f}" for rows, run in runs[1:]]


if __name__ == "__main__":
    print("| Job | Rows | Time | MB | Rows | Time | MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, job in JOBS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                print(f"| {name} | {' | '.join(cells(*job))} |", flush=True)
