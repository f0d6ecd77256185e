"""Someone's draws over the right posterior and the MLE, beside their traces."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zipbayes.arrays import Array
from zipbayes.auditing.result import Audit
from zipbayes.report.plots.canvas import finished, panels
from zipbayes.report.plots.labels import above, panel_title, shortened
from zipbayes.report.plots.style import (
    BAND,
    DATA,
    EM_LINE,
    INK,
    LARGE,
    MUTED,
    POSTERIOR,
    PULL,
    SKEW,
    SMALL,
)

MOST_ROWS = 7  # those that differ come first
BINS = 36
POINTS = 600  # of a trace; more would merge into a solid band
FAR = 8  # times the narrower window; within one so much wider, it would be a mere line
COLOURS = (INK, PULL, SKEW, MUTED)  # of the chains
LOOKS: dict[str, dict[str, Any]] = {
    "Right posterior": BAND | {"fill": True, "alpha": 0.4},
    "Your draws": {"color": INK},
}


def audit_figure(audit: Audit) -> Figure:
    reference, names = audit.reference, audit.reference.names
    differing = {name for difference in audit.differences for name in difference.quantities}
    shown = sorted(
        sorted(range(len(names) - 1), key=lambda at: names[at] not in differing)[:MOST_ROWS]
    )
    cells = [(row, column) for row in range(len(shown)) for column in range(2)]
    axes = panels(cells, 0.7 + 1.6 * len(shown), left=0.3, top=0.75, gap=(0.65, 0.75))
    estimates = reference.features(reference.mle.theta[None])[0]
    for at, left, right in zip(shown, axes[::2], axes[1::2], strict=True):
        if at < len(reference.indices):
            panel_title(left, reference.layout, reference.indices[at], 1.8)
        else:
            left.text(0, 1, shortened(names[at], 1.6, LARGE), transform=above(left), size=LARGE)
        own = [d for d in audit.differences if d.quantities == (names[at],)]
        said = ", ".join(
            f"{d.aspect} {d.direction}" if "tail" in d.aspect else d.direction for d in own
        )
        left.text(1, 1, said, transform=above(left), ha="right", size=SMALL, color=INK)
        _densities(left, audit.kept[:, at], reference.values[:, at], estimates[at])
        _traces(right, audit, at)
    axes[-1].set_xlabel("Draw")
    return finished(*axes)


def _window(values: Array) -> Array:
    low, high = np.quantile(values, [0.001, 0.999])
    return np.array([low, high]) + (high == low) * (abs(low) or 1) * np.array([-1e-3, 1e-3])


def _densities(ax: Axes, theirs: Array, right: Array, estimate: float) -> None:
    windows = np.array([_window(right), _window(theirs)])
    far = np.ptp(windows) > FAR * np.ptp(windows[0])
    logarithmic = far and windows.min() > 0 and windows.max() > FAR * windows.min()
    forward, back = (np.log, np.exp) if logarithmic else (np.asarray, np.asarray)
    for values, window, (label, look) in zip((right, theirs), windows, LOOKS.items(), strict=True):
        distinct = np.unique(values[(values >= window[0]) & (values <= window[1])])
        low, high = forward(window)
        edges = np.linspace(low, high, BINS + 1)
        if 1 < len(distinct) < 2 * BINS and not logarithmic:  # even bins would make a comb of these
            middles = (distinct[1:] + distinct[:-1]) / 2
            edges = np.r_[2 * distinct[0] - middles[0], middles, 2 * distinct[-1] - middles[-1]]
        heights = np.histogram(values, back(edges))[0] / np.diff(edges) / len(values)
        # On one scale, the wider of two very different distributions would not show.
        ax.stairs(heights / heights.max() if far else heights, back(edges), label=label, **look)
    if far:
        ax.axvline(np.median(right), color=POSTERIOR, linewidth=1)
    if logarithmic:
        ax.set_xscale("log")
    if np.isfinite(estimate) and (estimate > 0 or not logarithmic):
        ax.axvline(estimate, label="MLE", **EM_LINE)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def _traces(ax: Axes, audit: Audit, at: int) -> None:
    ax.axhspan(*np.quantile(audit.reference.values[:, at], [0.025, 0.975]), **BAND, zorder=3)
    for number, (chain, cut) in enumerate(zip(audit.chains, audit.burn_in, strict=True)):
        stride = max(1, len(chain) * len(audit.chains) // POINTS)
        steps = np.arange(cut, len(chain), stride)
        ax.plot(steps + 1, chain[steps, at], color=COLOURS[number % len(COLOURS)], linewidth=0.5)
    ax.set_ylim(ax.get_ylim())  # a start may be too far off to show
    for chain, cut in zip(audit.chains, audit.burn_in, strict=True):
        if cut:
            early = chain[: cut + 1, at]
            ax.plot(np.arange(cut + 1) + 1, early, color=DATA, linewidth=1.2, label="Burn-in")
