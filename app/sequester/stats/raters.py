"""How much each answer of a rater weighs, and how well raters agree."""

from collections.abc import Sequence

import numpy as np

from sequester.values import Floats


def weights(times: Floats) -> Floats:
    """Of one rater's answers: 1 at that rater's median time, towards 2 for the quickest and 0 for the slowest."""
    median = np.median(times)
    return np.asarray(2 * median / (median + times))


def agreement(pairs: Sequence[str], ratings: Sequence[int]) -> float | None:
    """Krippendorff's alpha on an interval scale: 1 where raters agree on every pair, 0 where they do only by chance."""
    _, pair, counts = np.unique(np.array(pairs), return_inverse=True, return_counts=True)
    shared = counts[pair] > 1
    pair, values = pair[shared], np.array(ratings, float)[shared]
    if len(set(values.tolist())) < 2:
        return None
    means = np.bincount(pair, values)[pair] / counts[pair]
    within = ((values - means) ** 2 * counts[pair] / (counts[pair] - 1)).mean()
    return float(1 - within / values.var(ddof=1))
