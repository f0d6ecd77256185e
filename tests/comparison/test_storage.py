import json
import shutil
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import zipbayes as zb
from zipbayes.comparison.storage import saved_result

RELEASED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("fit", ["nests", "faithful_2d", "owls"])
def test_a_saved_result_opens_whole(fit, request, tmp_path):
    result = request.getfixturevalue(fit)
    saved_result.write(result, tmp_path)
    loaded = zb.load(tmp_path)
    assert (
        loaded.to_dict()
        == result.to_dict()
        == json.loads((tmp_path / "results.json").read_text("utf-8"))
    )
    pd.testing.assert_frame_equal(
        loaded.mle.memberships(), result.mle.memberships(), check_names=False
    )
    with xr.open_datatree(tmp_path / "posterior.nc") as tree:
        assert set(arviz_stats.summary(tree).index) >= set(result.table.index)


def test_categories_and_missing_rows_survive(owls, tmp_path):
    frame = pd.read_csv(zb.bundled("owls.csv"))
    frame["male"] = pd.Categorical(frame.male.map({0: "z/é", 1: "a"}), ["z/é", "a"])
    frame.loc[3, "arrival"] = np.nan
    result = zb.compare(owls.problem.model, frame, draws=30)
    saved_result.write(result, tmp_path)
    loaded = zb.load(tmp_path)
    assert loaded.problem.data.dropped == 1
    pd.testing.assert_frame_equal(
        loaded.posterior.predict(frame[:6]), result.posterior.predict(frame[:6])
    )


@pytest.mark.parametrize("name", [".", "fixed", "multivariate", "regression", "two-part"])
def test_the_released_format_opens_with_its_saved_figures(name):
    saved = json.loads((RELEASED / name / "results.json").read_text("utf-8"))
    opened = zb.load(RELEASED / name).to_dict()
    assert opened["model"] == saved["model"]
    for key, value in saved["data"].items():
        assert key == "sha256" or opened["data"][key] == value
    assert opened["posterior"]["priors"] == saved["posterior"]["priors"]
    assert opened["em"]["loglik"] == saved["em"]["loglik"]
    for part in ("em", "posterior", "comparison"):
        assert opened[part]["parameters"].keys() == saved[part]["parameters"].keys()
        for parameter, figures in saved[part]["parameters"].items():
            again = {key: opened[part]["parameters"][parameter][key] for key in figures}
            assert again == pytest.approx(figures, abs=0.01 if part == "comparison" else 1e-9)


def test_a_released_regression_predicts_as_it_did():
    folder = RELEASED / "regression"
    saved = pd.read_csv(folder / "predictions.csv")
    predicted = zb.load(folder).mle.predict(pd.read_csv(folder / "new.csv"))
    assert predicted["mean"].to_numpy() == pytest.approx(saved["mean"], rel=1e-5)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"steps": 2}, {"freq": [40, *[28] * 4, *[24] * 5]}]
)
def test_the_files_of_two_fits_do_not_open_as_one(change, tmp_path):
    options = {"freq": [48, *[28] * 9], "draws": 30}
    for name, given in (("a", options), ("b", options | change)):
        (tmp_path / name).mkdir()
        saved_result.write(zb.compare(zb.ZIP(), np.arange(10), **given), tmp_path / name)
    shutil.copy(tmp_path / "b/results.json", tmp_path / "a")
    with pytest.raises(zb.InputError, match="different fits"):
        zb.load(tmp_path / "a")


def test_released_files_of_two_fits_do_not_open_as_one(tmp_path):
    shutil.copy(RELEASED / "results.json", tmp_path)
    shutil.copy(RELEASED / "fixed/posterior.nc", tmp_path)
    with pytest.raises(zb.InputError, match="different fits"):
        zb.load(tmp_path)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("results.json", lambda text: text[: len(text) // 2]),
        ("results.json", lambda text: b"[]"),
        ("results.json", lambda text: text.replace(b'"level": 0.95', b'"level": "high"')),
        ("results.json", lambda text: text.replace(b'"rivals": []', b'"rivals": [3]')),
        ("posterior.nc", lambda image: image[: len(image) // 2]),
        ("posterior.nc", lambda image: b""),
    ],
)
def test_a_damaged_file_gets_one_message(file, damage, tmp_path):
    for name in (saved_result.RESULTS, saved_result.POSTERIOR):
        shutil.copy(RELEASED / name, tmp_path)
    (tmp_path / file).write_bytes(damage((RELEASED / file).read_bytes()))
    with pytest.raises(zb.InputError, match="does not hold a whole"):
        zb.load(tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_ordinary_error(nests, tmp_path):
    (tmp_path / saved_result.POSTERIOR).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        saved_result.write(nests, tmp_path)


def test_other_folders_and_later_formats_are_refused(tmp_path):
    with pytest.raises(zb.InputError, match="does not hold"):
        zb.load(tmp_path)
    (tmp_path / "results.json").write_text('{"format": 2}')
    with pytest.raises(zb.InputError, match="Upgrade"):
        zb.load(tmp_path)
