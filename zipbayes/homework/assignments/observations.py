"""The data that a key is computed from: the assignment's, the user's, or one student's share."""

import hashlib
import os
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.data.dataset import Dataset
from zipbayes.data.formula import Formula
from zipbayes.errors import InputError
from zipbayes.files import read_observations, read_variables
from zipbayes.homework.assignments.assignment import Assignment
from zipbayes.model.mixture import Mixture
from zipbayes.model.problem import read

LARGEST_POOL = 1_000_000  # observations; each is ranked once for every student


def observations(
    assignment: Assignment, data: Any = None, columns: Any = (), freq: Any = None, **dialect: Any
) -> Dataset:
    """`data` is a file, the values themselves, or None for the assignment's file."""
    own, model = assignment.data, assignment.model
    source = own.path if data is None else data
    if source is None:
        raise InputError(f"{assignment.name} has no data of its own. Name a file with --data.")
    if not isinstance(source, str | os.PathLike):
        return read(model, source, freq)
    if data is None:
        return _from_file(model, source, columns or own.columns, freq or own.freq, dialect)
    if (own.columns or own.freq) and not (columns or freq or source == "-"):
        with suppress(InputError):  # another file need not have the assignment's columns
            return _from_file(model, source, own.columns, own.freq, dialect)
    return _from_file(model, source, columns, freq, dialect)


def student_table(assignment: Assignment, pool: Dataset, student: str) -> pd.DataFrame:
    """The observations of the pool that are this student's, in the order that they get them.

    A standard hash ranks the observations. A random generator's stream may change between
    releases of NumPy, and the data that are graded must be those that were handed out.
    """
    size, name = assignment.data.per_student, student.strip().casefold()
    if size is None:
        raise InputError(f"In {assignment.name} all have the same data. Leave --student out.")
    if not name:
        raise InputError("The data come from the student's id, which is empty.")
    if not size < pool.n <= LARGEST_POOL:
        raise InputError(
            f"To give each student {size:,} observations, the data need more than that, up to "
            f"{LARGEST_POOL:,}. They have {pool.n:,}."
        )
    ranks = np.frombuffer(hashlib.shake_256(name.encode()).digest(8 * pool.n), "<u8")
    rows = np.repeat(np.flatnonzero(pool.kept), pool.rows.frequencies.astype(int))
    table = pool.table().iloc[rows[np.argsort(ranks, kind="stable")[:size]]]
    table = table.drop(columns=pool.freq or []).reset_index(drop=True)
    table.attrs["source"] = f"{student}'s share of {pool.source or 'the data'}"
    return table


def student_observations(assignment: Assignment, pool: Dataset, student: str) -> Dataset:
    return read(assignment.model, student_table(assignment, pool, student))


def stated_first_row(assignment: Assignment, observed: Dataset) -> float | None:
    """A tally has no order, so the assignment may say which of its own values came first."""
    if assignment.data.first_row is not None and observed.freq:
        with suppress(InputError):
            if observations(assignment).checksum == observed.checksum:
                return assignment.data.first_row
    return None


def _from_file(
    model: Mixture, source: Any, columns: Any, freq: Any, dialect: dict[str, Any]
) -> Dataset:
    text = [] if model.labels is None else [model.labels]
    numbers = [name for name in model.extra_columns.values() if name not in text]
    if model.formula is None:
        frame = read_observations(source, columns, freq=freq, numbers=numbers, text=text, **dialect)
    else:
        numbers += [] if freq is None else [str(freq)]
        names = [*Formula(model.formula).variables, *text, *numbers]
        frame = read_variables(source, names, numbers=numbers, text=text, **dialect)
    return read(model, frame, None if freq is None else frame.columns[-1])
