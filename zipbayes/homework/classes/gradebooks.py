"""Marks as the gradebooks of Canvas and Moodle import them."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

import pandas as pd

from zipbayes.homework.classes.identity import Identity, shared
from zipbayes.homework.marking.result import Check

Marks = Sequence[tuple[Identity, Check]]


def for_canvas(marks: Marks) -> pd.DataFrame:
    """Canvas needs these five headings, and finds a student by the first identifier that it knows.

    `ID` must hold Canvas's own number or nothing: a school's id there could be another student's.
    """
    rows: list[list[object]] = [["Points Possible", "", "", "", "", marks[0][1].max_score]]
    namesakes = shared(who.name for who, _ in marks)
    rows += [
        [who.name, who.canvas_id, who.sis_id, who.email, who.section, check.score]
        for who, check in _identified(marks)
        if who.canvas_id or who.sis_id or who.email or who.name not in {"", *namesakes}
    ]
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    return pd.DataFrame(rows, columns=[*header, marks[0][1].assignment.title])


def for_moodle(marks: Marks) -> pd.DataFrame:
    """Moodle finds students by one column, and gives up at an empty cell in it.

    So the fullest identifier comes first, and rows without it are left out. Feedback is HTML there.
    """
    rows = [
        [who.email, who.sis_id, who.name, who.section, check.score, escape(check.message(), False)]
        for who, check in _identified(marks)
    ]
    login = "Email address" if any("@" in who.email for who, _ in marks) else "Username"
    header = [login, "ID number", "Full name", "Group", marks[0][1].assignment.title, "Feedback"]
    table = pd.DataFrame(rows, columns=header)
    filled = table.iloc[:, :2].to_numpy() != ""
    best = int(filled.sum(0).argmax())
    return table.iloc[filled[:, best], [best, 1 - best, 2, 3, 4, 5]]


def _identified(marks: Marks) -> Marks:
    """Without any identifier that two students share."""
    students = [who for who, _ in marks]
    for field in ("sis_id", "email", "canvas_id"):
        doubtful = shared(getattr(who, field).casefold() for who in students)
        students = [
            replace(who, **{field: ""}) if getattr(who, field).casefold() in doubtful else who
            for who in students
        ]
    return [(who, check) for who, (_, check) in zip(students, marks, strict=True)]
