"""The format of an assignment file: a struct for each table, with a field for each key."""

import re
import sys
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from zipbayes.errors import InputError, unknown

FILE_FORMAT = 1

# TOML has nan and inf, which these upper bounds keep out.
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]
Points = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Column = str | int


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class DataTable(_Table, frozen=True):
    file: str | None = None
    bundled: str | None = None
    column: Column | tuple[Column, ...] = ()
    freq: Column | None = None
    first_row: float | None = None
    per_student: Annotated[int, Meta(ge=2)] | None = None


class ModelTable(_Table, frozen=True):
    name: str
    k: int | None = None
    sd: str | float = "free"
    covariance: str = "full"
    fixed: dict[str, float] = {}
    trials: int | str | None = None
    labels: str | None = None
    formula: str | None = None


class EMTable(_Table, frozen=True):
    start: dict[str, float] = {}
    steps: int | None = None
    stop: Any = None
    tol: Positive | None = None


class PosteriorTable(_Table, frozen=True):
    effective_draws: Positive
    priors: dict[str, str] = {}
    draws_points: Points = 0


class QuestionTable(_Table, frozen=True):
    name: str
    quantity: str | None = None
    method: str | None = None
    statistic: str = "estimate"
    model: str | ModelTable | None = None
    decimals: Annotated[int, Meta(ge=0, le=8)] = 2
    tolerance: Positive | None = None
    effective_draws: Positive | None = None
    points: Points = 1
    aliases: str | tuple[str, ...] = ()


class TopTable(_Table, frozen=True):
    format: int
    model: str | ModelTable
    title: str | None = None
    statement: str = ""
    hints: bool = False
    level: Annotated[float, Meta(gt=0, lt=1)] = 0.95
    data: DataTable = DataTable()
    em: EMTable | None = None
    posterior: PosteriorTable | None = None
    questions: QuestionTable | tuple[QuestionTable, ...] = ()


def checked(entries: dict[str, Any]) -> TopTable:
    # The version comes first, since a later one may have keys that this one would refuse.
    if (version := entries.get("format")) != FILE_FORMAT:
        raise InputError(
            f"The first line must be `format = {FILE_FORMAT}`. Add it."
            if version is None
            else f"Its format is {version!r}, and this release reads format {FILE_FORMAT}. "
            "Upgrade zipbayes."
        )
    try:
        return msgspec.convert(entries, TopTable)
    except msgspec.ValidationError as error:
        raise _reworded(str(error)) from None


_TABLES = {
    "data": DataTable,
    "model": ModelTable,
    "em": EMTable,
    "posterior": PosteriorTable,
    "questions": QuestionTable,
}
_PLAIN_WORDS = {
    r" \| null|`": "",
    r"float <= 1\.79\S+": "a finite number",
    r"\bfloat\b": "a number",
    r"\bint\b": "a whole number",
    r"\bstr\b": "text in quotes",
    r"\bbool\b": "true or false",
    r"\barray\b": "a list",
    r"\b[Oo]bject\b": "a table",
    r" \| ": " or ",
}


def _reworded(message: str) -> InputError:
    """msgspec's "Expected `int`, got `str` - at `$.em.steps`", in an instructor's words."""
    problem, _, path = message.partition(" - at `$.")
    place = re.sub(r"\[(\d+)\]", lambda at: f" (number {int(at[1]) + 1})", path.rstrip("`"))
    place = " in ".join(reversed(place.replace("[...]", "").split("."))) or "the file"
    if key := re.search(r"unknown field `(.*)`", problem):
        table = _TABLES.get(place.split()[0], TopTable)
        return unknown(f"key in {place} called", key[1], table.__struct_fields__)
    if key := re.search(r"missing required field `(.*)`", problem):
        return InputError(f"There is no {key[1]!r} in {place}. Add it.")
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    wanted = problem.removeprefix("Expected ").replace(", got", ", not")
    return InputError(f"{place} must be {wanted}.")
