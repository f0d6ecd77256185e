"""One student's marks, and how they are shown."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from zipbayes.auditing import Audit
from zipbayes.display import FORMAT, MISSING, Grid, Shown, decimals, plain, printable
from zipbayes.homework.assignments.assignment import Assignment, Question
from zipbayes.homework.marking.iterates import Iterates
from zipbayes.mistakes.causes import Cause

Verdict = Literal["correct", "wrong", "blank", "unreadable"]
SHOWN = 40  # characters of an answer


@dataclass(frozen=True)
class Answer:
    question: Question
    typed: str
    given: float | None
    verdict: Verdict
    expected: float | None  # None under hints, as is the tolerance
    tolerance: float | None

    @property
    def score(self) -> float:
        return self.question.points if self.verdict == "correct" else 0

    def cells(self) -> list[str]:
        """Its name, the text typed, the verdict and, unless it is withheld, the right value."""
        typed = self.typed if len(self.typed) <= SHOWN else self.typed[: SHOWN - 1] + "…"
        cells = [self.question.name, typed or MISSING, self.verdict]
        if self.expected is None or self.tolerance is None:
            return cells
        places = self.question.decimals
        if self.question.tolerance or self.question.effective_draws:
            value, margin = decimals(self.expected, places + 1), f"{self.tolerance:.2g}"
            return [*cells, f"{value} ± {margin}"]
        return [
            *cells,
            f"{decimals(self.expected, places)} ({decimals(self.expected, places + 3)})",
        ]

    def remark(self) -> str:
        name, typed, verdict, *right = self.cells()
        yours = f"Your {name}, {printable(typed)}," if self.typed else f"Your {name}"
        return " ".join([f"{yours} is {verdict}.", *(f"Right value: {value}." for value in right)])

    def to_dict(self) -> dict[str, Any]:
        shown = {"given": self.given, "typed": self.typed, "verdict": self.verdict}
        key = {"expected": self.expected, "tolerance": self.tolerance}
        return shown | {"score": self.score} | (key if self.expected is not None else {})


@dataclass(frozen=True, repr=False, eq=False)
class Check(Shown):
    """One student's marks, as `check` returns them.

    Attributes
    ----------
    answers : dict of str to Answer
        For each question: the text `typed`, the number `given`, the `verdict`, the `score` and,
        unless they are withheld, the `expected` value and its `tolerance`.
    causes : list of Cause
        The mistakes that would give these answers, each with a `code` and a `message`.
    advice : list of str
        What else to try.
    iterates : Iterates or None
        Where a table of EM's steps first departs, if one was given.
    samples : Audit or None
        The verdict on a sampler's draws, if they were given.
    correct : bool
        Whether everything is right.
    score, max_score : float
        The points earned, and those to be had.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.check("zip-em", {"w": 0.4, "lambda": 9}).answers["lambda"].verdict
    'wrong'
    """

    assignment: Assignment
    data: str  # described
    answers: dict[str, Answer]
    causes: list[Cause]
    advice: list[str]
    iterates: Iterates | None = None
    samples: Audit | None = None

    def with_samples(self, audit: Audit) -> "Check":
        causes, advice = [*self.causes, *audit.causes], [*self.advice, *audit.advice]
        return replace(self, samples=audit, causes=causes, advice=advice)

    @property
    def correct(self) -> bool:
        if (self.iterates and self.iterates.departure) or (
            self.samples and not self.samples.correct
        ):
            return False
        return all(a.verdict == "correct" for a in self.answers.values())

    @property
    def score(self) -> float:
        return round(sum(answer.score for answer in self.answers.values()), 10)

    @property
    def max_score(self) -> float:
        return round(sum(answer.question.points for answer in self.answers.values()), 10)

    def explanations(self) -> list[str]:
        """The causes and the advice.

        Returns
        -------
        list of str
        """
        return [*map(str, self.causes), *self.advice]

    def message(self) -> str:
        """The score, verdicts and explanations, as plain text for the student.

        Returns
        -------
        str
        """
        remarks = [answer.remark() for answer in self.answers.values()]
        return "\n".join(
            [f"Score: {self.score:g} of {self.max_score:g}", *remarks, *self.explanations()]
        )

    def section(self) -> dict[str, Any]:
        """The part of the JSON that is the student's own."""
        return {
            "score": self.score,
            "max_score": self.max_score,
            "correct": self.correct,
            "answers": {name: answer.to_dict() for name, answer in self.answers.items()},
            "causes": [dict(vars(cause)) for cause in self.causes],
            "advice": list(self.advice),
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as `check --json` prints it.

        Returns
        -------
        dict
        """
        iterates = {"iterates": plain(self.iterates)} if self.iterates else {}
        samples = {"samples": self.samples.section()} if self.samples else {}
        about = {"format": FORMAT, "assignment": self.assignment.name}
        return plain(about | self.section() | iterates | samples)

    def sections(self) -> list[str | Grid]:
        parts: list[str | Grid] = [
            f"{self.assignment.name}: {self.assignment.title}",
            f"Data: {self.data}",
        ]
        if rows := [answer.cells() for answer in self.answers.values()]:
            header = ["Answer", "Yours", "Verdict", "Right value"][: len(rows[0])]
            parts += [
                Grid(header, rows, numeric=False),
                f"Score: {self.score:g} of {self.max_score:g}",
            ]
        if self.iterates:
            parts.append(str(self.iterates))
        if self.samples:
            parts += self.samples.evidence()
        return [*parts, *self.explanations()]
