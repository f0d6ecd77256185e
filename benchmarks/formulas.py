"""Fit random formulas here and by R's glm or pscl, and count the outcomes.

    python benchmarks/formulas.py [--count 1000] [--seed 0] [--verbose]

It needs Rscript with pscl. The tables have missing cells and frequencies, and are read from CSV as
the commands read them. The exit status is 1 if any design differs from R's.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import zipbayes as zb
from zipbayes.cli.job import MODEL_SETTINGS, Job

TABLE_COUNT = 12
LOGLIK_TOLERANCE = 2e-3

# Each {symbol} is replaced by a random production of that symbol. The first ones end the recursion.
GRAMMAR = {
    "column": ["x", "z", "age", "hours", "dose", "body.mass", "`net income`", "treated"],
    "positive": ["hours", "age", "body.mass", "(dose + 1)"],
    "category": ["site", "arm", "factor(dose)", "as.factor(year)"],
    "constant": ["2", "0.5", "3L", "1e1", "pi", "1.5"],
    "number": [
        *["{column}"] * 4,
        *("{number} + {number}", "{number} - {number}", "{number} * {number}", "-{number}"),
        *("{number} / {positive}", "({number})", "{column}^2", "{positive}^-0.5", "{logical}"),
        *("{number} * {constant}", "({logical}) + ({logical})", "({logical}) * {number}"),
        *("{positive} %/% 3", "{number} %% {constant}", "{constant} - {number} %/% 2"),
        *("{call}", "{call}", "{column} - mean({column}, na.rm=TRUE)", "member + {number}"),
    ],
    "call": [
        *("log({positive})", "log({positive}, 2)", "log({positive}, base=3)", "log1p({positive})"),
        *("log10({positive})", "log2({positive})", "sqrt({positive})", "exp(-abs({number}))"),
        *("abs({number})", "sin({number})", "cos(2 * pi * age / 12)", "floor({number})"),
        *("ceiling({number})", "round({number})", "pmax({number}, 1)", "pmin({number}, {number})"),
        *("pmax({logical}, {logical})", "ifelse({logical}, {number}, {number})"),
        *("as.numeric({logical})", "as.numeric({factor})", "scale({number})"),
        *("scale({column}, scale=F)", "scale({column}, center=FALSE)", "scale({column}, 1, 2)"),
    ],
    "logical": [
        *("x > 3", "z <= 0", "dose == 2", "member", "site == 'north'", 'arm != "b"'),
        *("{number} > {constant}", "{logical} & {logical}", "{logical} | {logical}", "!{logical}"),
        *("({logical})", "site %in% c('east', 'west')", "dose %in% 1:2", "member == TRUE"),
        *("age >= median(age, na.rm=T)", "z > -sd(z, na.rm=TRUE)", "factor(year) == 2020"),
    ],
    "factor": [
        *["{category}"] * 4,
        *("factor({logical})", "factor(site)", "factor(age %/% 20)", "relevel({category}, ref=2)"),
        *("relevel(site, 'west')", "relevel(factor(year), ref='2020')", "cut({number}, 3)"),
        *("factor(dose, levels=c(4, 2, 1, 0, 9))", "factor(arm, labels=c('p', 'q'))"),
        *("C({category}, contr.sum)", "C({category}, contr.helmert)", "C(site, contr.poly)"),
        *("C({category}, contr.SAS)", "C({category}, base=2)", "cut(age, seq(0, 80, by=20))"),
        *("cut(age, c(-Inf, 30, 50, Inf), right=FALSE)", "cut(x, c(2, 4, 9))"),
        "cut(z, quantile(z, 0:3 / 3, na.rm=TRUE), include.lowest=TRUE)",
        "cut(age, quantile(age, na.rm=TRUE), include.lowest=T, right=F)",
    ],
    "basis": [
        *("poly({column}, 2)", "poly({number}, degree=3)", "poly({column}, 2, raw=T)"),
        *("poly(year, 3, raw=TRUE)", "ns({column}, df=3)", "ns({number}, 2)", "bs({column}, df=4)"),
        *("bs({column}, degree=1, df=3)", "bs(age, knots=c(45, 30), degree=2)", "bs({positive})"),
        *(
            "ns(x, knots=c(2, 4), Boundary.knots=c(1, 5))",
            "ns(age, df=3, Boundary.knots=c(25, 60))",
        ),
        *("bs(x, df=5, Boundary.knots=c(0.5, 5.5))", "ns(z, df=3, intercept=TRUE)"),
        *("bs(age, df=5, intercept=T)", "ns(age, knots=quantile(age, c(0.3, 0.6), na.rm=TRUE))"),
    ],
    "variable": [
        *["{column}"] * 5,
        *["{factor}"] * 5,
        *("member", "I({number})", "I({number})", "I({logical})", "{call}", "{basis}", "(x > 2)"),
    ],
    "term": [
        *["{variable}"] * 9,
        *("{term}:{term}", "{term}:{term}", "{term} * {term}", "{term} / {term}", "({sum})"),
        *("{term} %in% {term}", "({term} + {term} + {variable})^2", "({sum}):{variable}"),
    ],
    "sum": [
        *["{term}", "{term} + {term}", "{term} + {term}", "{term} + {term} + {term}"] * 4,
        *["{sum} - {variable}"] * 2,
        *("x * site - x", "arm * site - arm:site", "x:z + x:{category}"),
    ],
    "part": [*["{sum}"] * 6, "0 + {sum}", "{sum} - 1", "-1 + {sum}", "1 + {sum}", "{sum} + 0"],
    "simple": ["x", "z", "arm", "member", "log(hours)", "I(x > 3)", "ns(age, 2)", "x * arm"],
    "offset": ["", "", " + offset(log(hours))", " + offset(z / 4) + offset(log(hours))"],
    "gaussian": ["after", "after - before", "log(count + 1)", "I(after / hours)", "scale(after)"],
    "poisson": ["count", "count + y", "pmin(count, 6)"],
    "binomial": ["survived", "I(outcome == 'Yes')", "count > 2", "outcome != 'No' & x > 1"],
}
RECURSIVE_DEPTH = 5


def expand_symbol(symbol: str, rng: random.Random, depth: int = 0) -> str:
    class Productions(dict[str, str]):
        def __missing__(self, key: str) -> str:
            return expand_symbol(key, rng, depth + 1)

    choices = GRAMMAR[symbol]
    return rng.choice(choices[:4] if depth > RECURSIVE_DEPTH else choices).format_map(Productions())


def create_case(index: int, rng: random.Random) -> dict[str, str]:
    model = rng.choices(["gaussian", "poisson", "binomial", "zip", "hurdle"], [8, 5, 2, 2, 3])[0]
    offset = expand_symbol("offset", rng)
    if model in ("zip", "hurdle") and rng.random() < 0.5:
        terms = f"{expand_symbol('simple', rng)} + {expand_symbol('simple', rng)}"
        formula = r_formula = f"y ~ {terms}{offset}"
        if model == "zip":  # deliberately, as in glmmTMB, the zero part does not copy the offset
            r_formula += f" | {terms}"
    elif model in ("zip", "hurdle"):
        formula = r_formula = (
            f"y ~ {expand_symbol('part', rng)}{offset} | {expand_symbol('simple', rng)}"
        )
    else:
        formula = r_formula = f"{expand_symbol(model, rng)} ~ {expand_symbol('part', rng)}{offset}"
    return {
        "index": str(index),
        "model": model,
        "formula": formula,
        "r_formula": r_formula.replace("`net income`", "net.income"),
        "file": f"{rng.randrange(TABLE_COUNT)}.csv",
        "freq": rng.choice(["", "", "times"]),
    }


def create_table(rng: np.random.Generator, has_missing_cells: bool) -> pd.DataFrame:
    n = int(rng.integers(400, 900))
    table = pd.DataFrame(
        {
            "x": rng.uniform(0, 6, n).round(2),
            "z": rng.normal(size=n).round(3),
            "age": rng.integers(18, 70, n),
            "hours": rng.uniform(0.5, 4, n).round(1),
            "dose": rng.choice([0, 1, 2, 4], n),
            "body.mass": rng.lognormal(1, 0.3, n).round(2),
            "net income": rng.normal(2, 1, n).round(2),
            "treated": rng.integers(2, size=n),
            "year": rng.integers(2016, 2024, n),
            "site": rng.choice(["east", "north", "west"], n),
            "arm": rng.choice(["a", "b"], n),
            "member": rng.choice(["TRUE", "FALSE"], n),
        }
    )
    signal = 0.2 * table.x + 0.3 * np.sin(2 * table.z) + 0.3 * (table.site == "west")
    table["before"] = rng.normal(size=n).round(3)
    table["after"] = (table.before + signal + rng.normal(size=n)).round(3)
    table["count"] = rng.poisson(np.exp(signal))
    table["y"] = rng.poisson(table.hours * np.exp(0.5 + signal)) * (rng.random(n) < 0.65)
    table["survived"] = np.where(rng.logistic(size=n) < signal - 0.6, "TRUE", "FALSE")
    table["outcome"] = np.where(rng.logistic(size=n) < signal - 0.6, "Yes", "No")
    if has_missing_cells:
        for name in ("after", "count", "y", "z", "site", "dose"):
            table[name] = table[name].astype(object).mask(rng.random(n) < 0.03)
    return table.assign(times=np.r_[1, rng.poisson(1.5, n - 1)])


def fit_case(case: dict[str, str], directory: Path) -> tuple[zb.MLE, float]:
    """Return the fit, and the prediction for its first row, read as a new row."""
    settings: dict[str, Any] = dict.fromkeys([*MODEL_SETTINGS, "sheet", "decimal", "header"])
    settings |= {"formula": case["formula"], "columns": (), "freq": case["freq"] or None}
    job = Job.take(str(directory / case["file"]), settings)
    trials = 1 if case["model"] == "binomial" else None
    model = zb.named_model(case["model"], 1, formula=case["formula"], trials=trials)
    mle = zb.fit_em(model, job.frame, freq=job.freq)
    rows = mle.problem.data
    first_row = job.frame[rows.kept][rows.rows.frequencies > 0].head(1)
    return mle, mle.predict(first_row)["mean"].item()


def has_same_design(mle: zb.MLE, expected: Any, vector_path: Path) -> bool:
    """Whether the rows and the ranks are equal, and a random vector of R's span lies in ours."""
    rows = mle.problem.data.rows
    design = np.repeat(rows.designs["count"].matrix.T, rows.frequencies.astype(int), 0)
    if design.shape != (expected.n, expected.rank):
        return False
    basis, vector = np.linalg.qr(design)[0], np.fromfile(vector_path)
    return np.allclose(basis @ (basis.T @ vector), vector, rtol=0, atol=1e-6)


def classify_outcome(case: dict[str, str], expected: Any, directory: Path) -> tuple[str, str]:
    try:
        mle, first_mean = fit_case(case, directory)
    except zb.InputError as error:
        return ("Both refuse" if np.isnan(expected.loglik) else "Refused by name"), str(error)
    if np.isnan(expected.loglik):
        return "Only R refuses", ""
    detail = f"loglik={mle.loglik}, first_mean={first_mean}, against {expected}"
    if not has_same_design(mle, expected, directory / f"{case['index']}.bin"):
        return "Differs", detail
    if abs(mle.loglik - expected.loglik) > LOGLIK_TOLERANCE:
        side = "higher" if mle.loglik > expected.loglik else "lower"
        return f"Same design, {side} log-likelihood", detail
    is_same = np.isclose(first_mean, expected.first_mean, rtol=1e-2, atol=1e-3)
    return ("Matches", "") if is_same else ("Differs", detail)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list the refusals too")
    options = parser.parse_args()
    rng, table_rng = random.Random(options.seed), np.random.default_rng(options.seed)
    cases, outcomes = [create_case(index, rng) for index in range(options.count)], Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for index in range(TABLE_COUNT):
            create_table(table_rng, index % 3 == 0).to_csv(directory / f"{index}.csv", index=False)
        pd.DataFrame(cases).to_csv(directory / "cases.csv", index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), directory], check=True)
        results = pd.read_csv(directory / "results.csv").itertuples(index=False)
        for case, expected in zip(cases, results, strict=True):
            outcome, detail = classify_outcome(case, expected, directory)
            outcomes[outcome] += 1
            if outcome != "Matches" and (options.verbose or "refuse" not in outcome.lower()):
                print(
                    outcome,
                    case["model"],
                    case["file"],
                    case["freq"],
                    case["formula"],
                    detail,
                    sep=" | ",
                )
    print("| Outcome | Formulas |", "|---|--:|", sep="\n")
    print(*(f"| {outcome} | {count:,} |" for outcome, count in outcomes.most_common()), sep="\n")
    return int(outcomes["Differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
