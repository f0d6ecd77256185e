"""The values of a covariate that its effect compares, and the designs that they lead to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.data.formula import Encoding
from zipbayes.data.formula.covariates import Categories, Dates
from zipbayes.data.formula.design import get_factor_column
from zipbayes.data.formula.evaluator import FormulaEvaluator
from zipbayes.data.formula.factors import Factor
from zipbayes.data.sample import Design, Sample
from zipbayes.data.spelling import normalize_label
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import list_names
from zipbayes.model.layout import Layout

TANGENT_STEP = 1e-3  # in sds of the terms


@dataclass(frozen=True, eq=False)
class Column:
    """A covariate. Each `evaluator` holds the covariates of the same rows as `rows`."""

    encoding: Encoding
    name: str

    def get_values(self, evaluator: FormulaEvaluator) -> Array:
        """Return its numbers, or its levels' indices."""
        value = evaluator.get_value(self.name)
        return value.codes if isinstance(value, Factor) else value.values

    @quietly
    def set_values(self, values: Array, evaluator: FormulaEvaluator, rows: Sample) -> Sample:
        """Return `rows` with one value, or one for each row, in this column. A level is its index.

        A row whose predictor the fit does not determine there gets a NaN offset.
        """
        current = evaluator.get_value(self.name)
        is_factor = isinstance(current, Factor)
        changed = replace(current, codes=values) if is_factor else replace(current, values=values)
        evaluator = evaluator.with_column(self.name, changed)
        designs = {
            part: spec.update_design(rows.designs[part], evaluator, self.name)
            for part, spec in self.encoding.specs.items()
        }
        return replace(rows, designs=designs)

    def as_variable(self, evaluator: FormulaEvaluator) -> FormulaEvaluator:
        """Return an evaluator whose values carry their derivatives in this column."""
        variable = replace(evaluator.get_value(self.name), derivative=np.asarray(1.0))
        return evaluator.with_column(self.name, variable)

    @quietly
    def differentiate_designs(self, evaluator: FormulaEvaluator) -> dict[str, Design]:
        evaluator, specs = self.as_variable(evaluator), self.encoding.specs
        return {part: spec.build_derivative(evaluator, self.name) for part, spec in specs.items()}

    def is_differentiable(self, evaluator: FormulaEvaluator) -> bool:
        """False if a term is a step function of it, or has an infinite slope at some row."""
        evaluator, specs = self.as_variable(evaluator), self.encoding.specs.values()
        nodes = {node for spec in specs for node in (*spec.variables, *spec.offsets)}
        values = (evaluator.evaluate_variable(n) for n in nodes if self.name in list_names(n))
        return all(v.derivative is None or np.isfinite(v.derivative).all() for v in values)


@dataclass(frozen=True, eq=False)
class Levels:
    """Every row is put at the baseline, and then at each other level."""

    column: Column
    definitions: dict[str, str]
    levels: Array  # the baseline first

    def iter_compared_rows(self, evaluator: FormulaEvaluator, rows: Sample) -> Iterator[Sample]:
        return (self.column.set_values(level, evaluator, rows) for level in self.levels[:, None])


@dataclass(frozen=True, eq=False)
class Slope:
    """The derivative at every row, from the exact derivatives of the terms."""

    column: Column
    definitions: dict[str, str]
    term_scales: Mapping[str | None, Array]  # by part: the sd of each term

    def iter_compared_rows(self, evaluator: FormulaEvaluator, rows: Sample) -> Iterator[Sample]:
        """Yield the rows a step down and up their designs' tangents, weighted by its inverse.

        The terms are then linear in the step, so the difference is only of the inverse link.
        """
        derivatives = self.column.differentiate_designs(evaluator)
        rates = sum(
            np.abs(design.offset) + (1 / self.term_scales[part]) @ np.abs(design.matrix)
            for part, design in derivatives.items()
        )
        step = TANGENT_STEP / np.where(rates, rates, 1)
        for move in (-step, step):
            designs = {
                part: Design(
                    design.matrix + move * derivatives[part].matrix,
                    design.offset + move * derivatives[part].offset,
                )
                for part, design in rows.designs.items()
            }
            yield replace(rows, designs=designs, frequencies=rows.frequencies / (2 * step))


@dataclass(frozen=True, eq=False)
class Increment:
    """Every row gets one unit more. It serves where a term jumps or has no finite slope."""

    column: Column
    definitions: dict[str, str]
    maximum: float = np.inf

    def iter_compared_rows(self, evaluator: FormulaEvaluator, rows: Sample) -> Iterator[Sample]:
        incremented = np.minimum(self.column.get_values(evaluator) + 1, self.maximum)
        yield from (rows, self.column.set_values(incremented, evaluator, rows))


Contrast = Levels | Slope | Increment


def iter_contrasts(
    layout: Layout, encoding: Encoding, evaluator: FormulaEvaluator, rows: Sample
) -> Iterator[Contrast]:
    """Yield one for each covariate that varies and is in a term, not only in an offset."""
    for name in encoding.formula.covariates:
        column, covariate = Column(encoding, name), encoding.columns[name]
        x = column.get_values(evaluator)
        if not any(s.get_blocks_reading(name) for s in encoding.specs.values()) or not np.ptp(x):
            continue
        unit = "day" if isinstance(covariate, Dates) else "unit"
        if isinstance(covariate, Categories):
            yield _create_levels(
                column, [covariate.names[code] for code in np.unique(x)], evaluator
            )
        elif ((x == 0) | (x == 1)).all():
            yield Levels(column, {name: "1 against 0"}, np.array([0.0, 1.0]))
        elif name in encoding.formula.categories:
            yield _create_levels(column, list(map(normalize_label, np.unique(x))), evaluator)
        elif column.is_differentiable(evaluator):
            scales = {regression.part: regression.scale for regression in layout.regressions}
            yield Slope(column, {name: f"slope per {unit}"}, scales)
        else:
            yield _create_increment(column, unit, evaluator, rows)


def _create_increment(
    column: Column, unit: str, evaluator: FormulaEvaluator, rows: Sample
) -> Increment:
    x, name = column.get_values(evaluator), column.name
    try:
        column.set_values(x + 1, evaluator, rows)
    except InputError:  # a term ends at the data's range, as cut(x, 3) does
        return Increment(column, {name: f"one {unit} more, up to the largest value"}, x.max())
    return Increment(column, {name: f"one {unit} more"})


def _create_levels(column: Column, names: list[str], evaluator: FormulaEvaluator) -> Levels:
    """The baseline is that of the first factor that is this column, or else the first level."""
    levels, first_rows = np.unique(column.get_values(evaluator), return_index=True)
    order = list(range(len(levels)))
    variables = (v for spec in column.encoding.specs.values() for v in spec.variables.values())
    for variable in variables:
        if (
            variable.categories
            and variable.contrasts
            and get_factor_column(variable.node) == column.name
        ):
            baseline = variable.contrasts.get_baseline_index(variable.categories)
            is_baseline = variable.compute_codes(evaluator)[first_rows] == baseline
            order.insert(0, order.pop(int(is_baseline.argmax())))
            break
    names = [names[index] for index in order]
    definitions = {f"{column.name}[{level}]": f"against {names[0]}" for level in names[1:]}
    return Levels(column, definitions, levels[order])
