"""Finding a burn-in that was left in."""

import numpy as np

from zipbayes.arrays import Array, quietly

FIRST_DRAWS = 3  # are looked at, since a start may be typical and the next draws far off
MARGIN = 0.5  # sds; without it, one right chain in some hundreds would start beyond by chance
MOST_STACKED = 8  # chains in one table with nothing to tell them apart
SHORTEST_STACKED = 100  # draws of each


@quietly
def burn_in(values: Array, extremes: Array) -> int:
    """How many draws to drop from one chain's quantities, (draws, quantities): at most half.

    There is a burn-in if the chain starts beyond both its own second half and the `extremes` of
    the right posterior. It is taken to last twice as long as every quantity needs to cross its
    later median.
    """
    half = len(values) // 2
    late, first = values[half:], values[:FIRST_DRAWS]
    both, margin = np.vstack([late, extremes]), MARGIN * late.std(0)
    if not ((first < both.min(0) - margin) | (first > both.max(0) + margin)).any():
        return 0
    sides = np.sign(values - np.median(late, 0))
    start = FIRST_DRAWS - 1
    crossed = (sides[start:] != sides[start]) | (sides[start:] == 0)
    return min(2 * (start + int(crossed.argmax(0).max())), half)


def stacked_chains(values: Array, extremes: Array) -> int:
    """How many chains of equal length lie end to end here, if their burn-ins give them away."""
    for count in range(MOST_STACKED, 1, -1):
        if len(values) % count == 0 and len(values) >= count * SHORTEST_STACKED:
            restarts = [burn_in(part, extremes) > 0 for part in np.split(values, count)[1:]]
            if np.mean(restarts) > 0.5:
                return count
    return 1
