"""A class's marks, and the files that they are saved as."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from zipbayes.display import FORMAT, Grid, Shown, counted, listing
from zipbayes.files import staged_folder, write_csv
from zipbayes.homework.assignments.assignment import Assignment
from zipbayes.homework.classes import gradebooks, gradescope
from zipbayes.homework.classes.export import Submission
from zipbayes.homework.classes.identity import CONTACTS, Identity
from zipbayes.homework.marking.result import Check, Verdict
from zipbayes.mistakes.causes import TEXTS

FILES = ("grades.csv", "feedback.csv", "mistakes.csv", "canvas.csv", "moodle.csv")


@dataclass(frozen=True)
class Student:
    identity: Identity
    submission: Submission  # the one that counts
    attempts: int
    file: str  # of the Gradescope results; numbered, since an id is not safe as a path
    check: Check

    @property
    def id(self) -> str:
        return self.identity.label

    @property
    def row(self) -> int:
        return self.submission.row

    def contacts(self) -> dict[str, str]:
        return {name: getattr(self.identity, name) for name in CONTACTS}


@dataclass(frozen=True, repr=False, eq=False)
class Grades(Shown):
    """A class's marks, as `grade` returns them.

    Attributes
    ----------
    students : list of Student
        Each has an `id`, the `row` that counts, the number of `attempts`, and a `check`.
    table : DataFrame
        A row for each student, as in grades.csv.
    mistakes : dict of str to int
        How many students' answers each mistake fits, commonest first.
    columns : dict of str to str
        The heading that was read for the student and for each answer.
    notes : list of str
        Repeats, doubtful ids and rows that were left out.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.grade("zip-em", [{"id": "007", "w": 0.6, "lambda": 3.07}]).mistakes
    {'swapped-weight': 1}
    """

    assignment: Assignment
    data: str  # described
    students: list[Student]
    columns: dict[str, str]
    notes: list[str]
    inputs: list[Path]  # which saving must not replace

    @property
    def table(self) -> pd.DataFrame:
        checks = [student.check for student in self.students]
        columns: list[tuple[str, list[Any]]] = [
            ("id", [student.id for student in self.students]),
            *((name, [getattr(c, name) for c in checks]) for name in ("score", "max_score")),
        ]
        for name in (question.name for question in self.assignment.questions):
            columns.append((f"{name} answer", [c.answers[name].typed for c in checks]))
            columns.append((f"{name} verdict", [c.answers[name].verdict for c in checks]))
        columns.append(("causes", [" ".join(_codes(check)) for check in checks]))
        for name in ("attempts", "row", "file"):
            columns.append((name, [getattr(student, name) for student in self.students]))
        return pd.DataFrame(dict(columns)).join(self._contacts())

    def _contacts(self) -> pd.DataFrame:
        """The names, emails and sections, where the export has them."""
        table = pd.DataFrame([student.contacts() for student in self.students])
        return table.loc[:, (table != "").any()]

    @property
    def mistakes(self) -> dict[str, int]:
        codes = (code for student in self.students for code in _codes(student.check))
        return dict(Counter(codes).most_common())

    def to_dict(self) -> dict[str, Any]:
        """The result as `grade --json` prints it.

        Returns
        -------
        dict
        """
        return {
            "format": FORMAT,
            "assignment": self.assignment.name,
            "columns": self.columns,
            "notes": self.notes,
            "mistakes": self.mistakes,
            "students": [
                {
                    "id": s.id,
                    **s.contacts(),
                    **s.check.section(),
                    "attempts": s.attempts,
                    "row": s.row,
                    "file": s.file,
                }
                for s in self.students
            ],
        }

    def sections(self) -> list[str | Grid]:
        checks = [student.check for student in self.students]
        verdicts = get_args(Verdict)
        rows = []
        for name in checks[0].answers:
            tally = Counter(check.answers[name].verdict for check in checks)
            rows.append([name, *(str(tally[verdict]) for verdict in verdicts)])
        mistakes = [[code, str(count)] for code, count in self.mistakes.items()]
        mean = sum(check.score for check in checks) / len(checks)
        read = listing((f"{name} from {text[:60]!r}" for name, text in self.columns.items()), 30)
        return [
            f"{self.assignment.name}: {self.assignment.title}",
            f"Data: {self.data}",
            f"Read {read}.",
            f"{counted(len(checks), 'student')}, {sum(c.correct for c in checks):,} with every "
            f"answer right. Mean score {mean:.2f} of {checks[0].max_score:g}.",
            Grid(["Answer", *map(str.capitalize, verdicts)], rows),
            *([Grid(["Consistent with", "Students"], mistakes)] if mistakes else []),
            *self.notes,
        ]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the grades, the feedback, the tally of mistakes and each service's import.

        Parameters
        ----------
        folder : str or path
            An earlier run's files there are replaced, and no others.
        """
        marks = [(student.identity, student.check) for student in self.students]
        tally = [(code, count, TEXTS[code][0]) for code, count in self.mistakes.items()]
        messages = [(student.id, student.check.message()) for student in self.students]
        tables = (
            self.table,
            pd.DataFrame(messages, columns=["id", "feedback"]).join(self._contacts()),
            pd.DataFrame(tally, columns=["code", "students", "meaning"]),
            gradebooks.for_canvas(marks),
            gradebooks.for_moodle(marks),
        )
        with staged_folder(folder, protect=self.inputs, expect=FILES) as staging:
            for name, table in zip(FILES, tables, strict=True):
                write_csv(table, staging / name)
            (staging / "gradescope").mkdir()
            for student in self.students:
                results = json.dumps(gradescope.results(student.check))
                (staging / student.file).write_bytes(f"{results}\n".encode())


def _codes(check: Check) -> list[str]:
    return list(dict.fromkeys(cause.code for cause in check.causes))
