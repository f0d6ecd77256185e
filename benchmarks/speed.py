"""Time each job beside its peer, and print the ratios as a Markdown table.

    python benchmarks/speed.py [WORD …]      only the jobs whose names hold one of the words

Every measurement is a process of its own, which gives its peak memory. It needs a POSIX system.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
SAMPLERS = ("nutpie", "pymc")  # the peer gets whichever is faster
IMPORTS = (
    "import gc, os; gc.disable(); import pymc, pytensor.link.numba.dispatch, nutpie; os._exit(0)"
)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    quality: float = 0.0


Outcome = tuple[Run, Run, float, str]  # ours, the peer's, how many times faster, and a remark


def python(*words: object, cold: bool = False) -> tuple[Run, str]:
    """Run Python in the current scratch folder. `cold` gives it empty caches."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    if cold:
        empty = tempfile.mkdtemp(dir=".")
        environment |= {"PYTENSOR_FLAGS": f"base_compiledir={empty}", "MPLCONFIGDIR": empty}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, words)], stdout=out, stderr=err, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{words} failed:\n{err.read()}")
        return Run(seconds, usage.ru_maxrss / 1024), out.read()


def warm(*words: object, repeats: int = 3) -> Run:
    runs = [python(*words)[0] for _ in range(repeats + 1)][1:]
    return replace(runs[0], seconds=median(run.seconds for run in runs))


def inside(function: str, rows: int, *rest: str) -> Run:
    run, printed = python(HERE / "fits.py", function, rows, *rest)
    return replace(run, **json.loads(printed.splitlines()[-1]))


def data_file(kind: str, rows: int) -> str:
    name = f"{kind}-{rows}.csv"
    program = (
        f"import numpy, samples; numpy.savetxt({name!r}, samples.{kind}({rows}), '%.9g', "
        "header='x', comments='')"
    )
    if not Path(name).exists():
        python("-c", f"import sys; sys.path.append({str(HERE)!r}); {program}")
    return name


def mle(kind: str, rows: int) -> Outcome:
    ours, peer = (inside(f"{side}_{kind}_mle", rows) for side in ("our", "peer"))
    gain = ours.quality - peer.quality
    return (
        ours,
        peer,
        peer.seconds / ours.seconds,
        f"log-likelihood {gain:+.1e}" + " WORSE" * (gain < -1e-4),
    )


def posterior(kind: str, rows: int) -> Outcome:
    ours = inside(f"our_{kind}_posterior", rows)
    peers = [
        inside(f"peer_{kind}_posterior", rows, sampler)
        for sampler in SAMPLERS[: 2 if rows < 1000 else 1]
    ]
    peer = max(peers, key=lambda run: run.quality / run.seconds)
    our_rate, peer_rate = ours.quality / ours.seconds, peer.quality / peer.seconds
    return ours, peer, our_rate / peer_rate, f"{our_rate:,.0f} against {peer_rate:,.0f} ESS/s"


def whole_compare(cold: bool, only_imports: bool = False) -> Outcome:
    """`only_imports` puts in our place a program that loads what NUTS needs, and does no work."""
    file = data_file("counts", 400)

    def measure(*words: object) -> Run:
        return python(*words, cold=True)[0] if cold else warm(*words, repeats=5)

    ours = measure(*(("-c", IMPORTS) if only_imports else ("-m", "zipbayes", "compare", file)))
    peers = [measure(HERE / "peer_report.py", file, ".", sampler) for sampler in SAMPLERS]
    peer = min(peers, key=lambda run: run.seconds)
    return ours, peer, peer.seconds / ours.seconds, ""


def start_up(*words: str) -> Outcome:
    data_file("counts", 400)
    ours, peer = (
        warm("-m", "zipbayes", *words, repeats=7),
        warm("-c", "import pandas, scipy.optimize", repeats=7),
    )
    return ours, peer, peer.seconds / ours.seconds, ""


def growth(rows: int) -> Outcome:
    small = warm("-m", "zipbayes", "compare", data_file("overlapping", 1000))
    large, _ = python("-m", "zipbayes", "compare", data_file("overlapping", rows))
    return large, small, small.seconds / large.seconds, "the peer is our own run on 1,000"


JOBS: dict[str, tuple[Callable[[], Outcome], float]] = {  # each with its goal
    "Whole compare, 400 counts, warm": (partial(whole_compare, False), 3),
    "Whole compare's imports alone": (partial(whole_compare, False, True), 0),
    "Whole compare, 400 counts, first run": (partial(whole_compare, True), 2),
    "ZIP posterior, 400 rows": (partial(posterior, "zip", 400), 5),
    "ZIP posterior, 100,000 rows": (partial(posterior, "zip", 100_000), 50),
    "Gaussian posterior, 500 rows": (partial(posterior, "gaussian", 500), 25),
    "Gaussian posterior, 20,000 rows": (partial(posterior, "gaussian", 20_000), 100),
    "ZIP regression posterior, 500 rows": (partial(posterior, "regression", 500), 2),
    "ZIP regression posterior, 10,000 rows": (partial(posterior, "regression", 10_000), 2),
    "ZIP regression posterior, 100,000 rows": (partial(posterior, "regression", 100_000), 100),
    "ZIP MLE, 1,000,000 rows": (partial(mle, "zip", 10**6), 100),
    "Gaussian MLE, 500 rows": (partial(mle, "gaussian", 500), 5),
    "Gaussian MLE, 1,000,000 rows": (partial(mle, "gaussian", 10**6), 100),
    "Multivariate MLE, 200,000 × 6, K = 4": (partial(mle, "multivariate", 200_000), 3),
    "ZIP regression MLE, 100,000 rows": (partial(mle, "regression", 100_000), 3),
    "Multivariate MLE, clusters that overlap": (partial(mle, "touching", 200_000), 3),
    "Hurdle regression MLE, 500 rows": (partial(mle, "hurdle", 500), 2),
    "Hurdle regression MLE, 100,000 rows": (partial(mle, "hurdle", 100_000), 2),
    "Start-up of em": (partial(start_up, "em", "counts-400.csv"), 1 / 1.5),
    "Start-up of check": (partial(start_up, "check", "zip-em", "w=0.40", "lambda=3.07"), 1 / 1.5),
    "Growth of compare, 1,000,000 values": (partial(growth, 10**6), 0.5),
    "Growth of compare, 10,000,000 values": (partial(growth, 10**7), 0),
}

if __name__ == "__main__":
    print("| Job | Ours | Peer | Ratio | Goal | Peak MB, ours / peer | Quality |")
    print("|---|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, (job, goal) in JOBS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                ours, peer, ratio, remark = job()
                target = f"{goal:.3g}x{' missed' * (ratio < goal)}" if goal else ""
                print(
                    f"| {name} | {ours.seconds:.3g} s | {peer.seconds:.3g} s | {ratio:,.2f}x | "
                    f"{target} | {ours.megabytes:.0f} / {peer.megabytes:.0f} | {remark} |",
                    flush=True,
                )
