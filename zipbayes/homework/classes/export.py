"""A class's answers, from a spreadsheet or a quiz's export."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.files.names import is_named
from zipbayes.files.records import filled_width
from zipbayes.homework.assignments.assignment import Question
from zipbayes.homework.classes import attempts, headings, identity
from zipbayes.homework.classes.identity import Identity, IdentityColumns
from zipbayes.homework.typed.cells import TITLE_ROWS, Rows, text_rows
from zipbayes.homework.typed.numbers import read_number

_SUMMARY = re.compile(
    r"(points possible|((grand|overall|class|group) )?(totals?|average|mean)):?", re.I
)
_UNIT = re.compile(r"[(\[].*[)\]]|units?:?", re.I)
_FOOTNOTE = re.compile(r"[#*].*|\w[\w ]*: .*|(\S+ ){4,}.*", re.S)


@dataclass(frozen=True)
class Submission:
    row: int
    texts: tuple[str, ...]  # by question
    aligned: bool  # false where an unquoted comma has pushed cells past the header
    finished: bool


@dataclass(frozen=True)
class Export:
    students: list[tuple[Identity, list[Submission]]]  # each one's that may count, earliest first
    columns: dict[str, str]  # the heading that was read for the id and for each answer
    order: str  # what decided which submission is earlier
    notes: list[str]


def read_export(
    source: Any,
    questions: Sequence[Question],
    mapped: Mapping[str, str],
    id_heading: str | None,
    sheet: str | int | None,
) -> Export:
    table = text_rows(source, sheet)
    top = _header_row(table, questions, [*mapped.values(), *filter(None, [id_heading])])
    header = table[top][1]
    below = {number: cells for number, cells in table[top + 1 :] if any(cells) and cells != header}
    places = headings.answer_places(header, list(below.values()), questions, mapped)
    taken = [place.column for place in places.values()]
    who = IdentityColumns(header, list(below.values()), taken, id_heading)
    skipped = _other_rows(below, who, list(places.values()))
    numbers = [number for number in below if number not in skipped]
    rows = [below[number] for number in numbers]
    if not rows:
        raise InputError("The answers have a header but no students. Check the export.")

    finished, aligned = attempts.finished(header, rows, taken), _aligned(header, rows, taken)
    submissions = [
        Submission(number, tuple(_answer(place, cells) for place in places.values()), *states)
        for number, cells, *states in zip(numbers, rows, aligned, finished, strict=True)
    ]
    senders = [who.read(cells) for cells in rows]
    groups = identity.same_students(senders, trust_ids=id_heading is not None)
    identities, doubts = identity.combined([[senders[at] for at in own] for own in groups])
    counting = [[at for at in own if finished[at]] or own for own in groups]
    counting, clocks = attempts.chronological(header, rows, counting, taken)

    passed_over = set(range(len(rows))).difference(*counting)
    notes = [
        *row_note("Rows left out as nobody's", [f"{n} ({label})" for n, label in skipped.items()]),
        *row_note("Rows passed over as unfinished", [numbers[at] for at in sorted(passed_over)]),
        *doubts,
    ]
    read = {"student": header[who.labels[0]]} if who.labels else {}
    for name, (column, blank, blanks) in places.items():
        read[name] = header[column] if blanks == 1 else f"blank {blank + 1} of {header[column]}"
    students = zip(identities, ([submissions[at] for at in own] for own in counting), strict=True)
    return Export(list(students), read, " or ".join(clocks), notes)


def row_note(subject: str, rows: Sequence[object], advice: str = "") -> list[str]:
    """A note about some rows, or none if there are none."""
    return [f"{subject}: {listing(map(str, rows), 20)}. {advice}".strip()] if rows else []


def _answer(place: headings.Place, cells: list[str]) -> str:
    text = place.read(cells)
    return "" if text == attempts.NOTHING else text


def _header_row(rows: Rows, questions: Sequence[Question], wanted: list[str]) -> int:
    """The row that names the most columns. A title may name some, but in a single cell."""
    known = (*identity.IDS, *identity.EMAILS, *identity.NAMES)

    def named(cells: list[str]) -> int:
        answers = {at for question in questions for at in headings.candidates(cells, question)}
        return sum(
            (at in answers and not read_number(cell))
            or is_named(cell, known)
            or (cell in wanted and not cell.isdecimal())
            for at, cell in enumerate(cells)
        )

    head = [cells for _, cells in rows[:TITLE_ROWS]]
    ranks = [(named(cells) if sum(map(bool, cells)) > 1 else -1) for cells in head]
    return ranks.index(max(ranks))


def _other_rows(
    rows: dict[int, list[str]], who: IdentityColumns, places: list[headings.Place]
) -> dict[int, str]:
    """Totals, units and footnotes, each by its number, with its first words."""
    senders = {number: who.read(cells) for number, cells in rows.items()}
    coded = {number for number, sender in senders.items() if re.search(r"[\d@]", sender.label)}
    found = {}
    for position, (number, cells) in enumerate(rows.items()):
        first, *others = filter(None, cells)
        label = senders[number].label
        is_summary = _SUMMARY.fullmatch(first) and label in ("", first)
        is_footnote = not others and _FOOTNOTE.fullmatch(first)
        # Units stand right under the header, and have no digit where the students' ids have.
        is_units = position == 0 and (
            _UNIT.fullmatch(label)
            or (coded and len(coded) == len(rows) - 1 and number not in coded)
        )
        is_unsigned = not (label or who.is_anonymous)
        numbers = (read_number(place.read(cells)) for place in places)
        if is_summary or is_footnote or ((is_units or is_unsigned) and not any(numbers)):
            found[number] = first[:40]
    return found


def _aligned(header: list[str], rows: list[list[str]], taken: list[int]) -> list[bool]:
    """Cells past the header are a column without a heading if every row has them."""
    width = filled_width(header)
    spilled = [any(cell[:1].isdigit() for cell in cells[width:]) for cells in rows]
    if max(taken) >= width or all(spilled):
        return [True] * len(rows)
    return [not spills for spills in spilled]
