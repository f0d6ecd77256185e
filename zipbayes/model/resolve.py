"""From a model's description and the data's columns to the list of unknowns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.aliasing import compute_triangular_factor
from zipbayes.data.dataset import Dataset
from zipbayes.data.sample import LABELS, mean_and_sd
from zipbayes.errors import InputError
from zipbayes.families import Domain, Family, Measure, Parameter
from zipbayes.model.layout import Block, Layout
from zipbayes.model.mixture import Mixture
from zipbayes.model.regression import Regression
from zipbayes.model.unknown import Unknown
from zipbayes.model.weights import ConstantWeights, SoftmaxWeights, Weights

COMPONENT_PART, WEIGHT_PART = "count", "zero"  # a sample's designs, from before and after '|'
WEIGHT = Parameter(
    "w",
    Domain.UNIT,
    "the weight",
    edges={0.0: "the data give that component nothing, so try fewer components"},
)
ZERO_WEIGHT = replace(
    WEIGHT,
    meaning="the weight of the point mass at zero",
    edges={0.0: "the data hold no more zeros than the model gives without a point mass"},
)


def resolve(model: Mixture, columns: tuple[str, ...], data: Dataset | None = None) -> Layout:
    """`data` is needed only for a formula or for known classes."""
    runs = [(family.for_columns(columns), count) for family, count in model.runs]
    _check_fixed_names(model, [family for family, _ in runs])
    classes = _components_of_classes(model, data)
    builder = _Builder(model, runs, data, _labels(model, data, classes))
    # Saved results rely on this order: coefficients, weights, and then the constants.
    regressions = [builder.regressions(family, members) for family, members in builder.members]
    weights = builder.weights()
    blocks = [
        Block(family, slice(members[0], members[-1] + 1), builder.slots(family, members, own), own)
        for (family, members), own in zip(builder.members, regressions, strict=True)
    ]
    unknowns = tuple(builder.unknowns)
    if not unknowns:
        raise InputError("The formula leaves the model no parameter. Give it an intercept.")
    if len(unknowns) > limits.PARAMETERS:
        raise InputError(
            f"The model has {len(unknowns):,} parameters; the limit is {limits.PARAMETERS:,}. "
            "Use fewer components, columns or terms."
        )
    nothing_fixed = np.full(len(unknowns), np.nan)
    free = Layout(unknowns, tuple(blocks), weights, builder.labels, classes, nothing_fixed)
    layout = replace(free, fixed=free.vector(model.fixed))
    _check_covariances(layout)
    return layout


@dataclass
class _Builder:
    """Each method adds unknowns, and returns where they stand."""

    model: Mixture
    runs: list[tuple[Family, int]]
    data: Dataset | None
    labels: tuple[str, ...]
    unknowns: list[Unknown] = field(default_factory=list)
    moments: dict[str, tuple[Array, Array, Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.members: list[tuple[Family, tuple[int, ...]]] = []
        self.uses: Counter[str] = Counter()  # a name that is used twice needs labels
        for family, count in self.runs:
            first = sum(len(members) for _, members in self.members)
            members = tuple(range(first, first + count))
            self.members.append((family, members))
            names = {
                self._name(family, p): len(self._readers(p, members)) for p in family.parameters
            }
            self.uses.update(names)

    def regressions(
        self, family: Family, members: tuple[int, ...]
    ) -> dict[int, tuple[Regression, ...]]:
        """A formula regresses each family's first parameter."""
        if self.model.formula is None or not family.parameters:
            return {}
        parameter, each = family.parameters[0], []
        name = self._name(family, parameter)
        for readers in self._readers(parameter, members):
            label = self._label(name, readers)
            regression = self._regression(name, label, readers, COMPONENT_PART, parameter)
            each += [regression] * len(readers)
        return {0: tuple(each)}

    def weights(self) -> Weights:
        atoms = [family.measure is Measure.ATOM for family in self.model.components]
        components = range(len(atoms))
        if len(atoms) > 1 and self.data and WEIGHT_PART in self.data.rows.designs:
            baseline = atoms.index(False)
            odds = {j: self._log_odds(j, baseline, atoms) for j in components if j != baseline}
            return SoftmaxWeights(baseline, odds)
        if len(atoms) == len(self.runs) <= 2:  # two unlike components need only `w`
            labels, reported = ["", ""], [len(atoms) == 2, False]
        else:
            labels, reported = list(self.labels), [True for _ in components]
        entries = [
            Unknown(ZERO_WEIGHT if atoms[j] else WEIGHT, (j,), labels[j], reported[j])
            for j in components
        ]
        return ConstantWeights(self._add(entries))

    def slots(
        self, family: Family, members: tuple[int, ...], regressed: dict[int, tuple[Regression, ...]]
    ) -> Array:
        slots = np.zeros((len(members), len(family.parameters)), int)
        by_name: dict[str, list[int]] = {}
        for place, parameter in enumerate(family.parameters):
            if place not in regressed:
                by_name.setdefault(parameter.name, []).append(place)
        for name, places in by_name.items():
            for readers in self._readers(family.parameters[places[0]], members):
                label = self._label(name, readers)
                entries = [Unknown(family.parameters[place], readers, label) for place in places]
                slots[np.subtract(readers, members[0])[:, None], places] = self._add(entries)
        return slots

    def _log_odds(self, component: int, baseline: int, atoms: list[bool]) -> Regression:
        """Beside a point mass, its weight alone follows the terms."""
        if atoms[component]:
            return self._regression("zero", "", (component,), WEIGHT_PART, ZERO_WEIGHT)
        if any(atoms) and "Intercept" not in self._terms(WEIGHT_PART):
            raise InputError("With several components, the zero part needs its intercept.")
        meaning = f"the weight, against that of component {self.labels[baseline]}"
        part, readers = None if any(atoms) else WEIGHT_PART, (baseline, component)
        return self._regression(
            "w", self.labels[component], readers, part, replace(WEIGHT, meaning=meaning)
        )

    def _regression(
        self,
        name: str,
        label: str,
        readers: tuple[int, ...],
        part: str | None,
        replaced: Parameter,
    ) -> Regression:
        terms = self._terms(part)
        meaning = f"a coefficient of {replaced.meaning} ({replaced.link.name} link)"
        parameters = [Parameter(name, Domain.REAL, meaning, columns=(term,)) for term in terms]
        indices = self._add([Unknown(parameter, readers, label) for parameter in parameters])
        intercept = terms.index("Intercept") if "Intercept" in terms else None
        return Regression(name, label, part, replaced, indices, intercept, *self._get_moments(part))

    def _get_moments(self, part: str | None) -> tuple[Array, Array, Array]:
        """The terms' means, scales and triangular factor. A part's regressions share them."""
        assert self.data is not None
        if part is None:
            return np.ones(1), np.ones(1), np.ones((1, 1))
        sample = self.data.sample
        matrix = sample.designs[part].matrix
        if part not in self.moments:
            center, sd = mean_and_sd(matrix, sample.frequencies)
            factor = compute_triangular_factor(matrix, sample.frequencies / sample.total)
            self.moments[part] = center, np.where(sd, sd, 1), factor
        return self.moments[part]

    def _terms(self, part: str | None) -> list[str]:
        assert self.data is not None and self.data.encoding is not None
        return self.data.encoding.get_term_names(part) if part else ["Intercept"]

    def _add(self, entries: Sequence[Unknown]) -> Array:
        self.unknowns += entries
        return np.arange(len(self.unknowns) - len(entries), len(self.unknowns))

    def _name(self, family: Family, parameter: Parameter) -> str:
        regressed = self.model.formula is not None and parameter == family.parameters[0]
        return parameter.coefficient if regressed and parameter.coefficient else parameter.name

    def _label(self, name: str, readers: tuple[int, ...]) -> str:
        return self.labels[readers[0]] if self.uses[name] > 1 else ""

    def _readers(self, parameter: Parameter, members: tuple[int, ...]) -> list[tuple[int, ...]]:
        """The groups of components that each have one value of a parameter."""
        shared = parameter.common or (parameter.extends or parameter.name) in self.model.shared
        return [members] if shared else [(component,) for component in members]


def class_of_zeros(model: Mixture, data: Dataset) -> int | None:
    """The known class that is the model's point mass: the one whose values are all zero."""
    rows = data.rows
    if not model.inflated or LABELS not in rows.extras:
        return None
    others = set(rows.extras[LABELS][rows.matrix.any(0)].tolist())
    only_zeros = set(range(len(data.extras.classes))) - others
    return only_zeros.pop() if len(only_zeros) == 1 else None


def _components_of_classes(model: Mixture, data: Dataset | None) -> tuple[int, ...]:
    """Classes take the components in order."""
    if model.labels is None or data is None:
        return ()
    atoms = [family.measure is Measure.ATOM for family in model.components]
    components = [j for j, atom in enumerate(atoms) if not atom]
    if (zeros := class_of_zeros(model, data)) is not None:
        components.insert(zeros, atoms.index(True))
    if len(components) < len(data.extras.classes):
        raise InputError(
            f"The column {model.labels!r} names {len(data.extras.classes)} classes, but the model "
            f"has {len(components)} components. Leave k out, or raise it."
        )
    return tuple(components[: len(data.extras.classes)])


def _labels(model: Mixture, data: Dataset | None, classes: tuple[int, ...]) -> tuple[str, ...]:
    named = dict(zip(classes, data.extras.classes if data else (), strict=False))
    numbers = [str(j + 1) for j in range(len(model.components))]
    # A class may itself be called "3".
    spare = [f"other{number}" if number in named.values() else number for number in numbers]
    return tuple(named.get(j, number) for j, number in enumerate(spare))


def _check_fixed_names(model: Mixture, families: list[Family]) -> None:
    for parameter in (p for family in families for p in family.parameters):
        if parameter.extends in model.fixed:
            raise InputError(
                f"Several columns have no one sd. Fix entries of {parameter.name}, or use the "
                "tied form."
            )


def _check_covariances(layout: Layout) -> None:
    for _, block, place in layout.members():
        parameters = block.family.parameters
        held = layout.held[block.slots[place]][[p.spread for p in parameters]]
        if any(p.is_covariance for p in parameters) and held.any() and not held.all():
            raise InputError(
                "A full covariance matrix can be fixed only as a whole. Fix every entry, or use "
                "the diag form, whose variances can be fixed one by one."
            )
