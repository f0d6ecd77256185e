"""What every numerical module needs from NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Starts and trial steps may leave a parameter's range. They show as NaN, which the caller drops.
quietly = np.errstate(all="ignore")

# glibc hands freed memory back to the system until it has seen a block this large freed (see
# mallopt). Fetching the pages anew for each temporary array would double the time of a pass.
np.empty(30 << 20, np.uint8)


def evenly_spaced(draws: Array, most: int) -> Array:
    """At most so many of `draws`, from first to last."""
    return draws[np.linspace(0, len(draws) - 1, min(most, len(draws))).astype(int)]
