"""Verdicts on samplers that share no code with the package."""

import json
import re
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import signal, stats

import zipbayes as zb
from benchmarks.student_samplers import Setting, gibbs
from zipbayes.auditing import Auditor
from zipbayes.auditing.differences import Runs, differences
from zipbayes.cli import zipbayes
from zipbayes.model.problem import prepare

RNG = np.random.default_rng(0)
COUNTS = np.r_[np.zeros(30), RNG.poisson(2, 70)]
LIFETIMES = np.r_[RNG.exponential(1, 25), RNG.lognormal(2, 0.3, 45)]
NORMALS = np.r_[RNG.normal(0, 1, 25), RNG.normal(6, 1.3, 45)]
HALVES = [0.5, 0.5]
SETTINGS = {
    "zip": Setting(("zero", "poisson"), COUNTS, {"w": HALVES, "lambda": [2]}),
    "gaussian": Setting(("normal",) * 2, NORMALS, {"w": HALVES, "mu": [0, 6], "sigma": [1, 1]}),
    "exponential+lognormal": Setting(
        ("exponential", "lognormal"),
        LIFETIMES,
        {"w": HALVES, "lambda": [1], "mu": [2], "sigma": [0.5]},
    ),
}
PRIORS = {
    "w": "Beta(1, 1)",
    "lambda": "Gamma(2, 0.5)",
    "mu": "Normal(0, 5)",
    "sigma^2": "InverseGamma(2, 1)",
}
AUDITORS = {
    model: Auditor(
        prepare(zb.named_model(model), setting.x),
        {name: prior for name, prior in PRIORS.items() if name.split("^")[0] in setting.start},
    )
    for model, setting in SETTINGS.items()
}


def sampled(model, bug="", draws=1500):
    run = gibbs(SETTINGS[model], np.random.default_rng(1), 1, 50 + draws, bug)
    return {name: values[0, 50:] for name, values in run.items()}


def codes(result):
    return [cause.code for cause in result.causes]


@pytest.fixture(scope="module")
def right_zip():
    draws = sampled("zip")
    return pd.DataFrame({"w": draws["w"][:, 0], "lambda": draws["lambda"][:, 0]})


@pytest.mark.parametrize(
    ("model", "bug", "code"),
    [
        ("zip", "w set", "not-drawn"),
        ("zip", "argmax", "hard-assignment"),
        ("zip", "no weights", "missing-weights"),
        ("zip", "crossed", "swapped-weight"),
        ("zip", "n in lambda", "wrong-denominator"),
        ("zip", "lambda scale", "rate-for-scale"),
        ("gaussian", "mu variance", "variance-for-sd"),
        ("gaussian", "sigma set", "not-drawn"),
        ("gaussian", "shape half", "missing-half"),
        ("zip", "odd lambda prior", "wrong-prior"),
        ("exponential+lognormal", "no 1/x", "missing-jacobian"),
    ],
)
def test_a_bug_is_caught_and_named_without_advice_about_em(model, bug, code):
    result = AUDITORS[model].audit(sampled(model, bug))
    assert (result.verdict, codes(result)) == ("wrong", [code])
    assert not re.search(r"\bEM\b|[EM]-step", str(result))


def test_switched_labels_are_fine_but_not_in_one_parameter_alone():
    draws, switch = sampled("gaussian"), np.arange(1500)[:, None] % 7 < 3
    switched = {name: np.where(switch, v[:, ::-1], v) for name, v in draws.items()}
    assert AUDITORS["gaussian"].audit(switched).correct
    assert not AUDITORS["gaussian"].audit(switched | {"sigma": draws["sigma"]}).correct


@pytest.mark.parametrize("chains", [1, 3])
def test_a_burn_in_is_dropped_from_each_chain_even_if_they_are_stacked(right_zip, chains):
    approach = np.tile(20 * 0.9 ** np.arange(1500 // chains), chains)
    result = AUDITORS["zip"].audit(right_zip.assign(**{"lambda": right_zip["lambda"] + approach}))
    assert (result.correct, codes(result), len(result.burn_in)) == (True, ["burn-in"], chains)
    assert min(result.burn_in) > 35


def test_rounded_draws_pass_and_a_few_are_undecided(right_zip):
    result = AUDITORS["zip"].audit(right_zip.round(2))
    assert (result.correct, result.causes) == (True, [])
    few = AUDITORS["zip"].audit(right_zip[:40])
    assert (few.verdict, few.correct) == ("undecided", False)
    assert "times as long" in few.advice[0]


def test_right_marginals_with_a_wrong_correlation_fail(right_zip):
    result = AUDITORS["zip"].audit(right_zip.assign(w=np.roll(right_zip["w"], 700)))
    assert "the correlation of w and lambda is too low" in map(str, result.differences)
    assert result.causes == []


def test_impossible_draws_are_wrong(right_zip):
    result = AUDITORS["zip"].audit(right_zip.assign(w=right_zip["w"] - 0.3))
    assert result.verdict == "wrong"
    assert "outside its range" in result.advice[0]


def test_slow_right_chains_pass_and_a_cut_tail_does_not():
    rng = np.random.default_rng(2)
    right = rng.normal(size=(10_000, 2))
    for _ in range(20):
        slow = signal.lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(2100, 2)), 0)
        assert differences(Runs(slow[100:], right), ["a", "b"]) == []
    uniform = stats.uniform(-(3**0.5), 12**0.5).rvs(4000, rng)  # with the right mean and sd
    found = differences(Runs(np.c_[uniform, rng.normal(size=4000)], right), ["a", "b"])
    assert {difference.quantities for difference in found} == {("a",)}


def test_components_that_are_not_identified_are_judged_by_their_density():
    x = np.random.default_rng(3).poisson(4, 60).astype(float)
    setting = Setting(("poisson",) * 2, x, {"w": HALVES, "lambda": [3, 5]})
    auditor = Auditor(
        prepare(zb.PoissonMixture(2), x), {"w": "Beta(1, 1)", "lambda": "Gamma(2, 0.5)"}
    )
    result = auditor.audit(gibbs(setting, np.random.default_rng(1), 4, 1000))
    assert result.correct
    assert all(name.startswith(("density", "log-lik")) for name in result.to_dict()["quantities"])
    assert not auditor.audit(gibbs(setting, np.random.default_rng(1), 4, 500, "lambda set")).correct


def test_the_commands(right_zip, tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(zipbayes, list(words), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    np.savetxt("counts.csv", COUNTS, "%d")
    right_zip.rename(columns={"lambda": "count"}).to_csv("draws.csv")
    options = "--data", "counts.csv", "--map", "lambda=count", "--json"
    priors = "--prior", "lambda=Gamma(2, 0.5)", "--prior", "w=Beta(1, 1)"
    result = run("audit", "draws.csv", *options, *priors, "--plot", "audit.png")
    assert (result.exit_code, json.loads(result.stdout)["correct"]) == (0, True)
    assert (tmp_path / "audit.png").read_bytes().startswith(b"\x89PNG")

    right_zip.assign(w=1 - right_zip["w"]).rename(columns={"lambda": "count"}).to_csv("draws.csv")
    result = run("check", "zip-posterior", "--samples", "draws.csv", *options, "--hints")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["correct"]) == (1, False)
    assert set(printed["samples"]["quantities"]["w"]) == {"mean", "sd", "ess"}
    assert "no posterior" in run("check", "zip-em", "--samples", "draws.csv").output


def test_missing_a_mode_that_right_chains_miss_too_is_undecided(right_zip):
    auditor = copy(AUDITORS["zip"])
    draws = AUDITORS["zip"].reference.draws.copy()
    draws[::5, -1] += 10  # stands for a far mode
    auditor.reference = replace(AUDITORS["zip"].reference, draws=draws)
    result = auditor.audit(right_zip)
    assert (result.verdict, result.causes) == ("undecided", [])
    assert "seldom reaches" in result.headline()
    assert auditor.audit(sampled("zip", "w set")).verdict == "wrong"
