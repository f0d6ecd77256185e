"""Default priors, on the scale of the data, for whatever the user leaves open."""

from collections.abc import Iterator, Mapping

import numpy as np

from zipbayes.arrays import Array, quietly
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.stated import applicable, is_wishart, parameter_named
from zipbayes.bayes.priors.terms import Stated
from zipbayes.data.aliasing import Aliasing
from zipbayes.data.sample import Sample
from zipbayes.distributions import Prior
from zipbayes.families.links import IDENTITY
from zipbayes.families.serialization import is_builtin
from zipbayes.model.layout import Block, Layout
from zipbayes.model.likelihood import admitted, evaluate, log_weights, parameters
from zipbayes.model.problem import Problem
from zipbayes.model.regression import Regression

COEFFICIENT_SD = 2.5  # for a standardized term, after Gelman, Jakulin, Pittau and Su (2008)
# Log odds of weights run further: excess zeros often vanish over most of a covariate's range.
WEIGHT_SD = 6.0
MAX_SD_INFLATION = 10  # a variance inflation factor of 100, which separate covariates rarely have
UNINFORMED_SD = 1.0  # of the predictor of rows that are all zero, about that of the other rows
SPARE_OBSERVATIONS = 2  # beyond the fewest that give a spread at all, for that spread to be sound


def complete_priors(problem: Problem, theta: Array, stated: Mapping[int, Stated]) -> Priors:
    """Fill in defaults, scaled by the data and by the fit `theta`."""
    layout, sample, theta = problem.layout, problem.reduced, _with_sound_spreads(problem, theta)
    defaults: dict[int, Stated] = {}
    if not stated.keys() & set(layout.free_weights):
        prior = _weight_prior(problem, theta)
        defaults = dict.fromkeys(layout.free_weights.tolist(), Stated(prior))
    for block in layout.blocks:
        x = _producible(layout, block, problem.sample).values
        with np.errstate(all="ignore"):
            suggested = block.family.default_priors(x, parameters(block, theta, sample))
        own = np.unique(block.slots[:, block.constants]).tolist()
        for name, prior in suggested.items():
            prior = prior if is_builtin(block.family) else Prior.validate(prior)
            plain_name, squared = parameter_named(name)
            named = [index for index in own if layout.unknowns[index].answers_to(plain_name)]
            indices, default = applicable(layout, named, prior), Stated(prior, squared)
            # Where the user speaks of single entries, a matrix keeps its priors entry by entry.
            by_entry = layout.held[named].any() or any(
                index in stated and not is_wishart(stated[index]) for index in indices
            )
            if not (is_wishart(default) and by_entry):
                defaults |= dict.fromkeys(indices, default)
    return Priors(
        layout, defaults | _coefficient_priors(layout, theta, problem.sample) | dict(stated)
    )


@quietly
def _with_sound_spreads(problem: Problem, theta: Array) -> Array:
    """`theta`, where a component that may be an accident has the spread of the heaviest one.

    Maximum likelihood spends spare components on narrow chance clumps. A prior scaled by one of
    those would invite every component to follow it.
    """
    layout, rows, theta = problem.layout, problem.reduced, theta.copy()
    memberships = evaluate(layout, theta, rows)[0]
    counts = memberships @ rows.frequencies
    # The log-likelihood that is lost if a component is dropped and the other weights are scaled up.
    kept = np.maximum(1 - memberships, 1e-16) / (1 - counts[:, None] / rows.total)
    losses = -np.log(kept) @ rows.frequencies
    for block in layout.blocks:
        spreads = [place for place in block.constants if block.family.parameters[place].spread]
        own = counts[block.span]
        sound = (own >= block.family.least_rows + SPARE_OBSERVATIONS) & (
            losses[block.span]
            > (block.slots.shape[1] + 1) * np.log(rows.total)  # twice BIC's price
        )
        theta[block.slots[~sound][:, spreads]] = theta[block.slots[own.argmax(), spreads]]
    return theta


def _producible(layout: Layout, block: Block, sample: Sample) -> Sample:
    """The rows that a block can have produced; all of them, if there are none."""
    possible = admitted(layout, block, sample.values)
    return sample.take(possible) if 0 < possible.sum() < len(possible) else sample


def _weight_prior(problem: Problem, theta: Array) -> Prior:
    """Uniform, unless every component is large enough not to feel a push away from zero.

    The push keeps overlapping components from emptying, which leaves their parameters adrift.
    """
    smallest = theta[problem.layout.free_weights].min(initial=1) * problem.data.n
    a = 1 if problem.layout.atom is not None else np.clip(smallest // 40, 1, 4)
    return Prior("Dirichlet", {"a": float(a)})


def _coefficient_priors(layout: Layout, theta: Array, sample: Sample) -> dict[int, Stated]:
    stated: dict[int, Stated] = {}
    for regression in layout.weight_model.regressions.values():
        even_odds = -np.average(regression.design(sample).offset, weights=sample.frequencies)
        stated |= _regression_priors(layout, regression, sample, even_odds, 1.0, WEIGHT_SD)
    for block in layout.blocks:
        for place, regressions in block.regressions.items():
            level, unit = _typical_predictor(block, place, _producible(layout, block, sample))
            for regression in regressions:
                stated |= _regression_priors(
                    layout, regression, sample, level, unit, COEFFICIENT_SD
                )
                means = level * regression.find_constant_coefficients(sample)
                for term, sd in _compute_uninformed_sds(layout, block, regression, theta, sample):
                    index = int(regression.indices[term])
                    if unit * sd < stated[index].prior.arguments["sigma"]:
                        arguments = {"mu": float(means[term]) + 0.0, "sigma": unit * sd}
                        stated[index] = stated[index]._replace(prior=Prior("Normal", arguments))
    return {index: prior for index, prior in stated.items() if not layout.held[index]}


@quietly
def _compute_uninformed_sds(
    layout: Layout, block: Block, regression: Regression, theta: Array, sample: Sample
) -> Iterator[tuple[int, float]]:
    """The terms that no nonzero response informs, by index, each with the largest safe prior sd.

    Where the point mass can explain all of a level's rows, nothing bounds their predictor from
    above. An sd of s then multiplies their mean by exp(s² / 2), which is 270,000 for s = 5. The
    likelihood offsets that by exp(−loss), where loss is its cost for calling those zeros
    structural, so s² may exceed `UNINFORMED_SD`² by twice the loss.

    Only the aliased terms are narrowed, so every contrast that the data inform keeps a wide prior.
    """
    is_nonzero = sample.values != 0
    if layout.atom is None or not is_nonzero.any():
        return
    losses = np.zeros(len(sample))
    if block.family.counts_zeros:
        losses -= log_weights(layout, theta, sample)[layout.atom] * sample.frequencies
        if zero_regression := layout.zero_regression:
            # The zero part can raise these rows' weights to 1, whatever they are at `theta`.
            for _, residual in _find_uninformed_terms(layout, zero_regression, sample):
                losses[residual != 0] = 0
    for term, residual in _find_uninformed_terms(layout, regression, sample):
        loss = losses[residual != 0].sum()
        yield term, float(np.sqrt(UNINFORMED_SD**2 + 2 * loss) / np.abs(residual).max())


def _find_uninformed_terms(
    layout: Layout, regression: Regression, sample: Sample
) -> list[tuple[int, Array]]:
    """The free terms that are aliased in the nonzero rows, by index, with their residuals."""
    terms, is_free = regression.design(sample).matrix, ~layout.held[regression.indices]
    aliasing = Aliasing.from_matrix(terms, 1.0 * (sample.values != 0), is_free, is_free)
    residuals = np.where(aliasing.find_violations(terms), aliasing.relations @ terms, 0)
    return list(zip(aliasing.indices.tolist(), residuals, strict=True))


@quietly
def _typical_predictor(block: Block, place: int, sample: Sample) -> tuple[float, float]:
    """The intercept of one component with no terms, and the unit in which its predictor varies."""
    regression, family = block.regressions[place][0], block.family
    link, offset = regression.link, regression.design(sample).offset
    fitted = family.fit(sample.values, sample.frequencies[None], sample.extras)
    exposure = np.average(link.value(offset), weights=sample.frequencies)
    level = np.nan_to_num(link.forward(fitted[place]) - link.forward(exposure), neginf=0, posinf=0)
    # Only a predictor with no link has the data's units, which the fitted spread then gives.
    spreads = [value for p, value in zip(family.parameters, fitted, strict=True) if p.spread]
    return level.item(), spreads[0].item() if link is IDENTITY and spreads else 1.0


def _regression_priors(
    layout: Layout, regression: Regression, sample: Sample, level: float, unit: float, width: float
) -> dict[int, Stated]:
    """`width` is the sd of the intercept and of standardized terms, but for two-valued ones."""
    stated, terms = {}, regression.design(sample).matrix
    gaps = np.array([_half_gap(term) for term in terms])
    inflations = _compute_sd_inflations(regression, gaps > 0, ~layout.held[regression.indices])
    for place, index in enumerate(regression.indices.tolist()):
        intercept, gap = place == regression.intercept, gaps[place]
        sd = (
            unit
            * inflations[place]
            * (COEFFICIENT_SD / gap if gap else width / regression.scale[place])
        )
        prior = Prior("Normal", {"mu": float(level) if intercept else 0.0, "sigma": float(sd)})
        stated[index] = Stated(prior, centred=intercept and len(terms) > 1)
    return stated


def _compute_sd_inflations(regression: Regression, is_two_valued: Array, is_free: Array) -> Array:
    """Return the factor by which near collinearity widens each term's prior; as a rule, 1.

    The coefficients of year and year², or of a level and its slope on year, are huge and cancel.
    Priors on the scale of each term alone would force the curvature or the interaction to 0.
    Collinearity among two-valued terms, which a rare baseline causes, does not count.
    """
    is_intercept = np.arange(len(is_free)) == regression.intercept
    is_categorical, separate_sds = (is_two_valued | is_intercept) & is_free, regression.scale.copy()
    separate_sds[is_categorical] = regression.compute_residual_sds(is_categorical)
    inflations = np.ones(len(is_free))
    inflations[is_free] = separate_sds[is_free] / regression.compute_residual_sds(is_free)
    return np.where((inflations > MAX_SD_INFLATION) & ~is_intercept, inflations, 1)


def _half_gap(term: Array) -> float:
    """Half the step of a two-valued term, or else 0.

    That is its sd if both values are equally common. The true sd of a rare category would allow
    it odds ratios of e¹⁰⁰, and a posterior that takes minutes to sample.
    """
    low, high = term.min(), term.max()
    return float(high - low) / 2 if ((term == low) | (term == high)).all() else 0.0
