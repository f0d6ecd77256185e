"""Reading an assignment from TOML. Nothing in the file is evaluated."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

import msgspec

from zipbayes.distributions import Prior
from zipbayes.em.textbook import Rule
from zipbayes.errors import InputError, unknown
from zipbayes.files import bundled
from zipbayes.files.names import canonical
from zipbayes.files.source import load
from zipbayes.homework.assignments.assignment import (
    CRITERIA,
    Assignment,
    DataFile,
    Method,
    Question,
    Statistic,
)
from zipbayes.homework.assignments.schema import (
    DataTable,
    EMTable,
    ModelTable,
    PosteriorTable,
    QuestionTable,
    TopTable,
    checked,
)
from zipbayes.model.mixture import Mixture
from zipbayes.model.named import named_model

BUILTIN = Path(__file__).with_name("builtin")
STATISTICS = {statistic.name.lower(): statistic for statistic in Statistic}
STATISTICS |= {"mean": Statistic.ESTIMATE, "se": Statistic.SD}
PLAIN_FORMULA = re.compile(r"[\w ~+*:|]+")
Named = str | os.PathLike[str] | Assignment


def builtin_assignments() -> list[Assignment]:
    return [load_assignment(path) for path in sorted(BUILTIN.glob("*.toml"))]


def load_assignment(source: Named) -> Assignment:
    """A built-in assignment by name, or a TOML file by path."""
    if isinstance(source, Assignment):
        return source
    builtin = {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}
    path = builtin.get(str(source).lower(), Path(source))
    if not (path.suffix or path.is_file()):
        raise unknown("assignment", str(source), builtin)
    text = load(path, None).data.decode()
    try:
        return _assignment(checked(tomllib.loads(text)), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Text needs quotes, and so do names such as "
            '"w[1]". `zipbayes assignments zip-em --toml` prints an example.'
        ) from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _assignment(file: TopTable, path: Path) -> Assignment:
    entries = _several(file.questions)
    if file.em and file.posterior and not any(entry.method for entry in entries):
        raise InputError(
            'It has both [em] and [posterior]. Give each question method = "em" or '
            'method = "posterior", or remove one of the tables.'
        )
    model, em = _model(file.model), file.em or EMTable()
    priors = file.posterior.priors if file.posterior else {}
    for text in priors.values():
        Prior.parse(text)
    questions = tuple(_question(entry, model, file.posterior) for entry in entries)
    _check_names(questions)
    return Assignment(
        name=path.stem,
        title=path.stem if file.title is None else file.title,
        statement=file.statement,
        file=path,
        data=_data(file.data, path.parent),
        model=model,
        start=em.start,
        rule=Rule(em.steps, em.stop, em.tol),
        priors=priors,
        draws_points=file.posterior.draws_points if file.posterior else 0,
        level=file.level,
        hints=file.hints,
        questions=questions,
    )


def _several(entry: Any) -> tuple[Any, ...]:
    """A list may be written as its only item."""
    return entry if isinstance(entry, tuple) else (entry,)


def _model(entry: str | ModelTable) -> Mixture:
    table = ModelTable(entry) if isinstance(entry, str) else entry
    if table.formula is not None and not PLAIN_FORMULA.fullmatch(table.formula):
        raise InputError(
            "Its formula may hold only column names and ~ + * : |, since anything more would be "
            "code. Put a transformed column in the data."
        )
    return named_model(**msgspec.structs.asdict(table))


def _data(table: DataTable, folder: Path) -> DataFile:
    if table.file and table.bundled:
        raise InputError("[data] has both a file and a bundled file. Keep one.")
    path = folder.resolve() / table.file if table.file else None
    return DataFile(
        bundled(table.bundled) if table.bundled else path,
        _several(table.column),
        table.freq,
        table.first_row,
        table.per_student,
    )


def _question(entry: QuestionTable, model: Mixture, posterior: PosteriorTable | None) -> Question:
    name, quantity = entry.name, entry.quantity or entry.name
    if (statistic := STATISTICS.get(entry.statistic)) is None:
        raise unknown("statistic", entry.statistic, STATISTICS)
    has_posterior = quantity not in CRITERIA and entry.model is None  # priors are for [model]
    method: Any = entry.method or ("posterior" if posterior and has_posterior else "em")
    if method not in get_args(Method):
        raise unknown("method", method, get_args(Method))
    draws = entry.effective_draws
    if method == "posterior":
        if posterior is None:
            raise InputError(f"{name} is about the posterior. Add a [posterior] table.")
        if not has_posterior:
            raise InputError(f'{name} must be a quantity of [model], or have method = "em".')
        draws = draws or posterior.effective_draws
    elif draws:
        raise InputError(f"{name} has effective_draws, but is not about a [posterior].")
    if quantity in CRITERIA and statistic is not Statistic.ESTIMATE:
        raise InputError(f"The {quantity} has no {entry.statistic}. Remove {name}'s statistic.")
    own_model = model if entry.model is None else _model(entry.model)
    if (own_model.formula is None) != (model.formula is None):
        raise InputError(f"Give a formula to both [model] and {name}'s model, or to neither.")
    return Question(
        name=name,
        quantity=quantity,
        method=method,
        statistic=statistic,
        model=own_model,
        decimals=entry.decimals,
        tolerance=entry.tolerance,
        effective_draws=draws,
        points=int(entry.points) if entry.points % 1 == 0 else entry.points,
        aliases=_several(entry.aliases),
    )


def _check_names(questions: tuple[Question, ...]) -> None:
    if not questions:
        raise InputError("It asks nothing. Add a [[questions]] table with a name.")
    owners: dict[str, Question] = {}
    for question in questions:
        for name in question.names:
            if not canonical(name) or owners.setdefault(canonical(name), question) is not question:
                raise InputError(f"The name {name!r} does not tell its question apart. Rename it.")
