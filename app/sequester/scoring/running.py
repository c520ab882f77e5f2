"""Running totals and maxima down a list, for many resamples at once.

NumPy's own take one number at a time. Cut into blocks that advance together, a list goes through SIMD.
"""

import numpy as np

from sequester.values import Floats, Ints

BLOCK = 16


class Running:
    """A list whose rows weigh as much as their groups."""

    def __init__(self, group: Ints) -> None:
        padded = np.zeros((len(group) // BLOCK + 1) * BLOCK, np.intp)
        padded[1 : len(group) + 1] = group
        self._group = np.ascontiguousarray(padded.reshape(-1, BLOCK).T)

    def totals(self, weights: Ints, stops: Ints) -> Ints:
        """Stops x resamples: the weight of the rows before each stop, plus a constant for each resample."""
        within = weights.astype(np.uint16).take(self._group, axis=0)
        for step in range(1, BLOCK):
            within[step] += within[step - 1]
        before = np.cumsum(within[-1], axis=0, dtype=np.int32) - within[-1]
        block, offset = np.divmod(stops, BLOCK)
        totals: Ints = before.take(block, axis=0)
        totals += within.reshape(-1, weights.shape[1]).take(offset * len(before) + block, axis=0)
        return totals


def highest_from_here(values: Floats) -> Floats:
    """Raises each row, in place, to the highest of those from it to the end."""
    backwards = values[::-1]
    if len(values) < 2 * BLOCK or values.shape[1] < BLOCK:
        np.maximum.accumulate(backwards, axis=0, out=backwards)
        return values
    for step in reversed(range(BLOCK - 1)):
        following = values[step + 1 :: BLOCK]
        rows = values[step::BLOCK][: len(following)]
        np.maximum(rows, following, out=rows)
    later = highest_from_here(values[BLOCK::BLOCK].copy())
    blocks = values[: len(later) * BLOCK].reshape(len(later), BLOCK, -1)
    np.maximum(blocks, later[:, None], out=blocks)
    return values
