"""Choosing columns, and the decimal mark to read them with."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from zipbayes.errors import InputError, unknown
from zipbayes.files.header import name_key
from zipbayes.files.spelling import (
    MISSING,
    counts_up,
    evident_mark,
    is_ambiguous,
    is_text,
    mostly_numbers,
    number,
)
from zipbayes.files.table import Table

_CHANCE_RUN = 5  # so few observations may count up by chance
_ROW_NAMES = re.compile(r"Unnamed: 0(\.\d+)?|row\.?names|\.\.\.1")


def locate(table: Table, asked: str) -> int:
    """The position of a column given by name or, failing that, by its number from 1."""
    names = table.names
    matches = _named(table, asked)
    if len(matches) > 1:
        numbers = " and ".join(str(at + 1) for at in matches)
        raise InputError(
            f"Columns {numbers} of {table.text.name} are all named {asked!r}. "
            "Rename one, or choose by number."
        )
    if matches:
        return matches[0]
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return int(asked) - 1
    raise unknown("column", asked, [names[at] for at in table.used])


def locate_all(table: Table, asked: str, taken: Collection[int]) -> list[int]:
    """The positions of a column, a list `a,b`, a range `a:d` or `2-5`, or a pattern `x*`.

    Ranges and patterns pass over the columns that are `taken` for another use.
    """
    if _named(table, asked):
        return [locate(table, asked)]
    if "," in asked:
        parts = filter(None, map(str.strip, asked.split(",")))
        return [at for part in parts for at in locate_all(table, part, taken)]
    if ends := re.fullmatch(r"(\d+)-(\d+)", asked) or re.fullmatch(r"([^:]+):([^:]+)", asked):
        first, last = sorted(locate(table, end.strip()) for end in ends.groups())
        spanned = list(range(first, last + 1))
    elif "*" in asked:
        pattern = name_key(asked).replace("[", "[[]")  # a bracket is part of a name
        spanned = [
            at
            for at in _candidates(table, taken)
            if fnmatchcase(name_key(table.names[at]), pattern) and not holds_text(table, at)
        ]
    else:
        return [locate(table, asked)]
    if chosen := [at for at in spanned if at not in taken]:
        return chosen
    raise unknown("column of numbers", asked, [table.names[at] for at in table.used])


def _named(table: Table, asked: str) -> list[int]:
    exact = [at for at, name in enumerate(table.names) if name == asked]
    return exact or [at for at, name in enumerate(table.names) if name_key(name) == name_key(asked)]


def _candidates(table: Table, taken: Collection[int]) -> list[int]:
    return [at for at in table.used if at not in taken and not _holds_row_names(table, at)]


def holds_text(table: Table, position: int) -> bool:
    cells = table.cells(position)
    return any(map(is_text, cells)) and not mostly_numbers(cells)


def holds_two_words(table: Table, position: int) -> bool:
    """Whether the cells are at most two words, such as TRUE and FALSE, and never a number."""
    words = {cell.strip().lower() for cell in table.cells(position) if cell not in MISSING}
    return 0 < len(words) <= 2 and all(map(str.isalpha, words))


def only_numeric(table: Table, taken: Collection[int]) -> int:
    """The one column that can be the observations."""
    name, names = table.text.name, table.names
    others = _candidates(table, taken)
    if len(others) == 1:
        return others[0]  # if it holds text, reading it says where
    numeric = [at for at in others if mostly_numbers(table.cells(at))]
    if not numeric:
        listed = ", ".join(repr(names[at]) for at in table.used[:20])
        raise InputError(
            f"{name} has no column of numbers to fit among {listed}. "
            "Check the file, or choose a column with --column to see what is wrong with it."
        )
    if len(numeric) > 1:
        raise _several_numeric(table, numeric, taken)
    cells = table.cells(numeric[0])
    if not taken and len(cells) > _CHANCE_RUN and counts_up(cells):
        raise InputError(
            f"The only column of numbers in {name}, {names[numeric[0]]!r}, just numbers the rows. "
            "Choose the observations with --column."
        )
    return numeric[0]


def frequency_hint(table: Table, values: int) -> str | None:
    """A pointer to --freq if the table looks like these values beside how often each occurred."""
    others = _candidates(table, [values])
    if len(others) != 1:
        return None
    cells, counts = table.cells(values), [number(cell, ".") for cell in table.cells(others[0])]
    levels = [number(cell.replace(",", "."), ".") for cell in cells]
    known = [level for level in levels if level is not None]
    tallied = len(set(cells)) == len(cells) and known in (sorted(known), sorted(known)[::-1])
    whole = all(count is not None and count >= 0 and count.is_integer() for count in counts)
    if not (tallied and whole) or counts_up(table.cells(others[0])):
        return None
    column, freq = (_as_option(table, at) for at in (values, others[0]))
    return f"If these are values and their frequencies, use --column {column} --freq {freq}."


def decimal_mark(table: Table, positions: Sequence[int]) -> str | None:
    """The mark that the first rows show, in these columns or else in the others."""
    cells = [cell for at in positions for cell in table.cells(at)]
    if mark := evident_mark(cells):
        return mark
    doubtful = [cell for cell in cells if is_ambiguous(cell)]
    if not doubtful:
        return None
    if mark := evident_mark(cell for row in table.head for cell in row):
        return mark
    # Semicolons come from the places that write a thousand as 1.000.
    if table.separator == ";" and "." in doubtful[0]:
        raise InputError(
            f"{table.text.name}: the point in {doubtful[0]!r} could mark decimals or thousands. "
            "Add --decimal . if it marks decimals, or --decimal , if it marks thousands."
        )
    return None


def _holds_row_names(table: Table, position: int) -> bool:
    label = table.labels[position]
    if label or position > 0 or not any(table.labels):
        return bool(_ROW_NAMES.fullmatch(label))
    return all(cell.isdecimal() or is_text(cell) for cell in table.cells(0) if cell not in MISSING)


def _as_option(table: Table, position: int) -> str:
    label = table.labels[position]
    return label if re.fullmatch(r"[\w.]+", label) else str(position + 1)


def _several_numeric(table: Table, numeric: list[int], taken: Collection[int]) -> InputError:
    listed = ", ".join(repr(table.names[at]) for at in numeric[:20])
    parts = [
        f"{table.text.name} has several columns of numbers: {listed}"
        + (", …" if len(numeric) > 20 else "."),
        "Choose with --column, which also takes several, as in a,b or a:d.",
    ]
    if not taken and (hint := frequency_hint(table, numeric[0])):
        parts.append(hint)
    if not any(table.labels):
        parts.append("If they are all one sample, put each number on a line of its own.")
        if table.separator == "," and len(table.labels) == 2:
            parts.append("If the commas are decimal marks, add --decimal , instead.")
    return InputError(" ".join(parts))
