"""A regression's coefficients as ratios of means, or of odds."""

import numpy as np

from zipbayes.arrays import quietly
from zipbayes.comparison.comparison import Comparison
from zipbayes.display import Grid, interval, number
from zipbayes.report.parts import parts


@quietly
def ratio_grids(comparison: Comparison) -> dict[str, Grid]:
    """A table for each part whose link makes ratios of its coefficients, by its caption."""
    layout, level = comparison.problem.layout, f"{100 * comparison.mle.level:g}% interval"
    grids = {}
    for part in parts(layout).values():
        if part.ratio is None:
            continue
        rows = []
        for slope in part.slopes:
            name = layout.names[slope.index]
            mle, post = comparison.mle.parameters[name], comparison.parameters.summaries[name]
            # The median, unlike the mean, of a ratio is that of its coefficient, exponentiated.
            rows.append(
                [
                    slope.term,
                    *_cells(mle.estimate, mle.lower, mle.upper),
                    *_cells(post.median, post.lower, post.upper),
                ]
            )
        caption = (
            f"{part.ratio.capitalize()}s for {part.outcome}: the factor that one unit more of a "
            "term brings."
        )
        grids[caption] = Grid(["Term", "MLE", level, "Post. median", level], rows)
    return grids


def _cells(*coefficients: float) -> list[str]:
    ratio, lower, upper = np.exp(coefficients).tolist()
    if upper > 100 * lower:  # no one decimal place suits ends that are powers of ten apart
        return [number(ratio, ratio), f"[{number(lower, lower)}, {number(upper, upper)}]"]
    spread = (upper - lower) / 4
    return [number(ratio, spread), interval(lower, upper, spread)]
