"""Gradescope's results.json, and an autograder that writes it for one submission.

The autograder carries this package's source, so it marks as the instructor's copy does. It reads
the student's answers and draws as text, and runs nothing.
"""

import json
import os
import re
import zipfile
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path
from typing import Any, Literal

from zipbayes.display import printable
from zipbayes.errors import InputError
from zipbayes.files import bundled, staged_file
from zipbayes.files.names import is_named
from zipbayes.files.source import load
from zipbayes.homework.assignments.assignment import Assignment
from zipbayes.homework.assignments.file import Named, load_assignment
from zipbayes.homework.assignments.observations import observations, student_observations
from zipbayes.homework.marking.checking import Marker
from zipbayes.homework.marking.result import Check

Visibility = Literal["after_published", "after_due_date", "visible"]
UserField = Literal["email", "sid"]  # of a student in Gradescope's submission_metadata.json
MARKER, SETTINGS = "built-by-zipbayes", "settings.json"
ANSWERS_BYTES = 100_000  # far more than any list of answers
PLAIN = {"output_format": "text"}  # so that Gradescope renders no student's text as HTML

# Gradescope's images may have a Python that is too old, so uv fetches one.
SETUP = """\
#!/usr/bin/env bash
set -e
cd /autograder
apt-get update
apt-get install -y python3-venv
python3 -m venv tools
tools/bin/pip install uv
tools/bin/uv venv --python 3.12 venv
tools/bin/uv pip install --python venv/bin/python -r source/requirements.txt
"""
RUN = """\
#!/usr/bin/env bash
PYTHONPATH=source exec venv/bin/python -P -c \\
    'from zipbayes.homework.classes.gradescope import run; run()'
"""


def results(check: Check, visibility: Visibility = "after_published") -> dict[str, Any]:
    tests = [
        {
            "name": name,
            "score": answer.score,
            "max_score": answer.question.points,
            "status": "passed" if answer.verdict == "correct" else "failed",
            "output": answer.remark(),
            "visibility": visibility,
            **PLAIN,
        }
        for name, answer in check.answers.items()
    ]
    output = "\n".join(check.explanations())
    return {
        "score": check.score,
        "output": output,
        **PLAIN,
        "visibility": visibility,
        "tests": tests,
    }


def build_autograder(
    assignment: Named,
    path: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    visibility: Visibility = "after_published",
    id_field: UserField = "email",
) -> None:
    """Write the ZIP file that Gradescope takes. Own data come from the `id_field`."""
    loaded = load_assignment(assignment)
    if str(data) == "-":
        raise InputError("The autograder needs a copy of the data. Name a file with --data.")
    trial = _marker(loaded, data, "a trial student", hints=None)
    trial.mark({})  # fail now, and not on Gradescope
    if loaded.draws_points:
        _ = trial.auditor.reference
    data_file, package = Path(data or loaded.data.path or ""), Path(__file__).parents[2]
    settings = {"assignment": loaded.file.name, "visibility": visibility, "id_field": id_field}
    requirements = [line for line in requires("zipbayes") or [] if "extra ==" not in line]
    texts = {
        MARKER: "",  # empty, so that no line break falls in the header before its name
        SETTINGS: json.dumps(settings | {"data": data_file.name, "own_data": data is None}),
        "setup.sh": SETUP,
        "run_autograder": RUN,
        "requirements.txt": "\n".join([*requirements, ""]),
    }
    sources = [file for file in package.rglob("*") if file.suffix in (".py", ".pyi", ".toml")]
    files = {f"zipbayes/{file.relative_to(package).as_posix()}": file for file in sources}
    files |= {f"zipbayes/bundled/{f.name}": f for f in bundled("nests.csv").parent.glob("*.csv")}
    files |= {f"assignment/{loaded.file.name}": loaded.file, f"data/{data_file.name}": data_file}
    with (
        staged_file(path, protect=[loaded.file, data_file], ours=_is_autograder) as staging,
        zipfile.ZipFile(staging, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, text in texts.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100755 << 16  # executable, on Unix
            archive.writestr(entry, text)
        for name, file in files.items():
            archive.write(file, name)


def _is_autograder(first_line: str) -> bool:
    """A ZIP file starts with its first entry's name."""
    return first_line.startswith("PK") and MARKER in first_line


def run() -> None:
    """Mark the submission, from the folder in which Gradescope starts `run_autograder`."""
    settings = json.loads(Path("source", SETTINGS).read_bytes())
    assignment = load_assignment(Path("source/assignment", settings["assignment"]))
    data: Path | None = Path("source/data", settings["data"])
    if settings["own_data"]:
        assignment, data = replace(assignment, data=replace(assignment.data, path=data)), None
    visibility = settings["visibility"]
    hints = True if visibility == "visible" else None  # students may submit again
    try:
        texts = _submitted(assignment, Path("submission"))
        ids = [""]
        if assignment.data.per_student:  # a group may have worked on any member's data
            users = json.loads(Path("submission_metadata.json").read_bytes())["users"]
            ids = [str(user.get(settings["id_field"]) or "") for user in users] or ids
        markers = [_marker(assignment, data, id_, hints) for id_ in ids]
        outcomes = [_outcome(marker, texts, visibility) for marker in markers]
    except InputError as error:
        outcome = {"score": 0, "output": printable(str(error)), **PLAIN}
    else:
        outcome = max(outcomes, key=lambda each: each["score"])
    Path("results").mkdir(exist_ok=True)
    Path("results/results.json").write_text(json.dumps(outcome), encoding="utf-8")


def _outcome(marker: Marker, texts: dict[str, str], visibility: Visibility) -> dict[str, Any]:
    outcome = _results_before_marking(marker.mark(texts), visibility)
    if marker.assignment.draws_points:
        test = _test_of_draws(marker, Path("submission"), visibility)
        outcome["tests"].append(test)
        outcome["score"] += test["score"]
    return outcome


def _test_of_draws(marker: Marker, folder: Path, visibility: Visibility) -> dict[str, Any]:
    """Draws that cannot be read are reported at once, while there is time to submit again."""
    points = marker.assignment.draws_points
    test = {"name": "draws", "score": 0, "max_score": points, "status": "failed", **PLAIN}
    files = [file for file in _files(folder) if re.fullmatch(r"draws.*\.csv", file.name, re.I)]
    try:
        if not files:
            raise InputError("Submit your sampler's draws as draws.csv, a column a parameter.")
        audit = marker.audit(files)
    except InputError as error:
        return test | {"output": printable(str(error)), "visibility": "visible"}
    output = "\n".join([audit.headline(), *map(str, audit.causes), *audit.advice])
    passed = {"score": points, "status": "passed"} if audit.correct else {}
    return test | passed | {"output": output, "visibility": visibility}


def _results_before_marking(check: Check, visibility: Visibility) -> dict[str, Any]:
    """What was read shows at once. The causes give verdicts away, so they wait with the marks."""
    outcome = results(check, visibility)
    given = {name: answer.given for name, answer in check.answers.items()}
    read = "\n".join(f"{name}: {'no number' if x is None else x}" for name, x in given.items())
    remarks = [("Feedback", outcome.pop("output"), visibility), ("Answers read", read, "visible")]
    for name, text, shown in remarks:
        if text:
            outcome["tests"].append({"name": name, "output": text, "visibility": shown, **PLAIN})
    return outcome


def _marker(assignment: Assignment, data: Any, student: str, hints: bool | None) -> Marker:
    observed = observations(assignment, data)
    if assignment.data.per_student:
        observed = student_observations(assignment, observed, student)
    return Marker(assignment, observed, hints)


def _files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.rglob("*")) if file.is_file() and not file.is_symlink()]


def _submitted(assignment: Assignment, folder: Path) -> dict[str, str]:
    """The lines such as `w = 0.40` in answers.txt. Other lines are the student's own notes."""
    files = _files(folder)
    named = [file for file in files if re.fullmatch(r"answers(\.txt)*", file.name, re.I)]
    chosen = named or [file for file in files if file.suffix.lower() == ".txt"]
    example = f"a line such as {assignment.questions[0].name} = 0.25 for each answer"
    if len(chosen) != 1 or chosen[0].stat().st_size > ANSWERS_BYTES:
        raise InputError(f"Submit one short text file, answers.txt, with {example}.")
    texts: dict[str, str] = {}
    for line in load(chosen[0], None).data.decode().splitlines():
        name, value = [*re.split(r"[=:≈]|<-", line.partition("#")[0], maxsplit=1), ""][:2]
        for question in assignment.questions:
            text = value.strip() if is_named(name, question.names) else ""
            if text and texts.setdefault(question.name, text) != text:
                raise InputError(f"{question.name} is given twice. Keep one, and submit again.")
    if not texts:
        raise InputError(f"{chosen[0].name} has no answer that can be read. Write {example}.")
    return texts
