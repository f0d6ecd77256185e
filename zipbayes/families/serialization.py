"""Families as JSON. Saved data only select among classes that exist; nothing is imported."""

import inspect
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, product
from typing import Any

import numpy as np

from zipbayes.errors import InputError
from zipbayes.families import FAMILIES, Family
from zipbayes.families.multivariate_gaussian import MultivariateGaussian

FamilyDefinition = Family | type[Family]
LOADING_ADVICE = (
    "Define or import the class that was fitted before zb.load, or pass the family as in "
    "zb.load(path, families=[MyFamily()])."
)

_BUILTIN_CLASSES = {MultivariateGaussian, *map(type, FAMILIES.values())}
_NON_FINITE = ("Infinity", "-Infinity", "NaN")  # as both Python and JavaScript parse them
_UNSERIALIZABLE = "unserializable_type"


def is_builtin(family: Family) -> bool:
    """False for a custom family, even if it subclasses a built-in one or reuses its name."""
    return type(family) in _BUILTIN_CLASSES


def get_settings(family: Family) -> dict[str, Any]:
    """Return the constructor's arguments, which excludes cached and derived attributes."""
    names = inspect.signature(type(family)).parameters
    return {name: getattr(family, name) for name in names if hasattr(family, name)}


def encode_setting(value: Any) -> Any:
    """Convert to strict JSON. An object that JSON cannot hold is recorded by its type's name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): encode_setting(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode_setting(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    is_json = isinstance(value, str | int | float | None)
    return value if is_json else {_UNSERIALIZABLE: type(value).__name__}


def decode_setting(value: Any) -> Any:
    """Invert `encode_setting`. A list becomes a tuple, since families are hashable."""
    if isinstance(value, Mapping):
        if _UNSERIALIZABLE in value:
            raise InputError(f"A setting of type {value[_UNSERIALIZABLE]!r} was not saved.")
        return {key: decode_setting(item) for key, item in value.items()}
    if isinstance(value, list):
        return tuple(map(decode_setting, value))
    return float(value) if value in _NON_FINITE else value


def encode_family(family: Family) -> dict[str, Any]:
    """Only a custom family has the key "class", so it never decodes as a built-in one."""
    settings = encode_setting(get_settings(family))
    if is_builtin(family):
        return {"family": family.name, **settings}
    return {"family": family.name, "class": type(family).__name__, "settings": settings}


def is_saved_as_custom(saved: Mapping[str, Any]) -> bool:
    return "class" in saved or saved["family"] not in FAMILIES


def format_saved_family(saved: Mapping[str, Any]) -> str:
    return repr(saved["family"]) + (f" (class {saved['class']!r})" if "class" in saved else "")


def generate_components(
    saved_components: Iterable[Mapping[str, Any]], provided: Sequence[FamilyDefinition] = ()
) -> Iterator[list[Family]]:
    """Yield a model's components for each combination of candidate families."""
    groups = []
    for saved, repeats in groupby(saved_components):
        count, candidates = len(list(repeats)), _find_candidate_families(saved, provided)
        if not candidates:
            raise InputError(
                f"The result was fitted with the custom family {format_saved_family(saved)}, which "
                "this program has not defined, or cannot construct from the saved settings. "
                f"{LOADING_ADVICE}"
            )
        groups.append([[family] * count for family in candidates])
    for combination in product(*groups):
        yield [family for group in combination for family in group]


def _find_candidate_families(
    saved: Mapping[str, Any], provided: Sequence[FamilyDefinition]
) -> list[Family]:
    """Return the families that may have been encoded as `saved`, the most probable first.

    Release 0.3.1 recorded no class, so any family of the saved name is then a candidate.
    """
    name, class_name = saved["family"], saved.get("class")
    if class_name is None:
        settings = {key: value for key, value in saved.items() if key != "family"}
        builtin = [type(FAMILIES[name])] if name in FAMILIES else []
        defined = [cls for cls in _iterate_subclasses(Family) if getattr(cls, "name", "") == name]
    else:
        settings, builtin = saved["settings"], []
        defined = [cls for cls in _iterate_subclasses(Family) if cls.__name__ == class_name]
    families = []
    # By identity: a family need not be hashable, or comparable.
    for definition in {id(item): item for item in (*builtin, *provided, *defined)}.values():
        with suppress(Exception):  # a user's constructor may reject the settings in any way
            if isinstance(definition, Family):
                family = definition
            else:
                family = definition(**decode_setting(settings) if class_name else settings)
            if family.name == name and not (class_name and is_builtin(family)):
                families.append(family)
    return families


def _iterate_subclasses(base: type[Any]) -> Iterator[type[Family]]:
    """Yield the latest definition first, since a notebook keeps the earlier ones alive."""
    for subclass in reversed(base.__subclasses__()):
        yield subclass
        yield from _iterate_subclasses(subclass)
