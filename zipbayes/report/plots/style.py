"""One look for each engine, in every plot. The colours are Okabe and Ito's, safe for all eyes."""

from typing import Any

EM, POSTERIOR = "#D55E00", "#0072B2"
PULL, SKEW, SKY = "#CC79A7", "#009E73", "#56B4E9"
INK, MUTED, DATA, WASH = "#1F2933", "#66717D", "#CBD2D9", "#EFF2F5"

SMALL, NORMAL, LARGE = 8.5, 9.5, 11.5  # font sizes

# The shapes differ too, for print in black and white.
EM_MARK: dict[str, Any] = {"color": EM, "marker": "D", "markersize": 5}
POSTERIOR_MARK: dict[str, Any] = {"color": POSTERIOR, "marker": "o", "markersize": 6}
BAND: dict[str, Any] = {"color": POSTERIOR, "alpha": 0.22, "linewidth": 0}
# The two curves often coincide, and dashes let both show.
EM_LINE: dict[str, Any] = {"color": EM, "linewidth": 1.9, "dashes": (2.6, 2), "zorder": 3}
POSTERIOR_LINE: dict[str, Any] = {"color": POSTERIOR, "linewidth": 1.7}
