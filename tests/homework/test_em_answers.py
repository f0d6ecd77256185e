"""Students' programs are written out here as they would write them, apart from the engine."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zipbayes as zb
from zipbayes.homework import check


def codes(result):
    return [cause.code for cause in result.causes]


def zip_iterates(x, steps=400, bug=None):
    w, rate = 0.5, x.mean()
    rows = [(w, rate)]
    for _ in range(steps):
        atom = w * np.where(x == 0, 1, 0.01 if bug == "softened" else 0)
        v = atom / (atom + (1 - w) * stats.poisson.pmf(x, x.mean() if bug == "stale" else rate))
        total = {"n": len(x), "other": v.sum()}.get(bug, (1 - v).sum())
        w, rate = v.mean(), (1 - v) @ x / total
        rows.append((w, rate))
    return pd.DataFrame(rows, columns=["w", "lambda"])


def lifetimes_em(x, jacobian=True):
    logs = np.log(x)
    w, rate, mu, sd = 0.1, 20 / x.mean(), logs.mean(), logs.std()
    for _ in range(300):
        first = w * rate * np.exp(-rate * x)
        v = first / (first + (1 - w) * stats.norm.pdf(logs, mu, sd) / (x if jacobian else 1))
        w, rate, mu = v.mean(), v.sum() / (v @ x), np.average(logs, weights=1 - v)
        sd = np.sqrt(np.average((logs - mu) ** 2, weights=1 - v))
    return {"w": w, "lambda": rate, "mu": mu, "tau": sd}


def typed(values, places=4):
    return {name: f"{value:.{places}f}" for name, value in dict(values).items()}


@pytest.mark.parametrize(
    ("w", "rate", "expected"),
    [
        ("0.39996", "3.05999", ["header-row"]),
        ("0.3188", "2.7062", ["stale-parameter"]),
        ("0.60", "3.07", ["swapped-weight"]),
        ("0.60004", "3.05999", ["header-row", "swapped-weight"]),
        ("0.43", "3.22", ["no-em"]),
        ("0.32", "1.84", ["wrong-denominator"]),
        ("0.39", "3.06", ["truncated"]),
        ("0.4", "3.1", ["too-few-decimals"]),
        ("0.6", "3.1", ["swapped-weight", "too-few-decimals"]),
    ],
)
def test_the_nests_published_mistakes(w, rate, expected):
    result = check("zip-em", {"w": w, "lambda": rate})
    assert (result.correct, codes(result)) == (False, expected)


def test_rival_causes_are_all_listed_and_more_decimals_asked_for():
    result = check("zip-em", {"w": "0.40", "lambda": "3.06"})
    assert codes(result)[:2] == ["header-row", "early-stop"]
    assert "more decimals" in result.advice[0]


@pytest.mark.parametrize(("w", "rate"), [(0.55, 9), (0.41, 3.07)])
def test_no_cause_is_invented(w, rate):
    result = check("zip-em", {"w": w, "lambda": rate})
    assert not result.causes
    assert "No known mistake" in str(result)


def test_causes_must_explain_the_wrong_answers_together():
    result = check("zip-em", {"w": "0.60", "lambda": "9.99"})
    assert not result.causes
    assert "your w and lambda" in result.advice[0]
    assert codes(check("zip-em", {"w": "0.43", "lambda": "3.07"})) == ["no-em"]


@pytest.mark.parametrize("places", [2, 3, 4, 6, 15])
def test_a_right_answer_is_right_at_any_precision(counts, places):
    assert check("zip-em", typed(zip_iterates(counts).iloc[-1], places), data=counts).correct
    assert check("zip-em", {"w": "0.4", "lambda": f"{3.06514:.{places}f}"}).correct


def test_slow_em_is_right_both_where_the_rule_stops_it_and_at_its_limit():
    x = np.repeat([0, 1, 2], [950, 47, 3])
    table = zip_iterates(x, 3000)
    stopped = zb.fit_em(zb.ZIP(), x, stop="q").trace[-1].step
    answers = [typed(table.iloc[step], 2) for step in (stopped, -1)]
    assert answers[0] != answers[1]
    assert all(check("zip-em", each, data=x).correct for each in answers)
    assert codes(check("zip-em", typed(table.iloc[3]), data=x)) == ["early-stop"]


@pytest.mark.parametrize(
    ("bug", "code"),
    [
        ("stale", "stale-parameter"),
        ("softened", "softened-point-mass"),
        ("n", "wrong-denominator"),
        ("other", "wrong-denominator"),
    ],
)
def test_bugs_are_found_on_other_data(counts, bug, code):
    answers = typed(zip_iterates(counts, bug=bug).iloc[-1])
    assert codes(check("zip-em", answers, data=counts)) == [code]


def test_a_lost_row_and_an_early_stop_are_found_on_other_data(counts):
    lost = check("zip-em", typed(zip_iterates(counts[1:]).iloc[-1]), data=counts)
    early = check("zip-em", typed(zip_iterates(counts).iloc[2]), data=counts)
    assert codes(lost) == ["header-row"]
    assert codes(early) == ["early-stop"]
    assert "(step 2)" in early.causes[0].message


def test_the_assignments_own_file_may_be_given_again():
    answers = {"w": 0.39996, "lambda": 3.05999}
    assert codes(check("zip-em", answers, data=zb.bundled("nests.csv"))) == ["header-row"]


@pytest.mark.parametrize(
    ("poisson", "inflated", "correct", "expected"),
    [
        ("1272.2", "1056.85", True, []),
        ("1,272.175", "1056.8", True, []),
        ("1272.11", "1056.85", False, []),
        ("1272.17", "1051.14", False, ["parameter-count"]),
        ("1.5", "1118.93", False, ["q-for-loglik"]),
    ],
)
def test_bic(poisson, inflated, correct, expected):
    result = check("zip-bic", {"bic_poisson": poisson, "BIC_zip": inflated})
    assert (result.correct, codes(result)) == (correct, expected)


def test_one_gaussian_step_in_either_order():
    x = np.loadtxt(zb.bundled("two_normals.csv"), skiprows=1)
    joint = np.array([[0.3], [0.7]]) * stats.norm.pdf(x, [[3], [5]])
    v = joint / joint.sum(0)
    w, means = v.mean(1), v @ x / v.sum(1)

    def marked(*values):
        return check("gaussian-step", typed(zip(["w1", "mu1", "mu2"], values, strict=True), 3))

    assert marked(w[0], *means).correct
    assert marked(w[1], *means[::-1]).correct
    assert codes(marked(w[1], *means)) == ["swapped-weight"]
    assert codes(marked(w[0], *(v @ x / len(x)))) == ["wrong-denominator"]


def test_lifetimes(lifetimes):
    def marked(values):
        return check("exp-lognormal-em", typed(values, 3), data=lifetimes)

    right = lifetimes_em(lifetimes)
    assert marked(right).correct
    assert codes(marked(lifetimes_em(lifetimes, jacobian=False))) == ["missing-jacobian"]
    assert codes(marked(right | {"tau": right["tau"] ** 2})) == ["variance-for-sd"]
    assert codes(marked(right | {"lambda": 1 / right["lambda"]})) == ["rate-for-scale"]


@pytest.mark.parametrize(("first_row", "first_label"), [(0, 0), (0, 1), (1, 1), (1, 0), (0, None)])
def test_iterates_may_be_counted_in_any_usual_way(counts, first_row, first_label):
    table = zip_iterates(counts, 6).iloc[first_row:].round(4)
    if first_label is not None:
        table.insert(0, "Iteration", np.arange(len(table)) + first_label)
    assert check("zip-em", iterates=table, data=counts).correct


def test_iterates_name_the_first_departure_and_its_cause(counts):
    table = zip_iterates(counts, 6, "stale").round(4).rename_axis("step").reset_index()
    result = check("zip-em", iterates=table, data=counts)
    departure = result.iterates.departure
    assert (result.correct, departure.step, departure.quantity) == (False, 2, "w")
    assert departure.expected == f"{zip_iterates(counts).w[2]:.4f}"
    assert codes(result) == ["stale-parameter"]


def test_hints_withhold_every_right_value():
    table = pd.DataFrame({"step": [1], "w": ["0.111"], "λ": ["1.111"]})
    arguments = {"answers": {"w": "0.32", "lambda": "1.84"}, "iterates": table}

    def everything(result):
        return str(result) + result._repr_html_() + json.dumps(result.to_dict())

    told, hinted = (everything(check("zip-em", hints=h, **arguments)) for h in (False, True))
    for figure in ("0.40", "0.398", "3.07", "3.065", "0.368"):
        assert figure in told
        assert figure not in hinted
    assert "wrong-denominator" in hinted


def test_exit_status_and_verdicts(run):
    assert run("check", "zip-em", "W=40%", "λ=3,07").exit_code == 0
    result = run("check", "zip-em", "w=", "lambda=dunno", "--json")
    verdicts = [answer["verdict"] for answer in json.loads(result.stdout)["answers"].values()]
    assert (result.exit_code, verdicts) == (1, ["blank", "unreadable"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["zip-emm", "w=1"], "Did you mean 'zip-em'"),
        (["zip-em"], "w=… lambda=…"),
        (["zip-em", "0.4"], "NAME=VALUE"),
        (["zip-em", "lambdas=3"], "Did you mean 'lambda'"),
        (["zip-em", "lambda=3", "λ=4"], "given twice"),
        (["exp-lognormal-em", "w=0.1"], "--data"),
    ],
)
def test_bad_usage(run, words, message):
    result = run("check", *words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_closed_and_exact_keys_load_no_heavy_library():
    program = (
        "import sys; from zipbayes.homework import check\n"
        "for name in ('zip-em', 'zip-posterior'): check(name, {'w': 0.6, 'lambda': 3.07})\n"
        "print({'pymc', 'arviz_stats', 'matplotlib', 'jinja2', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
