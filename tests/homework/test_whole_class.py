"""From each student's own data to the gradebook."""

import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb

OWN_DATA = """
format = 1
title = "Week 3"
hints = true
model = "poisson"
data = { file = "pool.csv", per_student = 20 }
questions = [{ name = "lambda" }]
"""
POOL = np.arange(100) ** 2 % 97


@pytest.fixture
def week3(run):
    Path("week3.toml").write_text(OWN_DATA)
    Path("pool.csv").write_text("\n".join(["count", *map(str, POOL)]))

    def handed_out(student):
        return pd.read_csv(
            io.StringIO(run("assignments", "week3.toml", "--student", student).stdout)
        )

    return lambda student: handed_out(student)["count"]


def test_a_students_data_follow_from_the_id_as_documented(week3):
    stream = hashlib.shake_256(b"a@example.edu").digest(800)
    ranks = [int.from_bytes(stream[at : at + 8], "little") for at in range(0, 800, 8)]
    expected = POOL[np.argsort(np.array(ranks, np.uint64))[:20]]
    assert week3(" A@example.edu").tolist() == expected.tolist()
    assert week3("007").dtype.kind == "i"


def test_check_and_grade_follow_each_students_data(week3):
    own, other = week3("007"), week3("008")
    result = zb.check("week3.toml", {"lambda": own.mean()}, student="007")
    assert result.correct
    assert result.answers["lambda"].expected is None
    told = zb.check("week3.toml", {"lambda": own.mean()}, student="008", hints=False)
    assert told.answers["lambda"].expected == pytest.approx(other.mean())
    assert zb.check("week3.toml", {"lambda": own.mean()}, data=own).correct
    with pytest.raises(zb.InputError, match="--student"):
        zb.check("week3.toml", {"lambda": 1})

    grades = zb.grade(
        "week3.toml", {"id": ["007", "008", ""], "email": list("abc"), "lambda": own.mean()}
    )
    assert [(s.id, s.check.score) for s in grades.students] == [("007", 1), ("008", 0)]
    assert "Row 4 could not be marked" in grades.notes[0]


def imported(grades, folder, name):
    grades.save(folder / "out")
    table = pd.read_csv(folder / "out" / name, dtype=str, header=None, keep_default_na=False)
    return table.to_numpy().tolist()


def test_canvas_gets_its_own_ids_back_with_names_and_sections(graded, tmp_path):
    grades = graded("name,id,sis_id,section,section_id,w,lambda\nA B,41,007,S1,5,0.6,3.07\n")
    assert imported(grades, tmp_path, "canvas.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", grades.assignment.title],
        ["Points Possible", "", "", "", "", "2"],
        ["A B", "41", "007", "", "S1", "1"],
    ]
    assert imported(grades, tmp_path, "moodle.csv")[1][:5] == ["007", "", "A B", "S1", "1"]


def test_grading_by_email_keeps_the_schools_id_for_the_gradebook(graded, tmp_path):
    grades = graded("id,email,w,lambda\n007,a@example.edu,0.4,3.07\n", id_column="email")
    assert imported(grades, tmp_path, "canvas.csv")[2][1:4] == ["", "007", "a@example.edu"]


def test_no_gradebook_gets_an_id_that_could_be_another_students(graded, tmp_path):
    rows = [
        "17,a@example.edu,0.4",
        "17,b@example.edu,<b>",
        "18,,0.4",
        ",d@example.edu,0.4",
        ",,0.4",
    ]
    grades = graded("id,email,w,lambda\n" + "".join(f"{row},3.07\n" for row in rows))
    assert [row[1:4] for row in imported(grades, tmp_path, "canvas.csv")[2:]] == [
        ["", "", "a@example.edu"],
        ["", "", "b@example.edu"],
        ["", "18", ""],
        ["", "", "d@example.edu"],
    ]
    header, *body = imported(grades, tmp_path, "moodle.csv")
    assert (header[0], [row[0][0] for row in body]) == ("Email address", ["a", "b", "d"])
    assert "&lt;b&gt;" in body[1][-1]
    assert "Rows left out of moodle.csv, for want of its first column: 4." in grades.notes


def autograded(files, email="a@example.edu"):
    """Lay out /autograder as Gradescope does, with this Python in place of setup.sh's."""
    root = Path("autograder").resolve()
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall(root / "source")
    for folder in ("venv/bin", "submission"):
        (root / folder).mkdir(parents=True)
    (root / "venv/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (root / "venv/bin/python").chmod(0o755)
    (root / "submission_metadata.json").write_text(json.dumps({"users": [{"email": email}]}))
    for name, text in files.items():
        (root / "submission" / name).write_text(text, encoding="utf-8")
    subprocess.run(["bash", "-n", "source/setup.sh"], cwd=root, check=True)
    subprocess.run(["bash", "source/run_autograder"], cwd=root, check=True)
    return json.loads((root / "results/results.json").read_text())


needs_bash = pytest.mark.skipif(os.name != "posix", reason="Gradescope runs Linux")


@needs_bash
def test_the_autograder_shows_only_what_it_read_until_grades_are_published(run):
    for _ in range(2):  # it replaces its own earlier file
        assert run("autograder", "zip-em").exit_code == 0
    files = {
        "answers.txt": "Week 3\nw = 0.60  # by EM\nλ: 3,07\n",
        "json.py": "raise SystemExit(1)",
    }
    results = autograded(files)
    tests = {test["name"]: test for test in results["tests"]}
    assert (results["score"], tests["w"]["status"], tests["lambda"]["score"]) == (1, "failed", 1)
    assert "swapped-weight" in tests["Feedback"]["output"]
    assert tests.pop("Answers read")["output"] == "w: 0.6\nlambda: 3.07"
    assert {test["visibility"] for test in tests.values()} == {"after_published"}
    assert "output" not in results


@needs_bash
def test_the_autograder_follows_the_students_own_data(run, week3):
    mean = week3("a@example.edu").mean()
    run("autograder", "week3.toml", "--visibility", "visible")
    Path("pool.csv").unlink()
    results = autograded({"hw3.txt": f"lambda = {mean}"})
    assert (results["score"], results["tests"][0]["visibility"]) == (1, "visible")
    assert "Right value" not in json.dumps(results)


@needs_bash
def test_the_autograder_says_what_to_submit(run):
    run("autograder", "zip-em")
    results = autograded({"em.R": "w <- 0.4"})
    assert (results["score"], "answers.txt" in results["output"]) == (0, True)


def test_the_autograder_replaces_no_other_file_and_needs_data(run):
    Path("autograder.zip").write_text("mine")
    assert run("autograder", "zip-em").exit_code == 2
    assert Path("autograder.zip").read_text() == "mine"
    assert "--data" in run("autograder", "exp-lognormal-em", "--out", "other.zip").stderr


@needs_bash
def test_the_autograder_marks_draws(run):
    Path("x.csv").write_text("x\n2\n3\n7\n")
    Path("a.toml").write_text(
        'format = 1\nmodel = "poisson"\ndata.file = "x.csv"\nquestions.name = "lambda"\n'
        '[posterior]\neffective_draws = 500\ndraws_points = 3\npriors.lambda = "Gamma(2, 1)"\n'
    )
    assert run("autograder", "a.toml").exit_code == 0
    draws = "\n".join(map(str, np.random.default_rng(0).gamma(2 + 12, 1 / (1 + 3), 1000)))
    results = autograded({"answers.txt": "lambda = 3.5", "draws.csv": f"lambda\n{draws}"})
    test = results["tests"][-1]
    assert (results["score"], test["score"], test["visibility"]) == (4, 3, "after_published")
