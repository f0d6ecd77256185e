"""Starting values. Each is a rough assignment of rows to components, followed by an M-step."""

from itertools import islice

import numpy as np
from scipy.special import expit

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import Sample
from zipbayes.em.search.partitions import Partitions
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.starts import fitted_components
from zipbayes.em.steps import from_memberships
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import admitted, component_moments, known_components, ruled_out


def default_count(layout: Layout, sample: Sample) -> int:
    """The number of starts: more for more components, fewer where each costs much."""
    k = len(fitted_components(layout))
    if k == 1:  # only the share of the zeros that are structural is in doubt
        return SETTINGS.zero_starts * (2 if layout.zero_regression else 1)
    wanted = SETTINGS.starts_per_component * (k - 1) * min(len(sample.matrix), 3)
    affordable = SETTINGS.start_cells // (k * max(len(sample), 100) * len(sample.matrix))
    return int(np.clip(affordable, SETTINGS.least_starts, wanted))


def varied_starts(layout: Layout, sample: Sample, rng: np.random.Generator, count: int) -> Array:
    """(count, unknowns)"""
    fitted = fitted_components(layout)
    memberships = np.zeros((count, layout.n_components, len(sample)))
    if len(fitted) == 1:
        memberships[:, fitted] = 1
    else:
        labels = np.array(list(islice(partitions(layout, sample, rng), count)))
        blur = np.resize([SETTINGS.soft_share, SETTINGS.hard_share], (count, 1, 1))
        memberships[:, fitted] = (labels[:, None] == np.arange(len(fitted))[:, None]) + blur
    if layout.atom is not None:
        memberships[:, layout.atom] = _structural_odds(layout, sample, rng, count)
    if layout.classes:
        _follow_labels(layout, memberships, sample)
    starts = starts_from(layout, memberships, sample)
    if len(layout.classes) == layout.n_components:  # one start trusts the labelled rows
        trust = np.where(known_components(layout, sample) < 0, SETTINGS.unlabelled_share, 1)
        labelled = sample.take(slice(None), trust * sample.frequencies)
        starts[0] = starts_from(layout, np.ones(memberships.shape[1:]), labelled)
    return starts


def starts_from(layout: Layout, memberships: Array, sample: Sample) -> Array:
    """The M-step, after each component has lost the rows that it cannot have produced."""
    for block in layout.blocks:
        memberships[..., block.span, :] *= admitted(layout, block, sample.values)
    if layout.classes:
        memberships *= ~ruled_out(layout, sample)
    memberships /= memberships.sum(-2, keepdims=True)
    return from_memberships(layout, memberships, sample)


@quietly
def partitions(layout: Layout, sample: Sample, rng: np.random.Generator) -> Partitions:
    """Of the values; or, where a row's mean has covariates or trials, of the residuals."""
    fitted = fitted_components(layout)
    if not layout.conditional:
        return Partitions(sample, len(fitted), rng)
    pooled = starts_from(layout, np.ones((layout.n_components, len(sample))), sample)
    means, variances = (moment[fitted[0]] for moment in component_moments(layout, pooled, sample))
    residuals = np.nan_to_num((sample.values - means[:, 0]) / np.sqrt(variances[:, 0, 0]))
    terms = None
    if regression := next((r for r in layout.regressions if r.part), None):
        terms = regression.design(sample).matrix / regression.scale[:, None]
    return Partitions(Sample(residuals, sample.frequencies), len(fitted), rng, terms)


def _structural_odds(layout: Layout, sample: Sample, rng: np.random.Generator, count: int) -> Array:
    """For each start, the odds that a zero is structural: even at first, and then random."""
    logits = np.r_[0, rng.normal(0, 1.5, count - 1)][:, None]
    logits[1::4] = 12  # nearly all: among very many zeros, any fewer would swamp the counts
    if regression := layout.zero_regression:
        terms = (regression.design(sample).matrix.T - regression.centre) / regression.scale
        steepness = 2 * np.arange(count)[:, None] / count
        logits = logits + steepness * rng.normal(size=(count, len(regression.indices))) @ terms.T
    elif layout.zero_inflated and not layout.held[layout.weight_indices[layout.atom]]:
        logits[2::4] = -np.inf  # EM never leaves w = 0, so these find the best fit there
    return expit(logits) / (expit(-logits) + SETTINGS.hard_share)


def _follow_labels(layout: Layout, memberships: Array, sample: Sample) -> None:
    """Give each class the group that holds most of its labelled rows."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    fitted = np.array(fitted_components(layout))
    known = known_components(layout, sample) == fitted[:, None]
    for start in memberships:
        agreement = (known * sample.frequencies) @ start[fitted].T
        start[fitted] = start[fitted[linear_sum_assignment(agreement, maximize=True)[1]]]
