"""The design matrix of one part of a formula: its columns, their names, and their derivatives."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.aliasing import Aliasing
from zipbayes.data.formula.arguments import get_max_column_count
from zipbayes.data.formula.coding import Block, iter_blocks
from zipbayes.data.formula.contrasts import Contrasts
from zipbayes.data.formula.covariates import Categories
from zipbayes.data.formula.evaluator import FACTOR_TRANSFORMS, FormulaEvaluator, get_missing_mask
from zipbayes.data.formula.factors import Factor, get_used_categories, to_factor
from zipbayes.data.formula.splines import Columns
from zipbayes.data.formula.terms import Term, Terms, format_term
from zipbayes.data.sample import Design
from zipbayes.display import counted, listing
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import Call, Name, Node, format_label, list_names


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable of a term, with the levels or the columns that it had on the fitted rows."""

    node: Node
    label: str
    subscripts: Sequence[str]  # of each level or column; "" where there is only one column
    spans_intercept: bool = False
    categories: Categories | None = None
    contrasts: Contrasts | None = None  # None for a logical, whose one contrast is itself

    @classmethod
    def from_value(cls, node: Node, evaluator: FormulaEvaluator) -> "Variable":
        value, label = evaluator.evaluate_variable(node), format_label(node)
        if isinstance(value, Columns):
            numbers = range(value.first_number, value.first_number + len(value.values))
            return cls(node, label, list(map(str, numbers)), value.spans_intercept)
        if not isinstance(value, Factor) and not value.logical_levels:
            return cls(node, label, [""])
        if not isinstance(value, Factor):
            categories = to_factor(value).categories
            return cls(node, label, categories.names, True, categories)
        categories, contrasts = get_used_categories(value), value.contrasts or Contrasts()
        if contrasts.kind == "treatment" and (contrasts.base is not None or value.has_stated_order):
            label = get_factor_column(node) or label  # a chosen baseline does not lengthen names
        # Numbers are held as floats, but a level coded 2 should not be named 2.0.
        is_coded = value.source != "column" and isinstance(categories.levels[0], float)
        subscripts = [str(level).removesuffix(".0" * is_coded) for level in categories.levels]
        return cls(node, label, subscripts, True, categories, contrasts)

    @cached_property
    def _reduced_coding(self) -> tuple[Array, Sequence[str]]:
        if self.categories and self.contrasts:
            return self.contrasts.create_matrix(self.categories, self.subscripts)
        return np.eye(len(self.subscripts))[1:], [""] if self.categories else self.subscripts[1:]

    def get_names(self, is_reduced: bool) -> list[str]:
        subscripts = self._reduced_coding[1] if is_reduced else self.subscripts
        return [self.label + (f"[{item}]" if item else "") for item in subscripts]

    def compute_columns(self, evaluator: FormulaEvaluator, is_reduced: bool) -> Array:
        """Return (columns, rows), or (columns, 1) if the variable is the same in every row."""
        value = evaluator.evaluate_variable(self.node)
        if self.categories is None:
            assert not isinstance(value, Factor)
            return np.atleast_2d(value.values)[int(is_reduced) :]
        coding = self._reduced_coding[0] if is_reduced else np.eye(len(self.subscripts))
        return np.c_[coding, np.full(len(coding), np.nan)].take(self.compute_codes(evaluator), 1)

    def compute_codes(self, evaluator: FormulaEvaluator) -> Array:
        assert self.categories is not None
        factor = to_factor(evaluator.evaluate_variable(self.node))
        codes = factor.recode_to(self.categories)
        domain = f"was fitted only with {listing(map(repr, self.categories.names), 20)}"
        evaluator.check_domain(self.node, self.node, factor, codes < 0, domain)
        return codes

    def compute_derivative(self, evaluator: FormulaEvaluator, is_reduced: bool) -> Array | None:
        derivative = evaluator.evaluate_variable(self.node).derivative
        if derivative is None:
            return None
        shape = len(self.subscripts), len(evaluator.index)
        return np.broadcast_to(derivative, shape)[int(is_reduced) :]


def get_factor_column(node: Node) -> str | None:
    """Return `site` for `relevel(factor(site), 'b')`."""
    if isinstance(node, Call) and node.function in FACTOR_TRANSFORMS:
        return get_factor_column(node.arguments[0])
    return node.name if isinstance(node, Name) else None


@dataclass(frozen=True, eq=False)
class ColumnBlock:
    """Adjacent columns: every product of one column of each variable, the first varying fastest."""

    term: Term
    variables: tuple[tuple[Variable, bool], ...]  # each with whether it is reduced to contrasts
    indices: slice

    @cached_property
    def column_names(self) -> set[str]:
        """The table's columns that it reads."""
        return {name for variable, _ in self.variables for name in list_names(variable.node)}

    def get_names(self) -> list[str]:
        names = [variable.get_names(is_reduced) for variable, is_reduced in self.variables]
        return [":".join(reversed(items)) or "Intercept" for items in product(*reversed(names))]

    def compute_columns(self, evaluator: FormulaEvaluator) -> Array:
        return _multiply_columns([v.compute_columns(evaluator, r) for v, r in self.variables])

    def compute_derivative(self, evaluator: FormulaEvaluator) -> Array | float:
        """By the product rule."""
        derivatives = [v.compute_derivative(evaluator, r) for v, r in self.variables]
        return sum(
            _multiply_columns(
                [
                    derivative
                    if other == index
                    else variable.compute_columns(evaluator, is_reduced)
                    for other, (variable, is_reduced) in enumerate(self.variables)
                ]
            )
            for index, derivative in enumerate(derivatives)
            if derivative is not None
        )


def _multiply_columns(matrices: Sequence[Array]) -> Array:
    def multiply_pair(fast: Array, slow: Array) -> Array:
        products = slow[:, None] * fast
        return products.reshape(len(slow) * len(fast), products.shape[-1])

    return reduce(multiply_pair, matrices) if matrices else np.ones((1, 1))


@dataclass(frozen=True, eq=False)
class DesignSpec:
    """How one part's design is built from any rows. Its matrices include the aliased columns."""

    terms: Terms
    variables: dict[Node, Variable]
    blocks: tuple[ColumnBlock, ...]
    all_names: tuple[str, ...]
    aliasing: Aliasing
    offset_sign: int = 1  # a zero part that copies the terms may negate or omit their offsets

    @classmethod
    def from_rows(
        cls,
        terms: Terms,
        evaluator: FormulaEvaluator,
        frequencies: Array,
        is_fixed: Callable[[str], bool],
    ) -> tuple["DesignSpec", Array]:
        """Return the specification that the fitted rows determine, and their matrix."""
        variables = _create_variables(terms, evaluator)
        factors = {node for node, variable in variables.items() if variable.spans_intercept}
        blocks = tuple(_iter_column_blocks(iter_blocks(terms.terms, factors), variables, evaluator))
        names = tuple(name for block in blocks for name in block.get_names())
        for name in (name for name, count in Counter(names).items() if count > 1):
            raise InputError(f"Two columns of the design are both named {name}. Leave one out.")
        matrix = _build_matrix(blocks, names, evaluator)
        # As in R, an interaction may have too many columns. Aliased main effects are a mistake.
        is_candidate = np.zeros(len(names), bool)
        for block in blocks:
            is_candidate[block.indices] = len(block.term) > 1
        is_free = ~np.array([is_fixed(name) for name in names], bool)
        aliasing = Aliasing.from_matrix(matrix, frequencies, is_free, is_candidate)
        return cls(terms, variables, blocks, names, aliasing), matrix

    @cached_property
    def estimated_indices(self) -> Array:
        return np.delete(np.arange(len(self.all_names)), self.aliasing.indices)

    @property
    def names(self) -> list[str]:
        """Of the columns that have a coefficient."""
        return [self.all_names[index] for index in self.estimated_indices]

    def with_names(self, names: Sequence[str]) -> "DesignSpec":
        renamed = dict(zip(self.estimated_indices.tolist(), names, strict=True))
        return replace(
            self, all_names=tuple(map(renamed.get, range(len(self.all_names)), self.all_names))
        )

    def build_matrix(self, evaluator: FormulaEvaluator) -> Array:
        return _build_matrix(self.blocks, self.all_names, evaluator)

    def build_estimable_matrix(self, evaluator: FormulaEvaluator) -> Array:
        """Refuses a row whose prediction would depend on which aliased column was dropped."""
        matrix = self.build_matrix(evaluator)
        for row, relation in np.argwhere(self.aliasing.find_violations(matrix).T)[:1]:
            raise InputError(
                f"Row {evaluator.index[row]} has a combination of values that no fitted row had, "
                f"so its prediction needs {self.all_names[self.aliasing.indices[relation]]}, which "
                "the data cannot estimate. Leave out the row, or the interaction."
            )
        return matrix

    def drop_aliased(self, matrix: Array) -> Array:
        return matrix[self.estimated_indices] if len(self.aliasing.indices) else matrix

    @property
    def offsets(self) -> tuple[Node, ...]:
        return self.terms.offsets if self.offset_sign else ()

    def build_offset(self, evaluator: FormulaEvaluator) -> Array:
        offset = np.zeros(len(evaluator.index))
        for node in self.offsets:
            offset += self.offset_sign * compute_finite_column(node, evaluator)
        return offset

    def get_blocks_reading(self, column: str) -> list[ColumnBlock]:
        return [block for block in self.blocks if column in block.column_names]

    def update_design(self, design: Design, evaluator: FormulaEvaluator, column: str) -> Design:
        """Return `design` for other values of one `column`. Only what reads it is built again."""
        offset = design.offset
        if any(column in list_names(node) for node in self.offsets):
            offset = self.build_offset(evaluator)
        if not (blocks := self.get_blocks_reading(column)):
            return Design(design.matrix, offset)
        if len(self.aliasing.indices):
            return self._mask_inestimable_rows(self.build_matrix(evaluator), offset)
        matrix = design.matrix.copy()
        for block in blocks:
            matrix[block.indices] = block.compute_columns(evaluator)
        return Design(matrix, offset)

    def build_derivative(self, evaluator: FormulaEvaluator, column: str) -> Design:
        """Return the design's derivative in `column`, which `evaluator` has as its variable."""
        offset = np.zeros(len(evaluator.index))
        matrix = np.zeros((len(self.all_names), len(offset)))
        for block in self.get_blocks_reading(column):
            matrix[block.indices] = block.compute_derivative(evaluator)
        for node in (node for node in self.offsets if column in list_names(node)):
            if (derivative := evaluator.evaluate_column(node).derivative) is not None:
                offset += self.offset_sign * derivative
        return self._mask_inestimable_rows(matrix, offset)

    def _mask_inestimable_rows(self, matrix: Array, offset: Array) -> Design:
        is_inestimable = self.aliasing.find_violations(matrix).any(0)
        return Design(self.drop_aliased(matrix), np.where(is_inestimable, np.nan, offset))


def compute_finite_column(node: Node, evaluator: FormulaEvaluator) -> Array:
    values = np.broadcast_to(evaluator.evaluate_column(node).values, len(evaluator.index))
    _check_finite(values[None], [format_label(node)], evaluator)
    return values


def _create_variables(terms: Terms, evaluator: FormulaEvaluator) -> dict[Node, Variable]:
    """The sizes are checked as the variables are evaluated, before any product is formed."""
    variables: dict[Node, Variable] = {}
    min_column_count = 0
    for term in terms.terms:
        variables |= {n: Variable.from_value(n, evaluator) for n in term if n not in variables}
        sizes = [(len(variables[n].subscripts), variables[n].spans_intercept) for n in term]
        span = math.prod(max(size, 1 + is_factor) for size, is_factor in sizes)
        min_column_count += math.prod(size - is_factor for size, is_factor in sizes)
        _check_size(max(span, min_column_count), term, evaluator)
    for node in terms.variables:  # R would drop a row for a variable that is only removed, too
        if node not in variables:
            is_missing = get_missing_mask(evaluator.evaluate_variable(node))
            _check_finite(np.where(is_missing, np.nan, 0)[None], [format_label(node)], evaluator)
    return variables


def _iter_column_blocks(
    blocks: Iterator[tuple[Term, Block]],
    variables: dict[Node, Variable],
    evaluator: FormulaEvaluator,
) -> Iterator[ColumnBlock]:
    stop = 0
    for term, block in blocks:
        members = tuple((variables[node], is_reduced) for node, is_reduced in block.items())
        start, stop = stop, stop + math.prod(len(v.subscripts) - r for v, r in members)
        _check_size(stop, term, evaluator)
        yield ColumnBlock(term, members, slice(start, stop))


def _check_size(column_count: int, term: Term, evaluator: FormulaEvaluator) -> None:
    if column_count > get_max_column_count(len(evaluator.index)):
        raise InputError(
            f"With the term {format_term(term)}, the formula has at least {column_count:,} "
            f"coefficients. The limits are {limits.PARAMETERS:,} parameters and "
            f"{limits.DESIGN_CELLS:,} rows × coefficients. Merge some levels, or leave it out."
        )


def _build_matrix(
    blocks: Collection[ColumnBlock], names: Sequence[str], evaluator: FormulaEvaluator
) -> Array:
    matrix = np.empty((len(names), len(evaluator.index)))
    with np.errstate(all="ignore"):
        for block in blocks:
            matrix[block.indices] = block.compute_columns(evaluator)
    _check_finite(matrix, names, evaluator)
    return matrix


def _check_finite(matrix: Array, names: Sequence[str], evaluator: FormulaEvaluator) -> None:
    if matrix.size and not max(matrix.max(), -matrix.min()) < limits.LARGEST_VALUE:
        is_invalid = ~(np.abs(matrix) < limits.LARGEST_VALUE)
        column, row = np.argwhere(is_invalid)[0]
        raise InputError(
            f"Row {evaluator.index[row]} gives {names[column]} = {matrix[column, row]:g} "
            f"({counted(is_invalid[column].sum(), 'such row')} in all). Correct or remove such "
            "rows, or change the term."
        )
