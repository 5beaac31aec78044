"""Intervals from blocks of snapshots, since neighbours in time are not independent."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

MOST_BLOCKS = 10
BLOCK_SPAN_PLUS = 100.0
"""About the life of a near-wall eddy, in viscous times."""


def assign_blocks(times: NDArray[np.float64]) -> NDArray[np.int64]:
    """The block of each snapshot: runs of neighbours, each long enough to be independent of the next.

    >>> assign_blocks(50.0 * np.arange(6)).tolist()
    [0, 0, 1, 1, 2, 2]
    """
    steps = np.minimum(np.abs(np.diff(times)), BLOCK_SPAN_PLUS)
    span = steps.sum() * times.size / max(steps.size, 1)
    count = int(np.clip(span // BLOCK_SPAN_PLUS, 1, MOST_BLOCKS))
    return np.arange(times.size) * count // times.size


def half_interval(of_blocks: ArrayLike) -> float | None:
    """Half the width of Student's 95% interval for the mean. None for two blocks, where it says nothing."""
    values = np.asarray(of_blocks)
    if values.size < 3:
        return None
    return float(stdtrit(values.size - 1, 0.975) * values.std(ddof=1) / np.sqrt(values.size))
