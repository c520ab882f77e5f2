"""Running totals and maxima down a list, for many resamples at once.

NumPy's own take one number at a time. Cut into blocks that advance together, a list goes through SIMD.
"""

import numpy as np

from sequester.values import Floats, Ints

BLOCK = 16


class Running:
    """A list whose rows weigh as much as their groups, and the places in it at which totals are wanted."""

    def __init__(self, group: Ints, stops: Ints) -> None:
        spans = len(group) // BLOCK**2 + 1  # of BLOCK blocks each
        padded = np.zeros(spans * BLOCK**2, np.int32)
        padded[1 : len(group) + 1] = group
        self._group = np.ascontiguousarray(padded.reshape(spans, BLOCK, BLOCK).T, np.intp)
        self._block = stops // BLOCK % BLOCK * spans + stops // BLOCK**2
        self._row = stops % BLOCK * BLOCK * spans + self._block

    def totals(self, weights: Ints) -> Ints:
        """Return the weight of the rows before each stop, plus a constant for each resample, as stops x resamples."""
        narrow = np.min_scalar_type(BLOCK * int(weights.max(initial=0)))
        in_block = _added_up(np.ascontiguousarray(weights, narrow).take(self._group, axis=0))
        before = _added_up(in_block[-1].astype(np.int32))
        before += np.cumsum(before[-1], axis=0, dtype=np.int32) - before[-1]
        before -= in_block[-1]
        totals: Ints = before.reshape(-1, weights.shape[1]).take(self._block, axis=0)
        totals += in_block.reshape(-1, weights.shape[1]).take(self._row, axis=0)
        return totals


def _added_up(planes: Ints) -> Ints:
    for step in range(1, BLOCK):
        planes[step] += planes[step - 1]
    return planes


def highest_from_here(values: Floats) -> Floats:
    """Raise each row, in place, to the highest of the rows from it to the end."""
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
