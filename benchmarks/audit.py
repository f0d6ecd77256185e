"""How often `audit` fails a right sampler, catches a bug, and names it.

python benchmarks/audit.py [SEED] [SETTING…]

The samplers are those of student_samplers.py. A bug matters if, by their own long runs, it moves
a mean by 0.3 sd or an sd by 25%. Draws are of ordinary quality if each parameter's 2,000 are
worth 400 independent ones.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np
from arviz_stats.base import array_stats
from student_samplers import Array, Draws, Setting, bugs, gibbs, metropolis

import zipbayes as zb
from zipbayes.auditing import Audit, Auditor
from zipbayes.model.problem import prepare

DRAWS, BURN_IN, THIN = 2_000, 200, 5
GIBBS_RUNS, WALKS, BUGGY_RUNS = 40, 12, 4
ORDINARY = 400
EM_WORDS = re.compile(r"\bEM\b|[EM]-step|iterate|[Mm]aximum.likelihood")


def settings(rng: np.random.Generator) -> dict[str, Setting]:
    def normals(sizes: list[int], means: list[float], sds: list[float]) -> Array:
        return rng.normal(np.repeat(means, sizes), np.repeat(sds, sizes))

    nests = zb.read_observations(zb.bundled("nests.csv"), ["eggs"], freq="nests").to_numpy()
    eruptions = zb.read_observations(zb.bundled("faithful.csv"), ["eruptions"]).to_numpy()[:, 0]
    half, thirds, zip_ = [0.5, 0.5], [1 / 3] * 3, ("zero", "poisson")
    return {
        "zip-nests": Setting(
            zip_, np.repeat(nests[:, 0], nests[:, 1].astype(int)), {"w": half, "lambda": [2]}
        ),
        "zip-small": Setting(
            zip_, np.r_[np.zeros(8), rng.poisson(2.5, 32)], {"w": half, "lambda": [2]}
        ),
        "poissons": Setting(
            ("poisson",) * 2,
            rng.poisson(np.repeat([2, 8], [100, 50])).astype(float),
            {"w": half, "lambda": [1, 10]},
        ),
        "faithful": Setting(("normal",) * 2, eruptions, {"w": half, "mu": [2, 4], "sigma": [1, 1]}),
        "known-sd": Setting(
            ("normal",) * 2, normals([30, 70], [0, 4], [1.5, 1.5]), {"w": half, "mu": [0, 4]}, 1.5
        ),
        "shared-sd": Setting(
            ("normal",) * 3,
            normals([30, 60, 40], [-3, 0, 2.5], [0.7] * 3),
            {"w": thirds, "mu": [-3, 0, 3], "sigma": [1]},
            "shared",
        ),
        "lifetimes": Setting(
            ("exponential", "lognormal"),
            np.r_[rng.exponential(0.4, 50), rng.lognormal(1.2, 0.4, 150)],
            {"w": half, "lambda": [2], "mu": [1], "sigma": [0.5]},
        ),
        "spare": Setting(
            ("normal",) * 3,
            normals([40, 60], [0, 5], [1, 1.4]),
            {"w": thirds, "mu": [0, 3, 5], "sigma": [1, 1, 1]},
        ),
    }


def auditor(setting: Setting) -> Auditor:
    kinds = ["gaussian" if kind == "normal" else kind for kind in setting.kinds]
    if len(set(kinds)) == 1:
        model = zb.named_model(kinds[0], len(kinds), sd=setting.sd)
    else:
        model = zb.named_model("+".join(kinds))
    priors = {
        "w": "Dirichlet(1)",
        "lambda": f"Gamma{setting.gamma}",
        "mu": f"Normal{setting.normal}",
        "sigma^2": f"InverseGamma{setting.inverse_gamma}",
    }
    used = {name: text for name, text in priors.items() if name.split("^")[0] in setting.start}
    return Auditor(prepare(model, setting.x), used)


def parameters(setting: Setting, draws: Draws) -> Array:
    """(runs, draws, parameters), with like components in the order of their means."""
    if len(set(setting.kinds)) == 1:
        order = draws.get("mu", draws.get("lambda")).argsort(-1)
        draws = {
            name: np.take_along_axis(v, order, -1) if v.shape == order.shape else v
            for name, v in draws.items()
        }
    return np.concatenate(list(draws.values()), -1)


def part(draws: Draws, where: object) -> Draws:
    return {name: values[where] for name, values in draws.items()}


def right_runs(setting: Setting, rng: np.random.Generator, whole: Draws) -> Iterator[Draws]:
    """Gibbs runs, half from their very first draw, and random walks with and without thinning."""
    for run in range(GIBBS_RUNS):
        yield part(whole, np.s_[run, BURN_IN if run % 2 else 0 :])
    walks = metropolis(setting, rng, part(whole, np.s_[0, BURN_IN:]), WALKS, THIN * DRAWS)
    for run in range(WALKS):
        yield part(walks, np.s_[run, ::THIN] if run % 2 else np.s_[run, -DRAWS:])


def buggy_runs(
    setting: Setting, rng: np.random.Generator, pilot: Draws
) -> Iterator[tuple[str, str, Draws]]:
    for bug, code in bugs(setting).items():
        yield (
            bug,
            code,
            part(gibbs(setting, rng, BUGGY_RUNS, BURN_IN + DRAWS, bug), np.s_[:, BURN_IN:]),
        )
    walks = metropolis(setting, rng, pilot, BUGGY_RUNS, THIN * DRAWS, "no jacobian")
    yield "no jacobian", "missing-jacobian", part(walks, np.s_[:, ::THIN])


def matters(right: Array, buggy: Array) -> bool:
    shifts = (buggy.mean((0, 1)) - right.mean((0, 1))) / right.std((0, 1))
    ratios = buggy.std((0, 1)) / right.std((0, 1))
    return bool(np.abs(shifts).max() >= 0.3 or np.abs(np.log(ratios)).max() >= np.log(1.25))


def speaks_of_em(result: Audit) -> bool:
    return bool(EM_WORDS.search(" ".join([*map(str, result.causes), *result.advice])))


def measure(name: str, setting: Setting, rng: np.random.Generator) -> Counter[str]:
    judge, counts = auditor(setting), Counter[str]()
    whole = gibbs(setting, rng, GIBBS_RUNS, BURN_IN + DRAWS)
    right = parameters(setting, part(whole, np.s_[:, BURN_IN:]))
    for run, draws in enumerate(right_runs(setting, rng, whole)):
        result = judge.audit(draws)
        counts.update(["right samplers", f"right, called {result.verdict}"])
        counts["EM advice"] += speaks_of_em(result)
        counts["burn-ins found where none was left"] += run % 2 and any(result.burn_in)
        if result.verdict == "wrong":
            print(f"  {name}, right run {run}: {result.headline()}")
    for bug, code, draws in buggy_runs(setting, rng, part(whole, np.s_[0, BURN_IN:])):
        buggy = parameters(setting, draws)
        if not (np.isfinite(buggy).all() and matters(right, buggy)):
            continue
        result = judge.audit(part(draws, 0))
        codes = [cause.code for cause in result.causes if cause.code != "burn-in"]
        effective = np.nanmin(array_stats.ess(buggy[0].T[:, None], method="mean"))
        quality = "ordinary" if effective >= ORDINARY else "poor"
        counts[f"{quality} bugs"] += 1
        counts[f"{quality} bugs, caught"] += result.verdict == "wrong"
        counts[f"{quality} bugs, named"] += code in codes
        counts[f"{quality} bugs, misnamed"] += bool(codes) and code not in codes
        counts["EM advice"] += speaks_of_em(result)
        if code not in codes:
            print(f"  {name}, {bug} (ESS {effective:.0f}): {result.verdict} {codes}")
    return counts


def main(seed: str = "7", *names: str) -> None:
    rng, totals = np.random.default_rng(int(seed)), Counter[str]()
    for name, setting in settings(rng).items():
        if name in names or not names:
            with np.errstate(all="ignore"):
                counts = measure(name, setting, rng)
            print(f"{name}: {dict(counts)}", flush=True)
            totals.update(counts)
    for what, count in sorted(totals.items()):
        print(f"{count:5}  {what}")


if __name__ == "__main__":
    main(*sys.argv[1:])
