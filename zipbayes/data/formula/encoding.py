"""A formula with what the fitted rows determined, which turns any rows into designs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipbayes.arrays import Array
from zipbayes.data.formula.covariates import (
    Booleans,
    Categories,
    Covariate,
    Dates,
    Numbers,
    covariate_of,
)
from zipbayes.data.formula.design import DesignSpec, compute_finite_column
from zipbayes.data.formula.evaluator import FormulaEvaluator, Value, get_missing_mask
from zipbayes.data.formula.factors import Factor
from zipbayes.data.formula.syntax import Formula
from zipbayes.data.frames import holds_numbers, truth_value
from zipbayes.data.sample import Design
from zipbayes.data.spelling import normalize_name
from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.expressions.arithmetic import Numeric
from zipbayes.expressions.nodes import Chain, Literal, Name, Node, format_node


@dataclass(frozen=True)
class EncodingOptions:
    """What a formula's designs depend on, besides its text and the rows."""

    # Of the offsets in a point mass's part that copies the terms; None if there is no point mass.
    copied_offset_sign: int | None = None
    fixed_names: frozenset[str] = frozenset()  # coefficients that need no estimate
    has_log_link: bool = True
    is_mixture: bool = False  # of several components besides a point mass
    # Whether knots and other constants count a row by its frequency. Earlier saved results do not.
    uses_frequencies: bool = field(default=True, compare=False)


@dataclass(frozen=True, eq=False)
class EncodedRows:
    encoding: "Encoding"
    kept: Array  # which of the input's rows are fitted
    frame: pd.DataFrame  # those rows, in the fitted types
    full_frame: pd.DataFrame | None  # every row of the input, if that is more
    response: Array
    designs: dict[str, Design]


@dataclass(frozen=True, eq=False)
class Encoding:
    formula: Formula
    options: EncodingOptions
    columns: Mapping[str, Covariate]  # what each of the formula's columns holds
    transforms: dict[Node, Any]  # each fitted call, such as a spline with its knots
    specs: Mapping[str, DesignSpec]  # by part: "count", and "zero" if the weights are regressed

    @classmethod
    def fit_rows(
        cls,
        formula: Formula,
        options: EncodingOptions,
        frame: pd.DataFrame,
        kept: Array,
        frequencies: Array,
        boolean_columns: Collection[str],
    ) -> EncodedRows:
        """Determine the types, constants and levels. `kept` marks the complete rows of `frame`."""
        complete = frame if kept.all() else frame[kept]
        columns = {
            name: Booleans() if name in boolean_columns else _infer_type(formula, complete[name])
            for name in formula.variables
        }
        encoding = cls(formula, options, columns, {}, {})
        complete, full_frame = encoding.convert_types(complete), None
        weights = frequencies if options.uses_frequencies else 1.0 * kept
        if not (kept.all() and weights.all()):
            full_frame = encoding._convert_incomplete_rows(frame, complete, kept)
            is_describable = encoding._fit_transforms(full_frame, kept, weights)
            if not is_describable[kept].all():
                complete, kept = complete[is_describable[kept]], kept & is_describable
                encoding = encoding._drop_unused_levels(complete)
                complete = encoding.convert_types(complete)

        evaluator = encoding.create_evaluator(complete, weights[kept])
        response = compute_finite_column(formula.response, evaluator).copy()
        is_fixed = partial(_is_fixed, options.fixed_names)
        fitted = {
            terms: DesignSpec.from_rows(terms, evaluator, frequencies[kept], is_fixed)
            for terms in dict.fromkeys(formula.parts)
        }
        specs = {
            part: fitted[t][0] for part, t in zip(("count", "zero"), formula.parts, strict=False)
        }
        if options.copied_offset_sign is not None and not formula.has_weight_part:
            specs["zero"] = replace(specs["count"], offset_sign=options.copied_offset_sign)
        encoding = replace(encoding, specs=specs)
        designs = encoding._assemble_designs(evaluator, lambda spec: fitted[spec.terms][1])
        return EncodedRows(
            encoding, kept, complete, None if kept.all() else full_frame, response, designs
        )

    def _convert_incomplete_rows(
        self, frame: pd.DataFrame, complete: pd.DataFrame, kept: Array
    ) -> pd.DataFrame:
        """Return every row in the fitted types. A level that only incomplete rows have is kept."""
        converted = {}
        for name, covariate in self.columns.items():
            present = frame[name].reset_index(drop=True).dropna()
            try:
                if isinstance(covariate, Categories):
                    covariate = covariate_of(present, called_categories=True)
                column = covariate.read(present)
            except InputError:  # only in a row that is not fitted, such as a footnote
                column = complete[name].set_axis(np.flatnonzero(kept))
            converted[name] = column.reindex(range(len(frame))).set_axis(frame.index)
        return frame.assign(**converted)

    def _fit_transforms(self, frame: pd.DataFrame, kept: Array, weights: Array) -> Array:
        """Fit the calls before incomplete rows are dropped, as R does.

        Return a mask without the rows of frequency 0 that the others cannot describe, such as
        those outside a spline's range.
        """
        is_observed = kept & (weights > 0)
        evaluator = self.create_evaluator(frame, weights, is_observed)
        nodes = [self.formula.response, *(n for part in self.formula.parts for n in part.variables)]
        has_values, has_levels = np.ones((2, len(frame)), bool)
        for node in nodes:
            value = evaluator.evaluate_variable(node)
            has_values &= ~get_missing_mask(value)
            if isinstance(value, Factor):
                has_levels &= np.isin(value.codes, value.codes[is_observed])
        is_empty = frame[self.formula.variables].isna()
        for row in np.flatnonzero(has_values & is_empty.any(axis=1) & (weights > 0))[:1]:
            names = list(is_empty.columns[is_empty.iloc[row]])
            reading = (
                node for node in nodes if set(names) & set(self.formula.list_columns([node]))
            )
            raise InputError(
                f"Row {frame.index[row]} has no value of {listing(map(repr, names))}, but "
                f"{format_node(next(reading))} has one there, so it is unclear whether the row "
                "counts. Fill in the cell, or leave the row out."
            )
        return is_observed | (has_values & has_levels)

    def _drop_unused_levels(self, frame: pd.DataFrame) -> "Encoding":
        used = {
            name: covariate_of(frame[name], called_categories=True)
            for name, covariate in self.columns.items()
            if isinstance(covariate, Categories)
        }
        return replace(self, columns={**self.columns, **used})

    def convert_types(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return complete rows with each of the formula's columns in its fitted type."""
        converted = {
            name: covariate.read(frame[name])
            for name, covariate in self.columns.items()
            if name in frame and not (isinstance(covariate, Numbers) and frame.dtypes[name] == "f8")
        }
        return frame.assign(**converted) if converted else frame

    def create_evaluator(
        self, frame: pd.DataFrame, weights: Array | None = None, required_mask: Array | bool = True
    ) -> FormulaEvaluator:
        """`frame` must be in the fitted types."""
        values = {name: self._to_value(frame[name]) for name in self.columns if name in frame}
        return FormulaEvaluator(values, frame.index, self.transforms, weights, required_mask)

    def _to_value(self, column: pd.Series) -> Value:
        covariate = self.columns[str(column.name)]
        if isinstance(covariate, Categories):
            codes, levels = column.array.codes.astype(np.intp), tuple(column.array.categories)
            categories = covariate if levels == covariate.levels else Categories(levels)
            return Factor(codes, categories, source="column")
        if isinstance(covariate, Dates):
            column = covariate.days(column)
        logical_levels = (0.0, 1.0) if isinstance(covariate, Booleans) else None
        return Numeric(column.to_numpy(float), logical_levels=logical_levels)

    def get_term_names(self, part: str) -> list[str]:
        return self.specs[part].names

    def with_term_names(self, names: Mapping[str, Sequence[str]]) -> "Encoding":
        specs = {part: spec.with_names(names[part]) for part, spec in self.specs.items()}
        return replace(self, specs=specs)

    def build_response(self, frame: pd.DataFrame) -> Array:
        evaluator = self.create_evaluator(self.convert_types(frame))
        return compute_finite_column(self.formula.response, evaluator).copy()

    def build_designs(self, frame: pd.DataFrame) -> dict[str, Design]:
        """Refuses a new row whose prediction the fitted rows do not determine."""
        evaluator = self.create_evaluator(self.convert_types(frame))
        return self._assemble_designs(
            evaluator, lambda spec: spec.build_estimable_matrix(evaluator)
        )

    def _assemble_designs(
        self, evaluator: FormulaEvaluator, get_matrix: Callable[[DesignSpec], Array]
    ) -> dict[str, Design]:
        """Parts with the same terms share one matrix."""
        distinct = {spec.terms: spec for spec in self.specs.values()}
        matrices = {terms: spec.drop_aliased(get_matrix(spec)) for terms, spec in distinct.items()}
        return {
            part: Design(matrices[spec.terms], spec.build_offset(evaluator))
            for part, spec in self.specs.items()
        }


def _infer_type(formula: Formula, column: pd.Series) -> Covariate:
    uses = formula.uses
    if column.name in formula.response_columns and column.name not in uses.factor | uses.text:
        words = [] if holds_numbers(column) else sorted(map(str, column.unique()))
        if len(words) == 2 and all(w.isalpha() and truth_value(w) is None for w in words):
            comparison = Chain((Name(str(column.name)), Literal(words[1])), ("==",))
            raise InputError(
                f"The response {column.name!r} holds the words {words[0]!r} and {words[1]!r}. Say "
                f"which counts as 1, as in I({format_node(comparison)})."
            )
        return Numbers()
    return covariate_of(column, called_categories=column.name in uses.factor | uses.identifiers)


def _is_fixed(fixed_names: Collection[str], term: str) -> bool:
    """Whether one of the names, such as count[x] or mu[2,x], is of this term."""
    suffixes = tuple(normalize_name(f"{opening}{term}]") for opening in "[,")
    return any(normalize_name(name).endswith(suffixes) for name in fixed_names)
