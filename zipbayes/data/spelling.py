"""When two spellings of a category, a class or a parameter are the same, and when they may be."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.display import counted, listing
from zipbayes.findings import Finding

MAX_LISTED_GROUPS = 5
# Spaces, control characters, zero-width marks, and a terminal's colour codes.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\s\x00-\x1f\u00ad\u200b-\u200f\ufeff]")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")


def normalize_label(value: Any) -> str:
    """Return a value as text, without the differences that are certain to mean nothing."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return f"{value + 0.0:.0f}"  # adding 0 turns −0 into 0
    text = unicodedata.normalize("NFC", str(value)).strip(" \t\r\n\u00a0\u200b\u202f\u3000\ufeff")
    return text.removesuffix(" 00:00:00")


def find_similar_labels(column: pd.Series, kind: str = "categories") -> Iterator[Finding]:
    """Yield a finding if some of the column's values may be one label in two spellings."""
    row_counts, groups = column.value_counts(sort=False).sort_index(), defaultdict(list)
    for label, row_count in row_counts[row_counts > 0].items():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", normalize_label(label)))
        key = Decimal(text) if _DECIMAL.fullmatch(text) else text.casefold().rstrip(".")
        groups[key].append(f"{str(label)!r} ({counted(row_count, 'row')})")
    if similar := [listing(group) for group in groups.values() if len(group) > 1]:
        remainder = "; and more" if len(similar) > MAX_LISTED_GROUPS else ""
        yield Finding(
            "similar-categories",
            f"In {column.name!r}, these are fitted as different {kind}, though they differ only "
            "in case, spaces, a full stop or leading and trailing zeros: "
            f"{'; '.join(similar[:MAX_LISTED_GROUPS])}{remainder}. If they are the same, spell "
            "them alike.",
        )


def normalize_name(name: str) -> str:
    """Return a parameter's name without the differences that a user need not type exactly."""
    return "".join(name.split()).replace("^", "**").replace("`", "")
