"""Which column of a class's export holds each answer."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from zipbayes.display import listing
from zipbayes.errors import InputError, unknown
from zipbayes.files.names import is_named, last_mention, mentions
from zipbayes.homework.assignments.assignment import Question

# The columns that Google Forms and Microsoft Forms add beside each question.
_EXTRAS = re.compile(r"\[(score|feedback)\]$|^(points|feedback)[ _-]", re.I)
_MOODLE_PART = re.compile(r"(?:^|; )\w+ \d+ ?:")  # "part 1: 0.40; part 2: 3.07"
_CANVAS_COMMA = re.compile(r"(?<!\\),")  # Canvas joins blanks with commas, and escapes typed ones


class Place(NamedTuple):
    """Where an answer is. A question with several blanks has all of them in one cell."""

    column: int
    blank: int = 0
    blanks: int = 1

    def read(self, cells: list[str]) -> str:
        """If the blanks cannot be told apart, the whole cell, marked so that it is no number."""
        cell = cells[self.column]
        if self.blanks == 1 or cell in ("", "-"):
            return cell.replace("\\,", ",")
        parts = _blanks(cell)
        return parts[self.blank] if len(parts) == self.blanks else f"(one of) {cell}"


def _blanks(cell: str) -> list[str]:
    if _MOODLE_PART.match(cell):
        return [part.strip() for part in _MOODLE_PART.split(cell)[1:]]
    return [part.replace("\\,", ",").strip() for part in _CANVAS_COMMA.split(cell)]


def is_extra(heading: str) -> bool:
    return bool(_EXTRAS.search(heading))


def first_named(header: Sequence[str], names: Sequence[str], taken: Collection[int]) -> int | None:
    free = [at for at in range(len(header)) if at not in taken]
    return next((at for name in names for at in free if is_named(header[at], [name])), None)


def locate(header: Sequence[str], wanted: str) -> int:
    """A column by its heading, its position from 1, or words that only its heading has."""
    headings, text = [" ".join(cell.casefold().split()) for cell in header], wanted.casefold()
    if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(header):
        return int(text) - 1
    found = [at for at, heading in enumerate(headings) if heading == text] or [
        at for at, heading in enumerate(headings) if text in heading and not is_extra(heading)
    ]
    if not found:
        raise unknown("column", wanted, header)
    if len(found) > 1:
        positions = listing(str(at + 1) for at in found)
        raise InputError(f"{wanted!r} could be columns {positions}. Give the position of one.")
    return found[0]


def candidates(header: Sequence[str], question: Question) -> list[int]:
    """The columns headed by its name or, failing that, by a sentence with its name in it."""
    usable = [(at, cell) for at, cell in enumerate(header) if not is_extra(cell)]
    return [at for at, cell in usable if is_named(cell, question.names)] or [
        at for at, cell in usable if mentions(cell, question.names)
    ]


def answer_places(
    header: Sequence[str],
    rows: list[list[str]],
    questions: Sequence[Question],
    mapped: Mapping[str, str],
) -> dict[str, Place]:
    """By the question's name. One that could be in two columns is never guessed."""
    by_name = {question.name: question for question in questions}
    claims = {name: {locate(header, wanted)} for name, wanted in mapped.items()}
    for question in (question for question in questions if question.name not in mapped):
        claims[question.name] = set(candidates(header, question))
    places: dict[str, Place] = {}
    while claims:
        used = {place.column for place in places.values()}
        free = {name: found - used for name, found in claims.items()}
        # Those who can be in one column only, and together fill it. Mapped answers come first.
        for found in (found for found in free.values() if len(found) == 1):
            rivals = [name for name in free if free[name] == found]
            (column,), sharing = found, [name for name in rivals if name in mapped] or rivals
            if len(sharing) == 1 or _has_blanks([row[column] for row in rows], len(sharing)):
                break
        else:
            raise _unclear(header, free, mapped)
        in_order = _by_blank(header[column], [by_name[name] for name in sharing])
        for blank, question in enumerate(in_order):
            places[question.name] = Place(column, blank, len(sharing))
            del claims[question.name]
    return {name: places[name] for name in by_name}


def _has_blanks(cells: list[str], count: int) -> bool:
    """Whether most answers have so many parts. 3,07 is one number with a decimal comma."""
    filled = [cell for cell in cells if re.search(r"\d", cell)]
    split = [cell for cell in filled if len(_blanks(cell)) == count]
    return 2 * sum(not re.fullmatch(r"-?\d+,\d+", cell) for cell in split) > len(filled)


def _by_blank(heading: str, questions: list[Question]) -> list[Question]:
    """In the order of the heading's last words on them, up to its last [blank]; or as given."""
    text = heading[: heading.rfind("]") + 1]
    for part in (text, heading):
        positions = [last_mention(part, question.names) for question in questions]
        if min(positions) >= 0:
            return [
                questions[at] for at in sorted(range(len(questions)), key=positions.__getitem__)
            ]
    return questions


def _unclear(
    header: Sequence[str], free: dict[str, set[int]], mapped: Collection[str]
) -> InputError:
    name, found = next(iter(free.items()))
    if name in mapped:
        return InputError("Two answers are mapped to one column. Give each its own.")
    positions = listing(str(at + 1) for at in sorted(found))
    problem = f"It is unclear which column holds {name} (see {positions})"
    shown = ", ".join(f"{at} {cell[:40]!r}" for at, cell in enumerate(header[:30], 1))
    return InputError(
        f"{problem if found else f'No heading names {name}'}. Add --map '{name}=COLUMN', "
        f"with a heading or a position: {shown}."
    )
