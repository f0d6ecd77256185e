"""What a user should know about how a formula reads the rows, and what is refused before a fit."""

import re
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import pandas as pd
from scipy.special import logsumexp, xlogy

from zipbayes.arrays import Array
from zipbayes.data.formula.coding import find_missing_margin
from zipbayes.data.formula.covariates import Categories
from zipbayes.data.formula.design import DesignSpec, compute_finite_column
from zipbayes.data.formula.encoding import Encoding
from zipbayes.data.formula.evaluator import FormulaEvaluator
from zipbayes.data.formula.factors import to_factor
from zipbayes.data.formula.terms import Term, format_term
from zipbayes.data.sample import Sample
from zipbayes.data.spelling import find_similar_labels
from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.expressions.nodes import Chain, Group, Name, Node, Unary, format_node, get_children
from zipbayes.findings import Finding

MAX_OFFSET_RANGE = 25  # on the log scale; the means would differ 70-billion-fold
MAX_OFFSET = 170  # the logarithm of any value that a column may hold is less
MIN_LOGLIK_GAIN = 10
MIN_RELATIVE_GAIN = 0.25  # of the deviance that remains, since covariates may explain a smaller one
MIN_GROUP_COUNT = 5
ORDINAL_KINDS = ("poly", "helmert", "diff")  # of contrasts
_LOG_NAME = re.compile(r"log|(?<![a-z])ln", re.IGNORECASE)
_IDENTIFIER_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|subj|subject|patient|person))|.*[a-z]I[Dd]")


def list_findings(encoding: Encoding, frame: pd.DataFrame, rows: Sample) -> list[Finding]:
    evaluator, findings = encoding.create_evaluator(frame), list[Finding]()
    for spec in encoding.specs.values():
        findings += _iter_aliasing_findings(spec, evaluator, rows.frequencies)
    for name, covariate in encoding.columns.items():
        if isinstance(covariate, Categories):
            findings += find_similar_labels(frame[name])
    for message, _ in _iter_unlogged_offsets(encoding, evaluator, rows):
        findings.append(Finding("suspect-offset", message))
    findings += _iter_hurdle_offset_findings(encoding)
    findings += _iter_grouping_findings(encoding, frame, rows)
    return list(dict.fromkeys(findings))


def check_fittable(encoding: Encoding, frame: pd.DataFrame, rows: Sample) -> None:
    """Refuse a formula that is well defined, but that R reads otherwise or that cannot be meant."""
    evaluator = encoding.create_evaluator(frame)
    for spec in encoding.specs.values():
        if (encoding.formula.response,) in spec.terms.terms:
            label = encoding.formula.response_label
            raise InputError(f"The response {label} is also a term. Remove it from the terms.")
        factors = {node for node, variable in spec.variables.items() if variable.categories}
        if pair := find_missing_margin(spec.terms.terms, factors):
            term, margin = map(format_term, pair)
            raise InputError(
                f"The formula has {term} without {margin}. R would code it without its baseline "
                f"level, so the fit would depend on the order of the levels. Add + {margin}."
            )
        for node, variable in spec.variables.items():
            is_ordinal = variable.contrasts and variable.contrasts.kind in ORDINAL_KINDS
            if is_ordinal and to_factor(evaluator.evaluate_variable(node)).has_locale_order:
                raise InputError(
                    f"{variable.label} depends on the order of the levels, and R sorts "
                    f"{listing(map(repr, variable.subscripts))} by the locale. State their order "
                    "with levels=c(…)."
                )
    for message, is_overflowing in _iter_unlogged_offsets(encoding, evaluator, rows):
        if is_overflowing:
            raise InputError(message)


def _iter_aliasing_findings(
    spec: DesignSpec, evaluator: FormulaEvaluator, frequencies: Array
) -> Iterator[Finding]:
    for variable in spec.variables.values():
        if variable.categories and len(variable.subscripts) == 1:
            yield Finding(
                "aliased-term",
                f"{variable.label} has the one level {variable.subscripts[0]!r} in the fitted "
                "rows, so it has no contrast to estimate.",
            )
    names_by_term: dict[Term, list[str]] = {}
    for index in spec.aliasing.indices:
        term = next(block.term for block in spec.blocks if index < block.indices.stop)
        names_by_term.setdefault(term, []).append(spec.all_names[index])
    for term, names in names_by_term.items():
        consequence = f"The data cannot estimate {listing(names)}, so the model is fitted without."
        if cells := _list_empty_cells(spec, term, evaluator, frequencies > 0):
            yield Finding("empty-cell", f"No row has {listing(cells)}. {consequence}")
        else:
            yield Finding(
                "aliased-term",
                f"Part of {format_term(term)} follows from earlier terms, as when a covariate is "
                f"constant within a level. {consequence}",
            )


def _list_empty_cells(
    spec: DesignSpec, term: Term, evaluator: FormulaEvaluator, is_observed: Array
) -> list[str]:
    """Describe each combination of the term's levels, and two-valued numbers, that no row has."""
    descriptions, codes = [], []
    for variable in (spec.variables[node] for node in term):
        if variable.categories:
            levels = list(map(repr, variable.categories.names))
            codes.append(variable.compute_codes(evaluator))
        else:
            columns = variable.compute_columns(evaluator, is_reduced=False)
            values, inverse = np.unique(columns, return_inverse=True)
            if len(columns) > 1 or len(values) != 2:
                continue
            levels = [f"{value:g}" for value in values]
            codes.append(inverse.ravel())
        descriptions.append([f"{variable.label} = {level}" for level in levels])
    if len(codes) < 2:
        return []
    observed = set(map(tuple, np.unique(np.array(codes)[:, is_observed], axis=1).T.tolist()))
    cells = (cell for cell in product(*map(range, map(len, descriptions))) if cell not in observed)
    return [
        " with ".join(map(list.__getitem__, descriptions, cell)) for cell in islice(cells, 10_000)
    ]


def _iter_unlogged_offsets(
    encoding: Encoding, evaluator: FormulaEvaluator, rows: Sample
) -> Iterator[tuple[str, bool]]:
    """Yield a message for each exposure with no logarithm, and whether it is too large to fit."""
    for node in encoding.specs["count"].offsets if encoding.options.has_log_link else ():
        offset, text = compute_finite_column(node, evaluator), format_node(node)
        is_large = np.ptp(offset) > MAX_OFFSET_RANGE or offset.max() > MAX_OFFSET
        if (is_large or not _LOG_NAME.search(text)) and _is_exposure(offset, rows):
            exposure = ", ".join(map(format_node, get_children(node)))
            yield (
                f"{text} runs from {offset.min():.4g} to {offset.max():.4g}, and seems not to "
                "have been logged: as written, each unit more multiplies the mean by 2.72. If it "
                f"is an exposure, such as a time or an area, write offset(log({exposure})).",
                is_large,
            )


def _is_exposure(offset: Array, rows: Sample) -> bool:
    """Whether the response is proportional to `offset` rather than to its exponential."""
    is_exposed = (offset > 0) & (rows.frequencies > 0)
    if offset.min() < 0 or rows.values.min() < 0 or not rows.values[is_exposed].any():
        return False
    if offset.max() > MAX_OFFSET:
        return True
    observations = rows.values[is_exposed], rows.frequencies[is_exposed]
    remaining = _compute_half_deviance(np.log(offset[is_exposed]), *observations)
    gain = _compute_half_deviance(offset[is_exposed], *observations) - remaining
    is_integer = (offset == np.round(offset)).all()  # as logarithms never are
    return gain >= max(MIN_LOGLIK_GAIN, 0 if is_integer else MIN_RELATIVE_GAIN * remaining)


def _compute_half_deviance(offset: Array, y: Array, frequencies: Array) -> float:
    """Of the Poisson model that has only an intercept and this offset."""
    log_mean = offset + np.log(y @ frequencies) - logsumexp(offset, b=frequencies)
    return float((xlogy(y, y) - y * log_mean) @ frequencies)


def _iter_hurdle_offset_findings(encoding: Encoding) -> Iterator[Finding]:
    """The zero part models P(y = 0), so an exposure there needs the opposite sign to pscl's."""
    if encoding.options.copied_offset_sign == -1 and encoding.formula.has_weight_part:
        count_part, zero_part = encoding.formula.parts
        for node in (node for node in zero_part.offsets if node in count_part.offsets):
            (exposure,) = get_children(node)
            negated = format_node(
                Unary("-", Group(exposure) if isinstance(exposure, Chain) else exposure)
            )
            yield Finding(
                "suspect-offset",
                f"After '|', {format_node(node)} raises the odds of a zero. For an exposure that "
                f"makes zeros rarer, as in pscl's hurdle, write offset({negated}) there.",
            )


def _iter_grouping_findings(
    encoding: Encoding, frame: pd.DataFrame, rows: Sample
) -> Iterator[Finding]:
    """flexmix writes `y ~ x | id` for rows that share a component."""
    node: Node = encoding.formula.part_nodes[-1]
    if not encoding.formula.has_weight_part or not isinstance(node, Name) or node.name not in frame:
        return
    column = frame[node.name]
    is_categorical, group_count = column.dtype == "category", column.nunique()
    is_discrete = is_categorical or (column.dtype.kind == "f" and not (column % 1).any())
    could_be_groups = is_discrete and MIN_GROUP_COUNT <= group_count < rows.total
    if _IDENTIFIER_NAME.fullmatch(node.name) or (encoding.options.is_mixture and could_be_groups):
        fitted = "a coefficient for each level of" if is_categorical else "a slope on"
        yield Finding(
            "suspect-grouping",
            f"After '|', the weights get {fitted} {node.name!r}. In flexmix that syntax makes the "
            "rows of a group share one component, which is not supported: here the rows are "
            f"independent. If the regression is meant, write | 1 + {format_node(node)}.",
        )
