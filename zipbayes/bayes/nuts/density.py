"""The PyMC model's log-density, compiled once for each structure."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from zipbayes import progress
from zipbayes.arrays import Array
from zipbayes.bayes import graph, internals
from zipbayes.bayes.internals import pytensor_to_ourselves
from zipbayes.bayes.nuts.geometry import Function
from zipbayes.bayes.nuts.rewrites import in_pairs, without_digamma
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.families.serialization import is_builtin
from zipbayes.model.likelihood import BLOCK_CELLS, batches

CACHED_STRUCTURES = 32  # compiled models kept in memory; PyTensor keeps the rest on disk
# By structure, least recently used first. The data and the priors' numbers are inputs.
_COMPILED: OrderedDict[Hashable, "_Compiled"] = OrderedDict()


class LogDensity(Protocol):
    """What NUTS runs on: a `Density`, or a quicker approximation of one."""

    sample: Sample
    cost: float

    @property
    def constrain(self) -> Callable[[Array], tuple[Array, Array]]: ...

    def function(self) -> Function: ...


class Density:
    """The log-density of a sample's posterior, over the model's unconstrained variables."""

    def __init__(self, priors: Priors, sample: Sample) -> None:
        self.priors, self.sample, layout = priors, sample, priors.layout
        self.cost: float = len(sample)  # of a gradient, in rows
        rows, others = graph.row_inputs(layout, sample), graph.other_inputs(priors)
        description = repr(
            (
                [(block.family, block.slots.tolist()) for block in layout.blocks],
                [regression.indices.tolist() for regression in layout.regressions],
                [(term.name, term.indices.tolist(), term.structure()) for term in priors.terms],
                [*rows, *others],
            )
        )
        # A custom family's repr does not determine its density: its class, or a global that it
        # reads, may have been redefined. It is therefore cached for one fit, by the layout's
        # identity. PyTensor's on-disk cache is keyed by the graph, and cannot be stale.
        has_custom_family = not all(is_builtin(block.family) for block in layout.blocks)
        structure = description, layout if has_custom_family else None
        with pytensor_to_ourselves():
            if structure not in _COMPILED:
                _COMPILED[structure] = _compile(priors, sample, [*rows, *others])
            _COMPILED.move_to_end(structure)
            self._compiled = _COMPILED[structure]
            if len(_COMPILED) > CACHED_STRUCTURES:
                _COMPILED.popitem(last=False)
        self._shapes = [term.shape for term in priors.terms]
        size = max(512, BLOCK_CELLS // (layout.n_components * max(len(sample.matrix), 4)))
        # The first input is the prior's weight, which only the first block has.
        self._blocks = [
            _arrays(
                [at == 0, *(row[..., at : at + size] for row in rows.values()), *others.values()]
            )
            for at in range(0, len(sample), size)
        ]

    def function(self) -> Function:
        """For use on one thread. It lets go of Python's lock while it computes."""
        compiled = self._compiled.density
        # The variables are views of one vector, so setting it sets them all.
        vector = np.zeros(sum(map(math.prod, self._shapes)))
        first, *rest = ([*self._variables(vector), *block] for block in self._blocks)

        def value_and_gradient(point: Array) -> tuple[float, Array]:
            vector[:] = point
            total = np.concatenate(compiled(*first), None)
            for block in rest:
                total += np.concatenate(compiled(*block), None)
            return total[0], total[1:]

        return value_and_gradient

    def _variables(self, points: Array) -> list[Array]:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        parts = zip(np.split(points, ends[:-1], -1), self._shapes, strict=True)
        return [part.reshape((*points.shape[:-1], *shape)) for part, shape in parts]

    def constrain(self, points: Array) -> tuple[Array, Array]:
        """The log prior of the variables (points,), and theta (points, unknowns)."""
        order, tables = self._compiled.order, []
        for batch in batches(points, len(order) ** 2):
            with pytensor_to_ourselves():
                results = self._compiled.constrain(*self._variables(batch), *self._blocks[0])
            tables.append(np.hstack([result.reshape(len(batch), -1) for result in results]))
        table = np.vstack(tables)
        return table[:, 0], table[:, 1 + order]


def _arrays(values: Iterable[Any]) -> list[Array]:
    """Numba would compile again for another type or memory order."""
    return [np.array(value, float, order="C") for value in values]


class _Compiled(NamedTuple):
    density: Any  # of one point
    constrain: Any  # of many at once
    order: Array  # where each unknown stands among the constrained values


@progress.stage("Compiling the model")
def _compile(priors: Priors, sample: Sample, inputs: list[str]) -> _Compiled:
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.compile import Mode
    from pytensor.graph.replace import graph_replace, vectorize_graph

    model, tensors = graph.build(priors, sample)
    rows, values = zip(*tensors.pieces, strict=True)
    likelihood, *values = model.replace_rvs_by_values([model["likelihood"], *values])
    data = {model[name]: model[name].type(name) for name in inputs}
    outputs = graph_replace([likelihood, model.varlogp, *values], data, strict=False)
    likelihood, prior, *values = internals.stabilized(outputs)
    prior_weight = pt.dscalar("prior_weight")
    logp = prior_weight * prior + likelihood
    many = {one: pt.tensor(shape=(None, *one.type.shape)) for one in model.value_vars}
    zero = pt.zeros_like(model.value_vars[0]).sum()  # gives fixed rows the axis of points too
    constrained = vectorize_graph([prior, *(value + zero for value in values)], many)

    def function(variables: Any, results: list[Any], mode: Any) -> Any:
        with model:
            arguments = [*variables, prior_weight, *data.values()]
            return pm.compile(arguments, results, mode=mode, on_unused_input="ignore")

    with_gradient = without_digamma([logp, *pt.grad(logp, model.value_vars)])
    density = internals.numba_function(function(model.value_vars, with_gradient, "NUMBA"))
    # NumPy is fast enough on many points at once, and takes no time to compile.
    constrain = function(many.values(), in_pairs(constrained), Mode("py", None))
    return _Compiled(density, constrain, np.argsort(np.concatenate(rows, None)))
