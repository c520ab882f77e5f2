"""`rating` and `unweighted-rating`: means over an item's ratings, then over items."""

from collections.abc import Sequence

import numpy as np

from sequester.scoring.bootstrap import FEWEST_GROUPS, Scope, draw
from sequester.scoring.estimates import Estimate, Scorer
from sequester.spec.metrics import RATERS, RATING
from sequester.values import Floats, Ratings, Truth

_NONE = np.empty(0, np.int64)
UNRATED = Ratings(0, _NONE, _NONE, _NONE, np.empty(0))


def weights(times: Floats) -> Floats:
    """Of one rater's answers: 1 at that rater's median time, towards 2 for the quickest and 0 for the slowest."""
    median = np.median(times)
    return np.asarray(2 * median / (median + times))


def scorer(evidence: Ratings, truth: Truth, metrics: Sequence[str]) -> Scorer:
    values = {metric: evidence.rating * (evidence.weight if metric == RATING else 1.0) for metric in metrics}
    return lambda scope: {metric: _mean(scope, evidence, values[metric]) for metric in metrics}


def _mean(scope: Scope, ratings: Ratings, values: Floats) -> Estimate:
    """Groups and raters are drawn apart, and an answer counts as often as both were drawn."""
    rows = scope.group[ratings.item] >= 0
    item, rater, values = ratings.item[rows], ratings.rater[rows], values[rows]
    if not len(item):
        return Estimate(np.nan, np.empty(0), np.empty(0))
    group, share = scope.group[item], 1 / np.bincount(item)[item]
    sums = np.stack([values * share, share])
    resamples = np.empty(scope.weights.shape[1] if ratings.raters >= FEWEST_GROUPS else 0)
    for at, raters in enumerate(draw(RATERS, ratings.raters, len(resamples)).T):
        total, weight = np.einsum("sa,a,a->s", sums, scope.weights[group, at], raters[rater])
        resamples[at] = total / weight if weight else np.nan
    # The interval is widened for whichever there are fewer of, in effect.
    shares = max((np.bincount(unit, share) for unit in (group, rater)), key=lambda each: float((each**2).sum()))
    return Estimate(float(sums[0].sum() / sums[1].sum()), resamples, shares, raters=ratings.raters)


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
