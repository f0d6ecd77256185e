"""`check`: one student's answers, marked and explained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from zipbayes.auditing import Audit, Auditor
from zipbayes.data.dataset import Dataset
from zipbayes.errors import InputError, unknown
from zipbayes.files.names import is_named
from zipbayes.homework.assignments.assignment import Assignment
from zipbayes.homework.assignments.file import Named, load_assignment
from zipbayes.homework.assignments.observations import observations, student_observations
from zipbayes.homework.marking.diagnosis import Suspects
from zipbayes.homework.marking.iterates import Iterates, follow
from zipbayes.homework.marking.key import Key
from zipbayes.homework.marking.result import Answer, Check, Verdict
from zipbayes.homework.outcomes.exercise import exercises
from zipbayes.homework.typed.numbers import as_text, read_number
from zipbayes.mistakes.causes import Cause
from zipbayes.model.problem import prepare

THOUSANDS = 500  # for a right value above this, 1,272 is a thousand and more, not 1.272


class Marker:
    """An assignment on its data. The key and the mistakes are computed once, for any number."""

    def __init__(self, assignment: Assignment, observed: Dataset, hints: bool | None) -> None:
        self.assignment, self.observed, self.data = assignment, observed, observed.describe()
        self.hints = assignment.hints if hints is None else hints
        self.exercises = exercises(assignment, observed)
        self._suspects = cache(Suspects)  # worked out when the first wrong answer needs them

    @cached_property
    def keys(self) -> list[Key]:
        return [Key(exercise) for exercise in self.exercises]

    def mark(self, texts: Mapping[str, str], *, legible: bool = True) -> Check:
        """`texts` are by the questions' own names. What is not `legible` is not read at all."""
        answers, causes, advice = {}, [], []
        for key in self.keys:
            questions = key.exercise.questions
            typed = [texts.get(question.name, "") for question in questions]
            numbers = [
                read_number(text, thousands=abs(value) > THOUSANDS) if legible else None
                for text, value in zip(typed, key.values[0].tolist(), strict=True)
            ]
            right, version = key.mark(numbers)
            for at, (question, number) in enumerate(zip(questions, numbers, strict=True)):
                unread: Verdict = "unreadable" if typed[at] else "blank"
                answers[question.name] = Answer(
                    question,
                    typed[at],
                    number.value if number else None,
                    "correct" if right[at] else "wrong" if number else unread,
                    None if self.hints else float(key.values[version, at]),
                    None if self.hints else float(key.tolerances[version, at]),
                )
            if any(answers[question.name].verdict == "wrong" for question in questions):
                diagnosis = self._suspects(key).diagnose(numbers, right, version)
                causes += diagnosis.causes
                advice += diagnosis.advice
        if any(answer.verdict == "unreadable" for answer in answers.values()):
            advice.append("Type each answer as one number, in digits.")
        ordered = {question.name: answers[question.name] for question in self.assignment.questions}
        return Check(self.assignment, self.data, ordered, causes, list(dict.fromkeys(advice)))

    def follow(self, source: Any) -> tuple[Iterates, list[Cause]]:
        """Check a table of EM's steps for the assignment's main model."""
        by_em = [exercise for exercise in self.exercises if exercise.method == "em"]
        if not by_em:
            raise InputError("Only EM has iterates. Give a sampler's draws with --samples.")
        main = (e for e in by_em if e.has_main_model)
        iterates, causes = follow(next(main, by_em[0]), source)
        return iterates.without_values() if self.hints else iterates, causes

    def audit(self, source: Any, **reading: Any) -> Audit:
        """Check a sampler's draws for the assignment's model and priors."""
        questions = self.assignment.questions
        aliases = {
            name: q.quantity for q in questions if q.quantity == q.name for name in q.aliases
        }
        return self.auditor.audit(source, hints=self.hints, aliases=aliases, **reading)

    @cached_property
    def auditor(self) -> Auditor:
        assignment = self.assignment
        sampled = [exercise for exercise in self.exercises if exercise.method == "posterior"]
        if not (sampled or assignment.priors):
            raise InputError(
                f"{assignment.name} states no posterior to hold draws against. Use `zipbayes "
                "audit` with your priors, or --iterates for EM's steps."
            )
        return Auditor(prepare(assignment.model, self.observed), assignment.priors)


def check(
    assignment: Named,
    answers: Mapping[str, Any] | None = None,
    *,
    data: Any = None,
    columns: Sequence[str | int] = (),
    freq: Any = None,
    student: str | None = None,
    hints: bool | None = None,
    iterates: Any = None,
    samples: Any = None,
    mapping: Mapping[str, str | int] | None = None,
    **dialect: Any,
) -> Check:
    """Mark one student's answers, and list the mistakes that would give the wrong ones.

    Parameters
    ----------
    assignment : str or path
        The name of a built-in assignment, or a TOML file.
    answers : mapping, optional
        Numbers, or text as it was typed, by the questions' names.
    data : path or array-like, optional
        A data file or the values themselves, in place of the assignment's.
    columns, freq : str or int, optional
        The data's columns and its column of frequencies, by name or by position from 1.
    student : str, optional
        The student's id, where the assignment gives each student their own data.
    hints : bool, optional
        Whether to withhold the right values. By default the assignment decides.
    iterates : path or DataFrame, optional
        A table of EM's steps, to be followed to the first that departs.
    samples, mapping : optional
        A sampler's draws and the columns that hold them, as `audit` takes them.
    **dialect
        `sheet`, `decimal` and `header`, as in `read_observations`.

    Returns
    -------
    Check

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.check("zip-em", {"w": "0.60", "lambda": "3.07"})
    >>> result.score, [cause.code for cause in result.causes]
    (1, ['swapped-weight'])
    """
    loaded = load_assignment(assignment)
    texts = by_question(loaded, {} if answers is None else answers)
    if mapping and samples is None:
        raise InputError("--map names the columns of draws. Add --samples, or leave it out.")
    if not texts and iterates is None and samples is None:
        wanted = " ".join(f"{question.name}=…" for question in loaded.questions)
        raise InputError(f"There is nothing to check. Give your answers, as in {wanted}")
    observed = observations(loaded, data, columns, freq, **dialect)
    if student is not None:
        observed = student_observations(loaded, observed, str(student))
    elif loaded.data.per_student not in (None, observed.n):
        raise InputError(f"In {loaded.name} each student has their own data. Add --student ID.")
    marker = Marker(loaded, observed, hints)
    result = marker.mark(texts) if texts else Check(loaded, marker.data, {}, [], [])
    if iterates is not None:
        followed, causes = marker.follow(iterates)
        result = replace(result, iterates=followed, causes=[*result.causes, *causes])
    if samples is not None:
        result = result.with_samples(marker.audit(samples, mapping=mapping))
    return result


def by_question(assignment: Assignment, named: Mapping[str, Any]) -> dict[str, str]:
    """The same entries as text, under the questions' own names."""
    if not hasattr(named, "items"):
        raise InputError('Give each answer with its name, as in {"w": 0.25}.')
    texts: dict[str, str] = {}
    for name, value in named.items():
        question = next((q for q in assignment.questions if is_named(str(name), q.names)), None)
        if question is None:
            raise unknown("answer called", str(name), [q.name for q in assignment.questions])
        if texts.setdefault(question.name, as_text(value)) != as_text(value):
            raise InputError(f"{question.name} is given twice, under two names. Keep one.")
    return texts
