"""`rating` and `unweighted-rating`: means over an item's ratings, then over items."""

from collections.abc import Sequence

import numpy as np

from sequester.stats.bootstrap import FEWEST_GROUPS, Scope, draw
from sequester.stats.estimates import Estimate, Scorer
from sequester.values import Floats, Ratings, Truth

RATERS, RATING = "raters", "rating"
_NONE = np.empty(0, np.int64)
UNRATED = Ratings(0, _NONE, _NONE, _NONE, np.empty(0))


def scorer(evidence: Ratings, truth: Truth, metrics: Sequence[str]) -> Scorer:
    values = {metric: evidence.rating * (evidence.weight if metric == RATING else 1.0) for metric in metrics}
    return lambda scope: {metric: _mean(scope, evidence, values[metric]) for metric in metrics}


def _mean(scope: Scope, ratings: Ratings, values: Floats) -> Estimate:
    """Return the mean rating. Groups and raters are drawn separately, and an answer's weight is the product."""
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
