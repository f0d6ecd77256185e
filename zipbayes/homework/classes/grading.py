"""`grade`: a class's answers, marked against the assignment's key."""

import os
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

from zipbayes import progress
from zipbayes.display import counted
from zipbayes.errors import InputError, unknown
from zipbayes.homework.assignments.file import Named, load_assignment
from zipbayes.homework.assignments.observations import observations, student_observations
from zipbayes.homework.classes import gradebooks
from zipbayes.homework.classes.export import read_export, row_note
from zipbayes.homework.classes.result import Grades, Student
from zipbayes.homework.marking.checking import Marker, by_question
from zipbayes.homework.marking.result import Check

Repeats = Literal["last", "first", "best"]


def grade(
    assignment: Named,
    answers: Any,
    *,
    data: Any = None,
    columns: Sequence[str | int] = (),
    freq: Any = None,
    mapping: Mapping[str, str | int] | None = None,
    id_column: str | int | None = None,
    repeats: Repeats = "last",
    sheet: str | int | None = None,
    hints: bool | None = None,
) -> Grades:
    """Mark a class's answers.

    Parameters
    ----------
    assignment : str or path
        The name of a built-in assignment, or a TOML file.
    answers : path, DataFrame or list of dict
        A row for each submission, as Canvas, Moodle, Google Forms and Microsoft Forms export them.
    data, columns, freq, hints
        As in `check`.
    mapping : mapping, optional
        An answer's column, where its heading does not name it: the heading, words from it, or its
        position from 1.
    id_column : str or int, optional
        The column that alone says who a student is.
    repeats : {"last", "first", "best"}
        Which of a student's finished submissions counts.
    sheet : str or int, optional
        The sheet of a workbook of answers.

    Returns
    -------
    Grades

    Examples
    --------
    >>> import zipbayes as zb
    >>> rows = [{"id": "007", "w": 0.4, "lambda": 3.07}, {"id": "008", "w": 0.6, "lambda": 3.07}]
    >>> zb.grade("zip-em", rows).table["score"].tolist()
    [2, 1]
    """
    if repeats not in get_args(Repeats):
        raise unknown("rule for repeats", repeats, get_args(Repeats))
    loaded = load_assignment(assignment)
    mapped, who = by_question(loaded, mapping or {}), None if id_column is None else str(id_column)
    export = read_export(answers, loaded.questions, mapped, who, sheet)
    observed, size = observations(loaded, data, columns, freq), loaded.data.per_student
    names = [question.name for question in loaded.questions]

    @lru_cache(1)  # one for the class, or one for each student in turn
    def marker(student: str | None) -> Marker:
        own = observed if student is None else student_observations(loaded, observed, student)
        return Marker(loaded, own, hints)

    @cache
    def mark(student: str | None, texts: tuple[str, ...], aligned: bool) -> Check:
        return marker(student).mark(dict(zip(names, texts, strict=True)), legible=aligned)

    students: list[Student] = []
    unmarked = []
    has_ids = any(identity.id for identity, _ in export.students)
    for identity, own in progress.each("Grading", export.students):
        # An email cannot stand in for a missing id here: it would give other data.
        student = identity.id if has_ids else identity.label
        tried = {"first": own[:1], "last": own[-1:], "best": own[::-1]}[repeats]
        try:
            checks = [mark(student if size else None, s.texts, s.aligned) for s in tried]
        except InputError as error:
            if not size:
                raise
            unmarked.append(f"Row {tried[0].row} could not be marked. {error}")
            continue
        best = max(range(len(tried)), key=lambda at: checks[at].score)
        file = f"gradescope/{len(students) + 1:05}-results.json"
        students.append(Student(identity, tried[best], len(own), file, checks[best]))
    if not students:
        raise InputError(unmarked[0])

    by = "score" if repeats == "best" else export.order
    notes = [
        *export.notes,
        *unmarked,
        *_notes(students, f"The {repeats} submission counts, by {by}."),
    ]
    described = observed.describe() + (f"; {size:,} observations for each student" if size else "")
    sources = (answers, data, loaded.data.path, loaded.file)
    inputs = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    return Grades(loaded, described, students, export.columns, notes, inputs)


def _notes(students: list[Student], rule: str) -> list[str]:
    repeated = [student.id for student in students if student.attempts > 1]
    # Moodle matches on the one identifier that the most students have.
    has_id = any(student.identity.id or student.identity.email for student in students)
    in_moodle = gradebooks.for_moodle([(s.identity, s.check) for s in students]).index
    return [
        *row_note(f"{counted(len(repeated), 'student')} submitted more than once", repeated, rule),
        *row_note(
            "Rows without an id, each graded by itself and left out of the gradebooks",
            [student.row for student in students if not student.id],
        ),
        *row_note(
            "Rows left out of moodle.csv, for want of its first column",
            [s.row for at, s in enumerate(students) if has_id and s.id and at not in in_moodle],
        ),
        *row_note(
            "Rows graded though unfinished, since the student has no other",
            [student.row for student in students if not student.submission.finished],
        ),
        *row_note(
            "Rows with more cells than the header, left unreadable",
            [student.row for student in students if not student.submission.aligned],
            "Put an answer that has a comma in quotation marks.",
        ),
    ]
