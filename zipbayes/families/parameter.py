"""What a family says about each of its parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np

from zipbayes.arrays import Array
from zipbayes.errors import InputError
from zipbayes.families.links import IDENTITY, LOG, LOGIT, Link

GREEK = {"lambda": "λ", "mu": "μ", "nu": "ν", "sigma": "σ", "tau": "τ", "Sigma": "Σ"}


class Domain(Enum):
    REAL = (-math.inf, math.inf)
    POSITIVE = (0.0, math.inf)
    UNIT = (0.0, 1.0)


_LINKS = {Domain.REAL: IDENTITY, Domain.POSITIVE: LOG, Domain.UNIT: LOGIT}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a family.

    Parameters
    ----------
    name, domain
        What users call it, and its range, which gives its link.
    meaning : str
        A phrase for reports, such as "the mean".
    edges : mapping
        The limits of the range at which an MLE may sit, each with what that says of the data.
    spread : bool
        Whether it can collapse a component onto a point, where the likelihood is unbounded.
    power : int
        For a spread, the power of an sd that it is: 1, 2 for a variance, −1 for a rate, or else 0.
    common : bool
        Whether all of a family's components always share it.
    columns : tuple of str
        Which entry it is, of a vector or a matrix.
    coefficient : str
        The name of its coefficients when it is regressed, if that is not its own.
    extends : str
        The one-column parameter that it becomes on several columns, if that has another name.
    letter : str
        The name of its Greek letter, if that is not its own.
    joint_limit : str
        If the family has a limit as this and its first parameter go to 0 in a fixed ratio, what
        an MLE there says of the data.
    """

    name: str
    domain: Domain
    meaning: str = ""
    edges: Mapping[float, str] = field(default_factory=dict, hash=False)
    spread: bool = False
    power: int = 0
    common: bool = False
    columns: tuple[str, ...] = ()
    coefficient: str = ""
    extends: str = ""
    letter: str = ""
    joint_limit: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.domain, Domain):
            raise InputError(
                f"The domain of {self.name} must be one of {', '.join(map(str, Domain))}, not "
                f"{self.domain!r}."
            )

    @property
    def link(self) -> Link:
        return _LINKS[self.domain]

    @property
    def symbol(self) -> str:
        return GREEK.get(self.letter or self.name, self.name)

    @property
    def latex(self) -> str:
        """For mathematics mode."""
        letter = self.letter or self.name
        if letter in GREEK:
            return "\\" + letter
        return letter if len(letter) == 1 else rf"\mathrm{{{letter}}}"

    @property
    def is_covariance(self) -> bool:
        """Whether it lies off the diagonal of a covariance matrix."""
        return self.spread and self.domain is Domain.REAL


@dataclass(frozen=True)
class Ties:
    """Which parameters an update must pool over the components, and which it must leave."""

    shared: tuple[bool, ...]
    held: Array  # (components, parameters)

    @classmethod
    def none(cls, components: int, parameters: int) -> "Ties":
        return cls((False,) * parameters, np.zeros((components, parameters), bool))

    def pool(self, place: int, total: Array, axis: int = -2) -> Array:
        return total.sum(axis, keepdims=True) if self.shared[place] else total

    def ratio(self, place: int, numerator: Array, denominator: Array) -> Array:
        return self.pool(place, numerator) / self.pool(place, denominator)

    def keep(self, place: int, new: Array, old: Array) -> Array:
        return np.where(self.held[:, place, None], old, new) if self._any_held else new

    @cached_property
    def _any_held(self) -> bool:
        return bool(self.held.any())
