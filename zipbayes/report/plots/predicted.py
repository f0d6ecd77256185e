"""A regression's predicted mean along a covariate, by group, with each fit's band."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.data.dataset import Dataset
from zipbayes.data.formula.covariates import Categories
from zipbayes.data.sample import TRIALS
from zipbayes.display import printable
from zipbayes.errors import InputError, unknown
from zipbayes.report.plots.canvas import finished, panel, rows_panel
from zipbayes.report.plots.inputs import FitResult, get_fits
from zipbayes.report.plots.intervals import draw_interval_rows
from zipbayes.report.plots.labels import badge, noted, percent, shortened
from zipbayes.report.plots.style import BAND, EM, EM_LINE, POSTERIOR_LINE
from zipbayes.report.plots.ticks import label_room

POINTS = 60
MOST_GROUPS, MOST_ROWS = 6, 40  # curves, and rows of intervals, that can be told apart
CHOSEN_GROUPS = 3  # a column with more is not chosen unless it is asked for
ENDS = ["mean_lower", "mean", "mean_upper"]


def predicted_mean(
    comparison: FitResult,
    covariate: str | None = None,
    by: str | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """The mean response along a covariate, with the others at their median or commonest value.

    Parameters
    ----------
    comparison : Result or MLE
        Of a regression.
    covariate : str, optional
        By default, the numeric one with the clearest effect. A category gets intervals.
    by : str, optional
        A category or a 0/1 column, whose levels each get a curve. If neither is named, the one
        with the clearest effect.
    ax : Axes, optional
        Draw there, not on a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd, zipbayes as zb
    >>> model = zb.ZIP(formula="calls ~ satiated + male + arrival + offset(log_brood) | satiated")
    >>> result = zb.compare(model, pd.read_csv(zb.bundled("owls.csv")), draws=100)
    >>> figure = zb.plots.predicted_mean(result, "arrival", by="satiated")
    """
    data, names = get_fits(comparison)[0].problem.data, _by_clarity(comparison)
    if not names:
        raise InputError("This plot needs a fit with a formula that has a covariate.")
    for name in (covariate, by):
        if name is not None and name not in names:
            raise unknown("covariate", name, names)
    levels = {name: _levels(data, name) for name in names}
    if by is not None and (by == covariate or not 0 < len(levels[by]) <= MOST_GROUPS):
        raise InputError(f"by needs another column with at most {MOST_GROUPS} levels, not {by!r}.")
    if covariate is None:
        covariate = min(names, key=lambda name: (name == by, bool(levels[name])))
        few = (n for n in names if n != covariate and 0 < len(levels[n]) <= CHOSEN_GROUPS)
        by = by or next(few, None)

    typical = _typical_row(data)
    groups = {f"{by} = {_text(v)}": typical | {by: v} for v in levels[by]} if by else {"": typical}
    response = f"Mean {data.columns[0]}"
    notes = ["the other covariates are typical"] if len(typical) > 1 + bool(by) else []
    if levels[covariate]:
        ax = _intervals(comparison, covariate, levels[covariate], groups, ax)
        ax.set_xlabel(noted(response, notes))
    else:
        ax = _curves(comparison, covariate, groups, ax)
        ax.set(xlabel=noted(covariate, notes), ylabel=shortened(response, 3))
    return finished(ax)


def _by_clarity(comparison: FitResult) -> list[str]:
    """The covariates that have effects, by decreasing z-score: the posterior's, or the MLE's."""
    mle, posterior = get_fits(comparison)
    if posterior:
        effects = {name: (row.mean, row.sd) for name, row in posterior.effects.items()}
    else:
        effects = {name: (row.estimate, row.se) for name, row in mle.effects.items()}
    encoding, clarity = comparison.problem.data.encoding, dict[str, float]()
    for column in encoding.formula.covariates if encoding else ():
        for name, (effect, sd) in effects.items():
            if name == column or name.startswith(f"{column}["):
                z = abs(effect) / sd if sd > 0 else 0
                clarity[column] = max(clarity.get(column, 0), z)
    return sorted(clarity, key=lambda column: -clarity[column])


def _levels(data: Dataset, name: str) -> list[Any]:
    """Of a category or a column of two values; a measurement has none."""
    assert data.encoding is not None and data.frame is not None
    held, column = data.encoding.columns[name], data.frame[name]
    if isinstance(held, Categories):
        return list(held.levels)
    two = column.isin([column.min(), column.max()]).all()
    return sorted(column.unique()) if two or name in data.encoding.formula.categories else []


def _typical_row(data: Dataset) -> dict[str, Any]:
    assert data.encoding is not None and data.frame is not None
    trials = [data.extras.columns[TRIALS]] if TRIALS in data.extras.columns else []
    row = {}
    for name in (*data.encoding.formula.covariates, *trials):
        column, frequencies = data.frame[name], data.rows.frequencies
        if name in trials or not _levels(data, name):
            order = np.argsort(column.to_numpy())
            row[name] = column.iloc[order[np.searchsorted(frequencies[order].cumsum(), data.n / 2)]]
        else:
            codes, levels = pd.factorize(column)
            row[name] = levels[np.bincount(codes, frequencies).argmax()]
    return row


def _text(level: Any) -> str:
    return f"{level:g}" if isinstance(level, float) else printable(str(level))


def _predicted(comparison: FitResult, rows: dict[str, Any]) -> Array | None:
    """(fits, ENDS, rows); None for a combination of levels that no fitted row had."""
    try:
        fits = filter(None, get_fits(comparison))
        return np.array([fit.predict(pd.DataFrame(rows))[ENDS].to_numpy().T for fit in fits])
    except InputError:
        return None


def _curves(
    comparison: FitResult, covariate: str, groups: dict[str, dict[str, Any]], ax: Axes | None
) -> Axes:
    assert comparison.problem.data.frame is not None
    column = comparison.problem.data.frame[covariate]
    if dated := column.dtype.kind == "M":
        grid = pd.date_range(column.min(), column.max(), POINTS).to_numpy()
    else:
        grid = np.linspace(column.min(), column.max(), POINTS)
    found = {name: _predicted(comparison, row | {covariate: grid}) for name, row in groups.items()}
    curves = {name: both for name, both in found.items() if both is not None}
    means = np.array([both[-1, 1] for both in curves.values()]).reshape(-1, POINTS)
    ax = panel(ax, 3.8, left=label_room(means.ravel()) if curves else 0.8)
    level = percent(get_fits(comparison)[0].level)
    for em, *posteriors in curves.values():
        for posterior in posteriors:
            ax.fill_between(grid, posterior[0], posterior[2], **BAND, label=f"{level} band")
            ax.plot(grid, posterior[1], **POSTERIOR_LINE, label="Posterior")
        ax.plot(grid, em[1], **EM_LINE, label="EM")
        ax.plot(grid, em[::2].T, color=EM, lw=0.8, ls=":", label=f"EM's {level} band")
    for place, name in enumerate(curves):
        if name:  # each at its own place along the curves, so that the labels do not collide
            at = round((place + 0.75) / (len(curves) + 0.5) * POINTS)
            badge(ax, grid[at], means[place, at], name)
    if dated:
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return ax


def _intervals(
    comparison: FitResult,
    covariate: str,
    levels: list[Any],
    groups: dict[str, dict[str, Any]],
    ax: Axes | None,
) -> Axes:
    found = {}
    for level in levels[: MOST_ROWS // len(groups)]:
        for name, row in groups.items():
            label = ", ".join(filter(None, [f"{covariate} = {_text(level)}", name]))
            if (both := _predicted(comparison, row | {covariate: [level]})) is not None:
                found[label] = both[..., 0]
    ax = rows_panel(ax, [shortened(label) for label in found], 0.42)
    draw_interval_rows(ax, list(found.values()))
    return ax
