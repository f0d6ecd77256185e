"""Time the hard commands in easy reports: warm compares of two Gaussians on 300 values.

    python benchmarks/hard_jobs.py [WORD …]      only the jobs whose names hold one of the words

Each job runs once, so run it again if PyTensor's cache was empty.
"""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import pandas as pd
import samples
from speed import python, warm

JOBS: dict[str, tuple[Callable[[], Any], str, float]] = {  # the data, the command, and the goal
    "`compare`, 12 clusters in 5,000 × 2": (
        lambda: samples.round_clusters(5000, 12, 2, 40),
        "compare --model gaussian -k 12 --column 1-2",
        10,
    ),
    "The same, with two of the clusters one sd apart": (
        lambda: samples.round_clusters(5000, 12, 2, 12),
        "compare --model gaussian -k 12 --column 1-2",
        10,
    ),
    "`compare`, 2 clusters in 1,000 × 30": (
        lambda: samples.round_clusters(1000, 2, 30, 1),
        "compare --model gaussian -k 2 --column 1-30",
        20,
    ),
    "`compare`, a ZIP regression on 10,000 rows with no excess zeros": (
        lambda: samples.table(*samples.plain_counts(10_000)),
        "compare --model zip --formula 'y ~ a + b + c + d + e'",
        3,
    ),
    "The same with two covariates": (
        lambda: samples.table(*samples.plain_counts(10_000, 2)),
        "compare --model zip --formula 'y ~ a + b'",
        3,
    ),
    "`compare`, a ZINB regression on those counts, which are not overdispersed": (
        lambda: samples.table(*samples.plain_counts(10_000, 2)),
        "compare --model zinb --formula 'y ~ a + b'",
        0,
    ),
    "`compare`, 300 values with a spare component": (
        lambda: samples.overlapping(300),
        "compare --model gaussian -k 3",
        2,
    ),
    "`select`, 1 to 6 Gaussians on 1,000,000 values": (
        lambda: samples.overlapping(10**6),
        "select",
        1,
    ),
}


def words(data: Any, command: str) -> list[str]:
    table = pd.DataFrame(data).rename(
        columns=lambda name: name if isinstance(name, str) else f"x{name}"
    )
    table.to_csv("data.csv", index=False, float_format="%.9g")
    return ["-m", "zipbayes", *shlex.split(command), "data.csv", "--json"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        easy = warm(
            *words(samples.round_clusters(300, 2, 1, 8), "compare --model gaussian")
        ).seconds
        print(f"An easy report takes {easy:.1f} s.\n")
        print("| Job | Time | Easy reports | Goal | Verdict |\n|---|--:|--:|--:|---|")
        for name, (data, command, goal) in JOBS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                run, printed = python(*words(data(), command))
                verdict = json.loads(printed).get("comparison", {}).get("verdict", "")
                cells = f"{run.seconds:.1f} s | {run.seconds / easy:.1f} | {goal or ''} | {verdict}"
                print(f"| {name} | {cells} |", flush=True)
        first = words(samples.clusters(500)[:, :2], "compare --model gaussian --column 1-2")
        extra = python(*first, cold=True)[0].seconds - warm(*first, repeats=1).seconds
        print(f"\nA first report with full covariances takes {extra:.1f} s more than a later one.")
