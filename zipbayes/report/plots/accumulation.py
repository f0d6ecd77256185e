"""The gap as data accumulate."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.bayes.fit import Plan, sample_posterior
from zipbayes.comparison.comparison import Comparison
from zipbayes.em.fit import fit_em
from zipbayes.errors import InputError, whole_number
from zipbayes.report.plots.canvas import finished, parameter_panels
from zipbayes.report.plots.choice import Names, chosen_indices
from zipbayes.report.plots.inputs import require_comparison
from zipbayes.report.plots.labels import panel_title, percent
from zipbayes.report.plots.style import BAND, EM, EM_MARK, POSTERIOR_MARK
from zipbayes.report.plots.ticks import label_room, log_scale

MOST_PANELS = 6
LARGEST_SUBSAMPLE = 1_000_000


def refits(comparison: Comparison, sizes: Iterable[int] | None, seed: int) -> dict[int, Comparison]:
    """By size: fits of nested subsamples under the whole's priors, and the whole's own.

    A subsample that cannot identify the model is left out.
    """
    problem, posterior = comparison.problem, comparison.posterior
    n, most = problem.data.n, min(problem.data.n, LARGEST_SUBSAMPLE)
    if sizes is None:
        sizes = np.geomspace(min(4 * problem.layout.n_params, n / 2), most, 7).round().astype(int)
    wanted = {whole_number("A subsample's size", size, 1, most) for size in sizes} - {n}
    plan = Plan(posterior.priors.stated, 500, 4, seed, posterior.level, "auto")
    rows, rng, fits = problem.sample, np.random.default_rng(seed), {n: comparison}
    for size in sorted(wanted, reverse=True):
        rows = rows.thinned(size, rng)
        data = replace(problem.data, rows=rows, index=pd.RangeIndex(size), kept=np.ones(size, bool))
        try:
            mle = fit_em(problem.model, data, level=posterior.level, seed=seed)
            fits[size] = Comparison(mle, sample_posterior(mle, plan))
        except InputError:
            continue
    if len(fits) < 2:
        raise InputError("No subsample could be fitted. Give larger sizes, below the data's own.")
    return dict(sorted(fits.items()))


def gap_by_size(
    comparison: Comparison,
    parameters: Names = None,
    *,
    sizes: Iterable[int] | None = None,
    seed: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """Both estimates on growing subsamples. It fits each again, so it takes some seconds.

    Parameters
    ----------
    comparison : Result
        From `compare` or `load`.
    parameters : str or list of str, optional
        By default, the six with the largest shifts.
    sizes : iterable of int, optional
        Of the subsamples; by default, seven up to the data's own.
    seed : int
        Chooses the subsamples.
    ax : Axes, optional
        Draw there, not on a new figure. It takes one parameter.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import zipbayes as zb
    >>> result = zb.compare(zb.ZIP(), [0, 0, 0, 0, 2, 3, 3, 4, 5, 7], draws=100)
    >>> figure = zb.plots.gap_by_size(result, "lambda", sizes=[8])
    """
    require_comparison(comparison, "gap_by_size")
    layout, indices = comparison.problem.layout, chosen_indices(comparison, parameters, MOST_PANELS)
    room = max(label_room(comparison.posterior.flat[:, index]) for index in indices) - 0.2
    axes = parameter_panels(ax, len(indices), left=room, bottom=0.55, gap=(0.8, room))
    fits = refits(comparison, sizes, seed)
    n, level = list(fits), percent(comparison.posterior.level)
    for index, one in zip(indices, axes, strict=True):
        both = np.array([fit.parameters.intervals(layout.names[index]) for fit in fits.values()])
        em, posterior = np.where(np.isfinite(both), both, np.nan).transpose(1, 2, 0)
        one.plot(n, posterior[1], **POSTERIOR_MARK, label="Posterior mean")
        one.fill_between(n, posterior[0], posterior[2], **BAND, label=f"Its {level} interval")
        one.plot(n, em[1], **EM_MARK, label="MLE")
        low, high = one.get_ylim()
        one.plot(n, em[::2].T, ":", color=EM, lw=1.2, label=f"MLE's {level} interval")
        # Wald's interval from a few rows can be vast.
        one.set_ylim(*np.clip(one.get_ylim(), low - (high - low) / 3, high + (high - low) / 3))
        log_scale(one.xaxis, n[0] / 1.15, n[-1] * 1.15)
        one.set_xlabel("Observations")
        panel_title(one, layout, index)
    return finished(*axes)
