"""What an instructor asks. It holds no answers: keys are computed from the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal

from zipbayes.display import FORMAT, Grid, Shown, counted
from zipbayes.em.textbook import TOLERANCE, Rule
from zipbayes.model.mixture import Mixture

CRITERIA = ("loglik", "aic", "bic")  # what may be asked of a fit, besides its parameters
Method = Literal["em", "posterior"]


class Statistic(IntEnum):
    """What may be asked about a quantity."""

    ESTIMATE = 0  # the MLE, or the posterior mean
    SD = 1  # the standard error, or the posterior sd
    LOWER = 2  # the ends of the interval
    UPPER = 3


@dataclass(frozen=True)
class Question:
    name: str
    quantity: str  # a parameter, an expression such as membership(1, 0), or one of CRITERIA
    method: Method
    statistic: Statistic
    model: Mixture
    decimals: int
    tolerance: float | None  # in place of agreement at `decimals`
    effective_draws: float | None  # of a student's sampler
    points: float
    aliases: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.aliases

    def precision(self) -> str:
        if self.tolerance is not None:
            return f"within {self.tolerance:g}"
        places = counted(self.decimals, "decimal")
        draws = self.effective_draws
        return f"{places}, {counted(draws, 'effective draw')}" if draws else places


@dataclass(frozen=True)
class DataFile:
    path: Path | None
    columns: tuple[str | int, ...]
    freq: str | int | None
    first_row: float | None  # of the file that students have, where this one is its tally
    per_student: int | None  # how many of the observations each student gets


@dataclass(frozen=True, repr=False)
class Assignment(Shown):
    name: str
    title: str
    statement: str
    file: Path
    data: DataFile
    model: Mixture
    start: Mapping[str, float]
    rule: Rule
    priors: Mapping[str, str]
    draws_points: float  # for right draws that are submitted to the autograder
    level: float  # of intervals
    hints: bool  # whether right values are withheld by default
    questions: tuple[Question, ...]

    @property
    def counts_steps(self) -> bool:
        """Whether it asks for one particular iterate, and not for EM's limit."""
        return self.rule.steps is not None and self.rule == Rule(self.rule.steps)

    def stopping(self) -> str:
        rule = self.rule
        if self.counts_steps:
            return f"after exactly {counted(rule.steps or 0, 'step')}"
        watched = "the log-likelihood" if rule.stop == "loglik" else "Q"
        return f"when the relative change in {watched} is below {rule.tol or TOLERANCE:g}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "name": self.name,
            "title": self.title,
            "statement": self.statement,
            "data": self.data.path and self.data.path.name,
            "questions": [
                {"name": q.name, "precision": q.precision(), "points": q.points}
                for q in self.questions
            ],
        }

    def sections(self) -> list[str | Grid]:
        rows = [[" or ".join(q.names), q.precision(), f"{q.points:g}"] for q in self.questions]
        data = self.data.path.name if self.data.path else "give a file with --data"
        if self.data.per_student:
            data += f"; each student has {self.data.per_student:,} observations, by --student ID"
        return [
            f"{self.name}: {self.title}",
            *filter(None, [" ".join(self.statement.split())]),
            f"Data: {data}",
            Grid(["Answer", "Precision", "Points"], rows, numeric=False),
        ]
