import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import zipbayes as zb
from zipbayes.homework import check, load_assignment

STORED = Path(__file__).with_name("format_1.toml")
LEAST = 'format = 1\nmodel = "zip"\n[data]\nbundled = "nests.csv"\ncolumn = 1\nfreq = 2\n'
ASKS_W = '[[questions]]\nname = "w"\n'


def test_the_stored_format_1_file_opens_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deaths, days = np.loadtxt(zb.bundled("london_deaths.csv"), delimiter=",", skiprows=1).T
    aic = 2 - 2 * days @ stats.poisson.logpmf(deaths, deaths @ days / days.sum())
    # Hasselblad's fit is 0.3599 Poisson(1.2561) + 0.6401 Poisson(2.6634).
    result = check(STORED, {"weight": 0.36, "λ1": 1.256, "aic_one": aic + 0.09})
    assert (result.correct, result.score) == (True, 3.5)
    assert check(STORED, {"p": 0.64, "λ1": 2.663, "aic_one": aic + 0.11}).score == 2.5


def test_a_multivariate_model(tmp_path):
    from sklearn.mixture import GaussianMixture

    x = np.loadtxt(zb.bundled("faithful.csv"), delimiter=",", skiprows=1)
    waiting = GaussianMixture(2, tol=1e-9, random_state=0).fit(x).means_[:, 1].max()
    (tmp_path / "a.toml").write_text(
        'format = 1\nmodel = "gaussian"\nquestions = [{ name = "mu[2,waiting]" }]\n'
        'data = { bundled = "faithful.csv", column = ["eruptions", "waiting"] }'
    )
    assert check(tmp_path / "a.toml", {"mu[2,waiting]": waiting}).correct
    assert not check(tmp_path / "a.toml", {"mu[2,waiting]": waiting + 1}).correct


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = ", "not valid TOML"),
        ('model = "zip"', "format = 1"),
        ("format = 2\nnovelty = 1", "Upgrade"),
        (LEAST, "asks nothing"),
        (LEAST + ASKS_W + "decimal = 3", "Did you mean 'decimals'"),
        (LEAST + ASKS_W + 'decimals = "3"', "must be a whole number"),
        (LEAST + ASKS_W + "tolerance = nan", "must be a number"),
        (LEAST + ASKS_W + "points = -1", r"points in questions \(number 1\) must be a number >= 0"),
        (LEAST + ASKS_W + ASKS_W.replace('"w"', '"W"'), "Rename"),
        (LEAST + ASKS_W + 'quantity = "mu"', "no parameter or moment 'mu'"),
        (LEAST + ASKS_W + 'model = { name = "zip", formula = "y ~ f(x)" }', "only column names"),
        (LEAST + ASKS_W + 'statistic = "uper"', "Did you mean 'upper'"),
        (LEAST + ASKS_W + 'method = "posterior"', "Add a .posterior. table"),
        (LEAST + ASKS_W + "[em]\nsteps = 1\n[posterior]\neffective_draws = 9", "both .em. and"),
        (LEAST + ASKS_W + "[em]\nstep = 1", "key in em called 'step'"),
        (LEAST + ASKS_W + "[posterior]", "effective_draws"),
        (LEAST + ASKS_W + "[posterior]\neffective_draws = 9\npriors.w = 'a.b()'", "cannot be read"),
        (LEAST + "first_row = 77\n" + ASKS_W, "not in the data"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(zb.InputError, match=message):
        check(tmp_path / "a.toml", {"w": 0.5})


def test_every_built_in_is_listed_and_can_be_copied(run):
    listed = [a["name"] for a in json.loads(run("assignments", "--json").stdout)["assignments"]]
    assert len(listed) == 6
    for name in listed:
        assert name in run("assignments").stdout
        Path("copy.toml").write_bytes(run("assignments", name, "--toml").stdout_bytes)
        assert load_assignment("copy.toml").questions == load_assignment(name).questions
