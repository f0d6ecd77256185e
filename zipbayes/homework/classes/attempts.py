"""Which of a student's attempts came first, and which were never handed in."""

import math
import re
from collections.abc import Collection, Sequence

import pandas as pd

from zipbayes.homework.classes.headings import first_named

ATTEMPTS = ("attempt", "attempt number")
TIMES = (
    "timestamp",
    "submitted",
    "submission time",
    "completion time",
    "completed",
    "time",
    "date",
)
STATES = ("state", "status")
HEADINGS = (*ATTEMPTS, *TIMES, *STATES)
UNFINISHED = {"not started", "in progress", "overdue", "never submitted"}  # Moodle's states
NOTHING = "-"  # Moodle's time of an attempt that has not ended, and its empty answer
FILE_ORDER = "their order in the file"


def finished(header: Sequence[str], rows: list[list[str]], taken: Collection[int]) -> list[bool]:
    state, time = first_named(header, STATES, taken), first_named(header, TIMES, taken)
    return [
        not (state is not None and cells[state].casefold() in UNFINISHED)
        and not (time is not None and cells[time] == NOTHING)
        and not all(cells[at] == NOTHING for at in taken)  # whatever the export's language
        for cells in rows
    ]


def chronological(
    header: Sequence[str], rows: list[list[str]], students: list[list[int]], taken: Collection[int]
) -> tuple[list[list[int]], list[str]]:
    """Each student's positions among `rows`, earliest first, and what ordered the repeats."""
    clocks = {}
    if any(len(own) > 1 for own in students):
        for names, read in ((ATTEMPTS, _numbers), (TIMES, _times)):
            if (at := first_named(header, names, taken)) is not None:
                readings = read(pd.Series([row[at] for row in rows]))
                clocks[f"the column {header[at]!r}"] = [times.rank().tolist() for times in readings]
    ordered, used = [], {}
    for own in students:
        if len(own) > 1:
            orders = ((name, _in_order(readings, own)) for name, readings in clocks.items())
            name, own = next((found for found in orders if found[1]), (FILE_ORDER, own))
            used[name] = True
        ordered.append(own)
    return ordered, list(used)


def _in_order(readings: list[list[float]], own: list[int]) -> list[int]:
    """Empty unless the column tells these rows apart, and every reading of it agrees."""
    first, *others = (sorted(own, key=ranks.__getitem__) for ranks in readings)
    is_read = not any(math.isnan(ranks[at]) for ranks in readings for at in own)
    differ = readings[0][first[0]] != readings[0][first[-1]]
    return first if is_read and differ and all(other == first for other in others) else []


def _numbers(cells: pd.Series) -> list[pd.Series]:
    return [pd.to_numeric(cells, errors="coerce")]


def _times(cells: pd.Series) -> list[pd.Series]:
    """Two readings if nothing in the column says whether 1/2 is in January."""
    if cells.str.fullmatch(r"\d{5,}([.,]\d+)?").any():  # a spreadsheet's days, or Unix seconds
        return _numbers(cells.str.replace(",", "."))
    local = cells.str.replace(r"(?<=[\dM]) (?![AP]M)[A-Z]{2,5}([-+][\d:]+)?$", "", regex=True)
    dates = [re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", cell) for cell in local]
    first, second = (max((int(date[at]) for date in dates if date), default=0) for at in (1, 2))
    day_first = [True] if first > 12 else [False] if second > 12 or not first else [False, True]
    return [
        pd.to_datetime(local, errors="coerce", format="mixed", dayfirst=reading, utc=True)
        for reading in day_first
    ]
