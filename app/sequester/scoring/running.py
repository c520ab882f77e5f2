"""Running totals of the weights of a list's rows, for many resamples at once."""

import numpy as np

from sequester.values import Ints

BLOCK = 16


class Running:
    """np.cumsum adds one number at a time. Cut into blocks that advance together, the list is added with SIMD."""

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
        block, step = np.divmod(stops, BLOCK)
        totals: Ints = before.take(block, axis=0)
        totals += within.reshape(-1, weights.shape[1]).take(step * len(before) + block, axis=0)
        return totals
