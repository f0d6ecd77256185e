"""A regression's data against one covariate, with each component's line from each fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array, quietly
from zipbayes.data.sample import TRIALS, Design, Sample
from zipbayes.em.result import MLE
from zipbayes.errors import InputError, unknown
from zipbayes.model.likelihood import component_moments
from zipbayes.report.plots.canvas import finished, panel
from zipbayes.report.plots.choice import band, some_draws
from zipbayes.report.plots.cloud import cloud
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.labels import badge, noted, percent, shortened
from zipbayes.report.plots.style import BAND, EM_LINE, MUTED, POSTERIOR_LINE
from zipbayes.report.plots.ticks import label_room

POINTS = 120
SMOOTH = 0.35  # a term's steps along the covariate, over its spread; unrelated ones give 1 or more


def measured_covariates(comparison: FitResult) -> dict[str, Array]:
    """Those of the formula's covariates that are numbers and vary, by name."""
    data = comparison.problem.data
    if data.encoding is None or data.frame is None:
        return {}
    numbers = data.frame[data.encoding.formula.covariates].select_dtypes(["number", "bool"])
    return {str(name): x.to_numpy(float) for name, x in numbers.items() if x.min() < x.max()}


@quietly
def _most_telling(mle: MLE, covariates: dict[str, Array]) -> str:
    """The one that the components' means follow most closely; a 0/1 column comes last."""
    means = _centres(mle, mle.theta, mle.problem.data.rows)

    def interest(name: str) -> tuple[bool, float]:
        x = covariates[name]
        graded = bool(((x > x.min()) & (x < x.max())).any())
        return graded, float(np.nansum(np.corrcoef(x, means)[0, 1:] ** 2))

    return max(covariates, key=interest)


def typical_rows(rows: Sample, x: Array) -> tuple[Array, Sample]:
    """Rows along a covariate, and its values there.

    Terms that are functions of it, such as its square, keep their values. The others take their
    linear trend in it, so that the lines are smooth and still pass through the data.
    """
    order = np.argsort(x)
    x = x[order]
    chosen = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], POINTS)))
    z = (x - x.mean()) / x.std()

    def typical(term: Array) -> Array:
        term = term[order]
        if np.abs(np.diff(term)).mean() <= SMOOTH * np.abs(term - term.mean()).mean():
            return term[chosen]
        return term.mean() + np.mean(z * term) * z[chosen]

    designs = {
        part: Design(np.array([typical(term) for term in design.matrix]), typical(design.offset))
        for part, design in rows.designs.items()
    }
    extras = {TRIALS: np.ones(len(chosen))} if TRIALS in rows.extras else {}
    return x[chosen], Sample(np.zeros(len(chosen)), np.ones(len(chosen)), designs, extras)


def _centres(mle: MLE, theta: Array, rows: Sample) -> Array:
    """(..., components, rows)"""
    return component_moments(mle.problem.layout, theta, rows)[0][..., 0]


def lines(comparison: FitResult, covariate: str | None = None, *, ax: Axes | None = None) -> Figure:
    """A regression's data against a covariate, with each component's mean from each fit.

    Parameters
    ----------
    comparison : Result or MLE
        From `compare`, `load` or `fit_em`.
    covariate : str, optional
        A numeric column; by default, the one that the means follow most closely.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd, zipbayes as zb
    >>> owls = pd.read_csv(zb.bundled("owls.csv"))
    >>> formula = "calls ~ satiated + male + arrival + offset(log_brood) | satiated"
    >>> result = zb.compare(zb.ZIP(formula=formula), owls, draws=100)
    >>> figure = zb.plots.lines(result, "arrival")
    """
    mle, posterior = get_fits(comparison)
    layout, data = mle.problem.layout, mle.problem.data
    if not (covariates := measured_covariates(comparison)):
        raise InputError("This plot needs a fit with a formula that has a numeric covariate.")
    name = _most_telling(mle, covariates) if covariate is None else covariate
    if name not in covariates:
        raise unknown("numeric covariate", name, covariates)
    rows, x = data.rows, covariates[name]
    grid, typical = typical_rows(rows, x)
    em = _centres(mle, mle.theta, typical)
    if posterior:
        drawn = _centres(mle, some_draws(posterior, 300), typical)
    y, response = rows.values, data.columns[0]
    if TRIALS in rows.extras:
        y, response = y / rows.extras[TRIALS].clip(1), f"{response} per trial"

    ax, level = panel(ax, 4.2, left=label_room(y)), percent(mle.level)
    cloud(ax, x, y, rows.frequencies, MUTED, "Data")
    ax.set_ylim(ax.get_ylim())  # a line may leave the data's range where it has no rows
    for j, label in enumerate(layout.labels):
        if j == layout.atom:
            continue
        if posterior:
            ax.fill_between(grid, *band(posterior, drawn[:, j]), **BAND, label=f"{level} band")
            ax.plot(grid, np.median(drawn[:, j], 0), **POSTERIOR_LINE, label="Posterior")
        ax.plot(grid, em[j], **EM_LINE, label="EM")
        if mle.problem.model.k > 1:
            at = _clearest(em, j, y)
            badge(ax, grid[at], em[j, at], label)
    assert data.encoding is not None
    several = len(data.encoding.formula.covariates) > 1
    notes = ["the other covariates follow their trend"] if several else []
    ax.set(xlabel=noted(name, notes), ylabel=shortened(response, 3))
    return finished(ax)


def _clearest(lines: Array, which: int, y: Array) -> int:
    """Where one line is farthest from the others, in view and away from the ends."""
    room = np.abs(np.delete(lines, which, 0) - lines[which]).min(0)
    room[(lines[which] < y.min()) | (lines[which] > y.max())] = 0
    margin = len(room) // 12
    return margin + int(room[margin : len(room) - margin].argmax())
