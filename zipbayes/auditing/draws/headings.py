"""What a column's heading says: `mu.1`, `mu[0]`, `sigma2_1`, `log_lambda`, `1-w`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from zipbayes.arrays import Array
from zipbayes.files.names import words

# The functions of a parameter that a column may hold: how each is written, and its inverse.
FORMS: dict[str, Callable[[Array], Array]] = {
    "{}": lambda values: values,
    "{}^2": np.sqrt,
    "1/{}^2": lambda values: values**-0.5,
    "1/{}": np.reciprocal,
    "1-{}": lambda values: 1 - values,
    "log({})": np.exp,
    "log({}^2)": lambda values: np.exp(values / 2),
    "logit({})": expit,
}
ITSELF, SQUARE, PRECISION, RECIPROCAL, COMPLEMENT, *_ = FORMS

_SQUARED = re.compile(r"\^2|\*\*2|²|(?<=\w)[._ ]?sq(?:uared?|r)?(?![a-z])", re.I)
_SPREAD_TWO = re.compile(r"(?<![a-z])(sigma|sig|sd|s|tau|σ|τ)2", re.I)
_OUTER = {
    re.compile(r"^1\s*/"): RECIPROCAL,
    re.compile(r"^1\s*[-−]"): COMPLEMENT,
    re.compile(r"^logit", re.I): "logit({})",
    re.compile(r"^log", re.I): "log({})",
}
# What programs add to the name of the array that they keep a parameter's draws in.
_STORAGE = re.compile(r"(sample|samp|draw|chain|trace)s?|out|post(erior)?|mcmc|saved?|store|keep")


@dataclass(frozen=True)
class Heading:
    stem: str
    form: str  # one of FORMS
    numbers: tuple[int, ...]  # of its component or entry, from 0 or from 1


def parse(text: str, others: Sequence[str] = ()) -> Heading:
    """`sigma2` is a variance, unless a `sigma1` is among the `others`."""
    rest, squared = _SQUARED.subn(" ", text.strip())
    if not squared and (two := _SPREAD_TWO.search(rest)):
        first = re.compile(rf"(?<![a-z]){two[1]}1", re.I)
        if not any(map(first.search, others)):
            rest, squared = _SPREAD_TWO.subn(r"\1 ", rest, 1)
    form = SQUARE if squared else ITSELF
    for pattern, outer in _OUTER.items():
        if pattern.search(rest) and outer.format(form) in FORMS:
            rest, form = pattern.sub("", rest), outer.format(form)
            break
    name, bracket, inner = rest.partition("[")
    said = [word for word in words(name) if not _STORAGE.fullmatch(word)]
    indexed = words(inner.partition("]")[0]) if bracket else said
    numbers = tuple(int(word) for word in indexed if word.isdecimal())
    return Heading("".join(word for word in said if not word.isdecimal()), form, numbers)
