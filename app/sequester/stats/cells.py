"""Computes a cell for each collection and metric from evidence and truth."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from sequester.errors import Refusal
from sequester.plugins.metrics import metric_named
from sequester.plugins.tasks import tasks
from sequester.stats.bootstrap import Scope, scopes_of_some
from sequester.stats.calibration import calibrated
from sequester.stats.estimates import Curve, Estimate, Scorer, weighted_mean
from sequester.values import Floats, ItemValues, Truth


@dataclass(frozen=True)
class Measured:
    judge: str | None
    collection: str
    metric: str
    value: float | None  # None where it is undefined
    groups: int
    resamples: Floats | None = None  # paired with those of every other cell on the same truth
    per_class: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)

    def shown(self, decimals: int | None = None) -> dict[str, Any]:
        """Return the cell as the API and the commands print it."""
        value = self.value if decimals is None or self.value is None else round(self.value, decimals)
        return {"judge": self.judge, "collection": self.collection, "metric": self.metric, "value": value}


def measure(
    evidence: Any,
    truth: Truth,
    metrics: Sequence[str],
    *,
    judge: str | None = None,
    pooled: bool = False,
    resamples: int = 1000,
    only: Container[int] | None = None,
) -> list[Measured]:
    """Return cells by collection, then in the order of `metrics`. `pooled` adds ALL where there are several
    collections.
    """
    metrics = list(dict.fromkeys(metrics))
    scorers = _scorers(evidence, truth, metrics)
    cells = []
    judged = tasks()[metric_named(metrics[0]).task].judged_items(evidence, truth)
    chosen = [item for item in judged if only is None or item in only]
    for scope in scopes_of_some(truth.items, chosen, pooled, resamples):
        scores = {metric: score for scorer in scorers for metric, score in scorer(scope).items()}
        cells += [_cell(judge, scope, metric, scores[metric]) for metric in metrics]
    return cells


def _cell(judge: str | None, scope: Scope, metric: str, score: Estimate) -> Measured:
    if not math.isfinite(score.value):
        return Measured(judge, scope.collection, metric, None, scope.groups)
    resamples = calibrated(score).astype(np.float32) if len(score.resamples) else None
    groups = min(scope.groups, score.raters or scope.groups)
    return Measured(judge, scope.collection, metric, score.value, groups, resamples, score.per_class, score.curves)


def _item_means(evidence: ItemValues, truth: Truth, metrics: Sequence[str]) -> Scorer:
    def score(scope: Scope, metric: str) -> Estimate:
        inside = scope.group >= 0
        return weighted_mean(scope, scope.group[inside], evidence.values[metric][inside], np.ones(inside.sum()))

    return lambda scope: {metric: score(scope, metric) for metric in metrics}


def _by_weights(evidence: Any, truth: Truth, metrics: Sequence[str]) -> Scorer:
    def score(scope: Scope, metric: str) -> Estimate:
        values, function = [], cast(Callable[..., Floats], metric_named(metric).measure)
        for weights in [scope.whole, *scope.batches(len(truth.items))]:
            of_items = np.where(scope.group >= 0, weights[scope.group].T, 0).astype(np.float64)
            values.append(np.asarray(function(evidence, truth, of_items), np.float64))
            if values[-1].shape != (len(of_items),):
                raise Refusal(f"The metric {metric!r} must return one value for each row of its weights.")
        return Estimate(float(values[0][0]), np.concatenate(values)[1:], np.bincount(scope.group[scope.group >= 0]))

    return lambda scope: {metric: score(scope, metric) for metric in metrics}


def _scorers(evidence: Any, truth: Truth, metrics: Sequence[str]) -> list[Scorer]:
    """Return the scorers of these metrics. Metrics with the same scorer are computed together, to share work."""
    names = defaultdict(list)
    for metric in map(metric_named, metrics):
        if not isinstance(evidence, tasks()[metric.task].evidence):
            raise Refusal(f"{metric.name} is a {metric.task} metric, and this is another task. Choose another metric.")
        names[metric.scorer or (_by_weights if metric.measure else _item_means)].append(metric.name)
    return [make(evidence, truth, own) for make, own in names.items()]
