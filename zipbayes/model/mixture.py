"""The description of a model, before it meets any data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from types import MappingProxyType
from typing import Any

from zipbayes import limits
from zipbayes.data.sample import LABELS
from zipbayes.display import counted
from zipbayes.errors import InputError, is_real_number, validate_choice, whole_number
from zipbayes.families import (
    Family,
    Measure,
    Parameter,
)
from zipbayes.families.serialization import (
    decode_setting,
    encode_family,
    encode_setting,
    generate_components,
)

SHORT_NAMES = {
    "zip": "zero+poisson",
    "zinb": "zero+negbin",
    "hurdle": "zero+truncated-poisson",
    "hurdle-negbin": "zero+truncated-negbin",
}
Values = Mapping[str, float]


@dataclass(frozen=True, init=False)
class Mixture:
    """A weighted sum of components.

    Parameters
    ----------
    components : iterable of Family
        Those of one family stand together.
    fixed : mapping, optional
        Parameters held at values, by name.
    shared : iterable of str
        Parameters that the components of a family have in common.
    formula : str, optional
        As "y ~ x | z": each family's first parameter is regressed on x, and the weights on z.
    labels : str, optional
        The column of known classes, where an empty cell is unknown. A single component is
        repeated to give each class its own.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.Mixture([zb.Zero(), zb.Gamma()], formula="spend ~ age").describe()
    'zero+gamma, spend ~ age'
    """

    components: tuple[Family, ...]
    fixed: Values
    shared: tuple[str, ...]
    formula: str | None
    labels: str | None

    def __init__(
        self,
        components: Iterable[Family],
        fixed: Values | None = None,
        shared: Iterable[str] = (),
        formula: str | None = None,
        labels: str | None = None,
    ) -> None:
        if isinstance(shared, str) or not isinstance(shared, Iterable):
            shared = (shared,)
        object.__setattr__(self, "components", _validate_components(components))
        object.__setattr__(self, "fixed", MappingProxyType(validate_fixed_values(fixed)))
        object.__setattr__(self, "shared", tuple(shared))
        object.__setattr__(self, "formula", formula)
        object.__setattr__(self, "labels", labels)
        self._check()

    def _check(self) -> None:
        if len(self.components) > self.k + 1:
            raise InputError("A mixture can have only one point mass at zero.")
        validate_component_count(self.k)
        if len(self.runs) > len({family.name for family in self.components}):
            raise InputError("List the components of one family together, with equal settings.")
        if {Measure.COUNT, Measure.CONTINUOUS} <= {f.measure for f in self.components}:
            raise InputError("Counts and continuous values cannot be mixed. Use one kind.")
        names = {p.name for family in self.components for p in family.parameters}
        for name in self.shared:
            validate_choice("parameter to share", name, sorted(names))
        if not isinstance(self.formula, str | None):
            raise InputError(f"formula must be a string such as 'y ~ x', not {self.formula!r}.")
        if not isinstance(self.labels, str | None):
            raise InputError("labels names a column. Put the classes in the data, and name it.")

    @property
    def extra_columns(self) -> dict[str, str]:
        """The columns that the model reads beside the response and the covariates, by role."""
        columns = {k: v for family in self.components for k, v in family.extra_columns.items()}
        return columns if self.labels is None else columns | {LABELS: self.labels}

    @property
    def runs(self) -> list[tuple[Family, int]]:
        """Each family, with its number of components."""
        return [(family, len(list(run))) for family, run in groupby(self.components)]

    @property
    def inflated(self) -> bool:
        return any(family.measure is Measure.ATOM for family in self.components)

    @property
    def k(self) -> int:
        """The number of components, leaving out a point mass."""
        return sum(family.measure is not Measure.ATOM for family in self.components)

    @property
    def name(self) -> str:
        """As `--model` takes it."""
        fitted = [family for family, _ in self.runs if family.measure is not Measure.ATOM]
        listed = [family for family, _ in self.runs] if len(fitted) == 1 else self.components
        name = "+".join(family.name for family in listed)
        return next((short for short, long in SHORT_NAMES.items() if long == name), name)

    def describe(self) -> str:
        """In a few words, as a report's heading gives it."""
        details = [self.name]
        if self.k > 1:
            beside = " beside the point mass" if self.inflated else ""
            details.append(counted(self.k, "component") + beside)
        details += [setting for family, _ in self.runs for setting in family.settings]
        details += [f"{name} = {value:.15g}" for name, value in self.fixed.items()]
        details += [f"shared {name}" for name in self.shared if name not in self.fixed]
        if self.labels is not None:
            details.append(f"classes in {self.labels!r}")
        return ", ".join(filter(None, [*details, self.formula]))

    def fix(self, values: Values) -> "Mixture":
        """A copy with more parameters held."""
        return replace(self, fixed={**self.fixed, **validate_fixed_values(values)})

    def repeated(self, k: int) -> "Mixture":
        """A copy with `k` components of its one family, beside any point mass."""
        validate_component_count(k)
        if len(self.runs) - self.inflated > 1:
            raise InputError(
                f"k repeats one family, but {self.name!r} lists its components. Leave k out."
            )
        counts = [(f, 1 if f.measure is Measure.ATOM else k) for f, _ in self.runs]
        return replace(self, components=tuple(f for f, count in counts for _ in range(count)))

    def to_dict(self) -> dict[str, Any]:
        described: dict[str, Any] = {
            "components": [encode_family(family) for family in self.components],
            "fixed": encode_setting(self.fixed),
            "shared": list(self.shared),
            "formula": self.formula,
        }
        return described if self.labels is None else described | {"labels": self.labels}

    @classmethod
    def from_dict(
        cls, saved: Mapping[str, Any], components: Iterable[Family] | None = None
    ) -> "Mixture":
        """Invert `to_dict`. By default, a custom family is its class's latest definition."""
        if components is None:
            components = next(generate_components(saved["components"]))
        fixed = decode_setting(saved["fixed"])
        return cls(components, fixed, saved["shared"], saved["formula"], saved.get("labels"))

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.components, dict(self.fixed), self.shared, self.formula, self.labels
        return type(self), fields


def validate_fixed_values(fixed: Values | None) -> dict[str, float]:
    """Return `fixed` with Python floats. Names and ranges are checked against the data's layout."""
    try:
        values = {} if fixed is None else dict(fixed)
    except (TypeError, ValueError):
        raise InputError(
            f"fixed must map parameter names to numbers, as in {{'w': 0.3}}, not {fixed!r}."
        ) from None
    for name, value in values.items():
        if not isinstance(name, str) or not is_real_number(value):
            raise InputError(f"fixed must map parameter names to numbers, not {name!r}: {value!r}.")
    return {name: float(value) for name, value in values.items()}


def _validate_components(components: Iterable[Family]) -> tuple[Family, ...]:
    families = tuple(components) if isinstance(components, Iterable) else None
    if families is None or not all(isinstance(family, Family) for family in families):
        raise InputError("Components must be families, as in Mixture([Zero(), Poisson()]).")
    for family in families:
        if not (
            isinstance(getattr(family, "name", None), str)
            and isinstance(getattr(family, "measure", None), Measure)
            and isinstance(family.parameters, Sequence)
            and all(isinstance(parameter, Parameter) for parameter in family.parameters)
        ):
            raise InputError(
                f"The family {type(family).__name__} must define `name` as a string, `measure` as "
                "a Measure, and `parameters` as a tuple of Parameter."
            )
    return families


def validate_component_count(k: int) -> int:
    return whole_number("The number of components", k, 1, limits.COMPONENTS)
