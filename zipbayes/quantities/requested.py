"""The quantities that a user asks for, as expressions or as Python callables."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout
from zipbayes.model.problem import Problem
from zipbayes.quantities.base import Quantities
from zipbayes.quantities.distribution import Distribution, averaged_rows
from zipbayes.quantities.expressions import Expression, expression

Definition = str | Callable[[Mapping[str, float]], float]
Definitions = Mapping[str, Definition]
IN_PYTHON = "a Python function"  # stands for the definition of a callable, which is not saved


@dataclass(frozen=True, eq=False)
class Requested(Quantities):
    layout: Layout
    rows: Sample
    texts: dict[str, str]
    expressions: list[Expression]

    @property
    def definitions(self) -> dict[str, str]:
        return self.texts

    @quietly
    def __call__(self, thetas: Array) -> Array:
        fit = Distribution(self.layout, self.rows, thetas)
        return np.reshape([each(fit) for each in self.expressions], (-1, len(thetas))).T

    def on(self, chosen: Array, frequencies: Array) -> "Requested":
        return replace(self, rows=self.rows.take(chosen, frequencies))


def requested(problem: Problem, definitions: Definitions | None) -> Requested:
    """Refuses a bad name or expression. It needs no fit, so call it before fitting."""
    definitions = {} if definitions is None else definitions
    if not isinstance(definitions, Mapping):
        raise InputError("Give quantities by name, as in quantities={'odds': 'w / (1 - w)'}.")
    if len(definitions) > limits.QUANTITIES:
        raise InputError(f"{len(definitions):,} quantities pass the limit of {limits.QUANTITIES}.")
    texts = {n: d if isinstance(d, str) else IN_PYTHON for n, d in definitions.items()}
    expressions = [_resolved(problem, name, each) for name, each in definitions.items()]
    return Requested(problem.layout, averaged_rows(problem), texts, expressions)


def _resolved(problem: Problem, name: str, definition: Definition) -> Expression:
    if not isinstance(name, str) or not 0 < len(name) <= limits.EXPRESSION:
        raise InputError(f"A quantity's name must be a short text, not {str(name)[:30]!r}.")
    if name in problem.layout.names and name != definition:
        raise InputError(f"The quantity {name!r} has a parameter's name. Give it another.")
    if callable(definition):
        return lambda fit: _each_point(name, definition, _Lookup(problem, fit))
    if not isinstance(definition, str):
        raise InputError(f"The quantity {name!r} must be an expression or a function.")
    try:
        return expression(definition, problem)
    except InputError as error:
        raise InputError(f"The quantity {name!r} cannot be used. {error}") from None


@dataclass
class _Lookup:
    """Each expression that a callable looks up is worked out once, for all the points."""

    problem: Problem
    fit: Distribution
    known: dict[str, Array] = field(default_factory=dict)

    def values(self, text: str) -> Array:
        if text not in self.known:
            self.known[text] = expression(text, self.problem)(self.fit)
        return self.known[text]


@dataclass
class _Point(Mapping[str, float]):
    """What a callable is given: the parameters by name, and any other expression by its text."""

    lookup: _Lookup
    place: int

    def __getitem__(self, text: str) -> float:
        return self.lookup.values(text)[self.place]

    def __iter__(self) -> Iterator[str]:
        layout = self.lookup.problem.layout
        return (layout.names[index] for index in layout.reported)

    def __len__(self) -> int:
        return len(self.lookup.problem.layout.reported)


def _each_point(name: str, function: Callable[[_Point], float], lookup: _Lookup) -> Array:
    """One call for each point, so that a function need not be written for arrays."""
    values = [function(_Point(lookup, place)) for place in range(len(lookup.fit.thetas))]
    if not all(np.ndim(v) == 0 and isinstance(np.asarray(v).item(), Real) for v in values):
        raise InputError(f"The function of the quantity {name!r} must return one number.")
    return np.array(values, float)
