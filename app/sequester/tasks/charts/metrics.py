"""`contrast`, `resolution` and `delta-e`: means over a chart's regions, then over charts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sequester.stats.bootstrap import Scope
from sequester.stats.estimates import Estimate, Scorer, weighted_mean
from sequester.values import ChartMeasurements, ChartRegions, Floats, Ints, Truth

RESOLVED = 0.1  # the contrast from which lines count as seen


def scorer(evidence: ChartMeasurements, truth: Truth, metrics: Sequence[str]) -> Scorer:
    regions = truth.charts
    return lambda scope: {name: _score(name, scope, regions, evidence.values) for name in metrics} if regions else {}


def _score(metric: str, scope: Scope, regions: ChartRegions, measurements: Floats) -> Estimate:
    rows = (scope.group[regions.item] >= 0) & ((regions.period == 0) == (metric == "delta-e"))
    item, period, values = regions.item[rows], regions.period[rows], measurements[rows]
    if metric == "resolution":
        values = _finest_resolved(item, period, values)
    score = weighted_mean(scope, scope.group[item], values, 1 / np.bincount(item)[item])
    if metric != "contrast":
        return score
    frequencies = np.array([f"{1 / each:.3g} cycles/px" for each in period])
    coarsest_first = dict.fromkeys(frequencies[np.argsort(-period)].tolist())
    return replace(score, per_class={name: float(values[frequencies == name].mean()) for name in coarsest_first})


def _finest_resolved(item: Ints, period: Floats, contrast: Floats) -> Floats:
    """Return the finest resolved frequency of each row's chart, in cycles a pixel.

    Lines that appear again beyond a lost grating are not real, and do not count.
    """
    lost, finest = np.zeros((2, item.max(initial=0) + 1))
    np.maximum.at(lost, item, np.where(contrast < RESOLVED, period, 0))
    np.maximum.at(finest, item, np.where(period > lost[item], 1 / period, 0))
    return np.asarray(finest[item])
