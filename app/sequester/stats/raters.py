"""How much each answer of a rater weighs, and how well raters agree."""

from collections.abc import Sequence

import numpy as np

from sequester.values import Floats


def weights(times: Floats) -> Floats:
    """Return the weights of one rater's answers: 1 at the median time, towards 2 if quick and 0 if slow."""
    median = np.median(times)
    return np.asarray(2 * median / (median + times))


def agreement(pairs: Sequence[str], ratings: Sequence[int]) -> float | None:
    """Return Krippendorff's alpha on an interval scale: 1 for full agreement, and 0 for agreement by chance."""
    _, pair, counts = np.unique(np.array(pairs), return_inverse=True, return_counts=True)
    shared = counts[pair] > 1
    pair, values = pair[shared], np.array(ratings, float)[shared]
    if len(set(values.tolist())) < 2:
        return None
    means = np.bincount(pair, values)[pair] / counts[pair]
    within = ((values - means) ** 2 * counts[pair] / (counts[pair] - 1)).mean()
    return float(1 - within / values.var(ddof=1))
