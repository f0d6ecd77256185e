"""The one error that users are meant to see."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import TypeGuard


class InputError(ValueError):
    """Bad data, options or files. The message gives the cause and the remedy.

    Examples
    --------
    >>> import zipbayes as zb
    >>> try:
    ...     zb.fit_em(zb.ZIP(), [0, 0, 0])
    ... except zb.InputError as error:
    ...     print(error)
    Every value is zero, so the data cannot identify the model.
    """


def unknown(kind: str, name: object, known: Iterable[str], max_count: int = 20) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = list(known)
    by_lower = {candidate.lower(): candidate for candidate in names}
    nearest = get_close_matches(str(name).lower(), by_lower, n=1)
    suggestion = f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:max_count]) + (", …" if len(names) > max_count else "")
    return InputError(f"There is no {kind} {name!r}.{suggestion} Choose from: {listed}.")


def validate_choice(kind: str, value: object, choices: Sequence[str]) -> None:
    """Raise unless `value` is exactly one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(kind, value, choices)


def is_real_number(value: object) -> TypeGuard[float]:
    """True for a real scalar of Python or NumPy. A bool is an option, not a number."""
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(what: str, value: object, least: int, most: int) -> int:
    if not (is_real_number(value) and isinstance(value, Integral) and least <= value <= most):
        raise InputError(
            f"{what} must be a whole number from {least} to the limit of {most:,}, not {value!r}."
        )
    return int(value)


def checked_level(level: float) -> float:
    if not is_real_number(level) or not 0 < level < 1:
        shown = f"{level:g}" if is_real_number(level) else repr(level)
        raise InputError(f"The level must be between 0 and 1, such as 0.95, not {shown}.")
    return float(level)
