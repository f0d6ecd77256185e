"""Every row as a point or, where points would merge, as shading."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from zipbayes.arrays import Array

MOST_POINTS = 3000
CELLS = (180, 110)
LONE_SHADE = 0.35  # the opacity of a cell with one observation, so that an outlier shows


def cloud(ax: Axes, x: Array, y: Array, frequencies: Array, colour: str, label: str) -> None:
    dots = partial(ax.plot, ls="none", marker="o", color=colour, mew=0, alpha=0.55, label=label)
    if len(x) <= MOST_POINTS:
        roomy = len(x) < 700 and ax.bbox.width > 2.5 * ax.figure.dpi
        dots(x, y, ms=3.5 if roomy else 2.2)
        return
    counts, across, up = np.histogram2d(x, y, CELLS, weights=frequencies)
    image = np.empty((*counts.T.shape, 4))
    image[..., :3] = to_rgb(colour)
    depth = np.log(counts.T.clip(1)) / np.log(max(counts.max(), 2))
    image[..., 3] = np.where(counts.T > 0, LONE_SHADE + (1 - LONE_SHADE) * depth, 0)
    extent = (across[0], across[-1], up[0], up[-1])
    ax.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    dots([], [], ms=3.5)  # for the legend
    ax.use_sticky_edges = False
    ax.autoscale()
