"""Refusing data that a model cannot have produced, or that cannot identify it."""

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.aliasing import compute_residual_proportions
from zipbayes.data.dataset import Dataset
from zipbayes.data.sample import TRIALS, Sample, mean_and_sd
from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.families import Measure
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import admitted, known_components
from zipbayes.model.regression import Regression

MIN_RESIDUAL_PROPORTION = 1e-10  # of a term's norm, beside earlier terms; 6 digits then remain
COLLINEAR = 1e-11  # an eigenvalue of the correlations that is zero but for floating-point error
NEARLY_COLLINEAR = 1e-3  # one so small that the data's own rounding may be all that it holds
ROUNDING_MARGIN = 2.0  # on rounding's variance, which small samples and ties exceed by chance
INVOLVED = 0.02  # a column's share of such a direction, against the largest share


def check_support(layout: Layout, data: Dataset) -> None:
    """Refuse the first row that no component can have produced."""
    unseen = data.rows.frequencies.min() == 0  # such rows are checked too, but are not tallied
    if _impossible(layout, data.rows if unseen else data.sample).any():
        raise _refusal(layout, data, _impossible(layout, data.rows))


def _impossible(layout: Layout, sample: Sample) -> Array:
    x, possible = sample.values, np.zeros(len(sample), bool)
    known = known_components(layout, sample) if layout.classes else -1
    for block in layout.blocks:
        eligible = (known < 0) | ((block.span.start <= known) & (known < block.span.stop))
        possible |= admitted(layout, block, x) & eligible
    if layout.discrete:
        possible &= x <= sample.extras.get(TRIALS, limits.LARGEST_COUNT)
    return ~possible


def _refusal(layout: Layout, data: Dataset, impossible: Array) -> InputError:
    component = known_components(layout, data.rows)[impossible.argmax()]
    families = [block.family for j, block, _ in layout.members() if component in (j, -1)]
    fitted = [family for family in families if family.measure is not Measure.ATOM] or families
    needs = " or ".join(dict.fromkeys(family.needs for family in fitted))
    if layout.discrete and data.rows.values[impossible.argmax()] > limits.LARGEST_COUNT:
        needs += f", to {limits.LARGEST_COUNT:.0e}"
    subject = "this model" if component < 0 else f"its class, {layout.labels[component]}"
    return InputError(
        f"The value {data.locate(impossible)} does not fit {subject}, which needs {needs}. "
        "Correct it, or choose another model."
    )


def check_identified(layout: Layout, data: Dataset) -> None:
    sample = data.sample
    estimated = [layout.unknowns[index].parameter for index in layout.estimated]
    if (layout.discrete or layout.atom is not None) and not sample.values.any():
        raise InputError("Every value is zero, so the data cannot identify the model.")
    if sample.values.ndim > 1:
        correlated = any(parameter.is_covariance for parameter in estimated)
        _check_columns(sample, list(data.columns), correlated)
    elif np.ptp(sample.values) == 0 and (
        any(parameter.spread for parameter in estimated)
        or (layout.n_components > 1 and not layout.conditional)
    ):
        raise InputError(
            f"Every value is the same ({sample.values[0]:.15g}), so the data cannot identify "
            "the model."
        )
    if len(sample) < layout.n_components and not layout.regressions:
        raise InputError(
            f"The data have only {len(sample)} distinct values, too few to identify "
            f"{layout.n_components} components; use fewer."
        )
    for regression in layout.regressions:
        _check_terms(layout, regression, sample)


def _check_terms(layout: Layout, regression: Regression, sample: Sample) -> None:
    """Refuse terms that are collinear, or so nearly that floats cannot hold their predictor."""
    is_free = ~layout.held[regression.indices]
    names = [layout.names[index] for index in regression.indices[is_free]]
    factor = regression.restrict_factor(is_free)
    proportions = compute_residual_proportions(factor)
    for last in np.flatnonzero(proportions < MIN_RESIDUAL_PROPORTION)[:1]:
        if not np.ptp(regression.design(sample).matrix[is_free][last]):
            raise InputError(
                f"Constant, and so of no use to the model: {names[last]!r}. Leave it out."
            )
        columns = factor[:, : last + 1] / np.linalg.norm(factor[:, : last + 1], axis=0)
        loadings = np.abs(np.r_[np.linalg.lstsq(columns[:, :-1], columns[:, -1], rcond=0)[0], 1])
        collinear = listing(
            repr(names[j]) for j in np.flatnonzero(loadings > 1e-4 * loadings.max())
        )
        has_powers = "**" in names[last] or "poly(" in names[last]
        remedy = ", or for high powers use poly(x, degree), which centers x" * has_powers
        raise InputError(
            f"{collinear} are collinear: one follows from the rest. Leave one out{remedy}."
        )


def _check_columns(sample: Sample, names: list[str], correlated: bool) -> None:
    centred = sample.matrix - mean_and_sd(sample.matrix, sample.frequencies)[0][:, None]
    correlations, sds = _correlations(centred, sample.frequencies, names)
    if not correlated:
        return
    _check_independent(correlations, names)
    values, vectors = np.linalg.eigh(correlations)
    if values[0] < NEARLY_COLLINEAR:
        # Rounding to a step h adds the variance h² / 12.
        rounding = (
            np.square(vectors[:, 0] * list(map(_decimal_step, sample.matrix)) / sds).sum() / 12
        )
        if values[0] < ROUNDING_MARGIN * rounding:
            shares = np.abs(vectors[:, 0])
            columns = [repr(names[j]) for j in np.flatnonzero(shares > INVOLVED * shares.max())]
            raise InputError(
                f"{listing(columns)} are collinear up to rounding: one follows from the rest, as "
                "shares of a total do. Leave one out."
            )


def _correlations(matrix: Array, frequencies: Array, names: list[str]) -> tuple[Array, Array]:
    """Of centred columns, with their sds."""
    products = (matrix * frequencies) @ matrix.T / frequencies.sum()
    sds = np.sqrt(products.diagonal())
    if not sds.all():
        constant = listing(repr(names[j]) for j in np.flatnonzero(sds == 0))
        raise InputError(f"Constant, and so of no use to the model: {constant}. Leave it out.")
    return products / np.outer(sds, sds), sds


def _check_independent(correlations: Array, names: list[str]) -> None:
    values, vectors = np.linalg.eigh(correlations)
    involved = (np.abs(vectors[:, values < COLLINEAR]) > 1e-4).any(1)
    if involved.any():
        collinear = listing(repr(names[j]) for j in np.flatnonzero(involved))
        raise InputError(f"{collinear} are collinear: one follows from the rest. Leave one out.")


def _decimal_step(column: Array) -> float:
    """The last decimal place that the values use, or 0 if they are not rounded."""
    places = (p for p in range(9) if np.allclose(column, column.round(p), 1e-13, 0))
    return next((10.0**-p for p in places), 0.0)
