"""A number as a student typed it, with the precision that it claims. Nothing is evaluated."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import pandas as pd

from zipbayes import limits
from zipbayes.files.spelling import is_ambiguous, number

LONGEST = 200  # characters; no number is longer
EXACT = 12  # the decimals that a fraction is taken to have

# Words that are no unit, since they change the number before them or offer another.
_ARITHMETIC = "or|to|not|plus|minus|times|over|squared|percent|cent|hundred|thousand|million|k|e|pi"
_WRAPPERS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"[\"'`$“”‘’]+(.*?)[\"'`$“”‘’]*",
        r"(?:## *)?\[1\](.*)",  # R's printing
        r"(?:np\.float\d+|array)\(\[?(.*?)\]?\)",  # NumPy's
        r"(?:[^\W\d]|\\)[\w\[\]{}\\^.,\u0302 ]*[=:≈~](.*)",  # its own name
        r"(?:[≈~]|about|approximately|approx\.?)(.*)",
        r"(.*[\d%])[.,;]",
        rf"(.*\d) +(?!.*\b(?:{_ARITHMETIC})\b)\(?[^\W\d_]+(?:[ /][^\W\d_]+)*\)?\.?",  # a unit
    )
]


@dataclass(frozen=True)
class Typed:
    value: float
    places: int

    @property
    def half_unit(self) -> float:
        return 0.5 * 10.0**-self.places

    def rounded(self, places: int) -> float:
        """As people round, on the digits typed and not on their binary value."""
        unit = Decimal(1).scaleb(-places)
        return float(Decimal(repr(self.value)).quantize(unit, ROUND_HALF_UP, Context(prec=100)))


def as_text(answer: Any) -> str:
    missing = pd.api.types.is_scalar(answer) and pd.isna(answer)
    return "" if missing else str(answer).strip()


def read_number(text: str, *, thousands: bool = False) -> Typed | None:
    """None if it is no single number. 1,272 is 1.272 unless `thousands` are expected."""
    if len(text) > LONGEST or re.search("[⁰¹²³⁴-⁹]", text):  # 10² must not become 102
        return None
    text = unicodedata.normalize("NFKC", text).replace("·", ".").strip()
    for wrapper in _WRAPPERS:
        if match := wrapper.fullmatch(text):
            text = match[1].strip()
    if fraction := re.fullmatch(r"(-?\d{1,15}) ?/ ?([1-9]\d{0,14})", text):
        return Typed(int(fraction[1]) / int(fraction[2]), EXACT)
    digits = text.removesuffix("%").strip()
    comma = number(digits, ".") is None or ("." not in digits and is_ambiguous(digits))
    mark = "," if comma and not (thousands and is_ambiguous(digits)) else "."
    value = number(digits, mark)
    if value is None or abs(value) > limits.LARGEST_VALUE:
        return None
    mantissa, _, exponent = digits.lower().partition("e")
    places = len(mantissa.partition(mark)[2]) - int(
        exponent.replace("−", "-").replace("–", "-") or 0
    )
    if text.endswith("%"):
        value, places = float(Decimal(repr(value)) / 100), places + 2
    return Typed(value, min(max(places, 0), EXACT))
