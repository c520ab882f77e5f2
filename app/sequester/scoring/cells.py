"""Evidence and truth in, a cell for each collection and metric out."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sequester.errors import Refusal
from sequester.scoring import charts, classification, detection, ratings
from sequester.scoring.bootstrap import Scope, scopes_of_some
from sequester.scoring.calibration import calibrated
from sequester.scoring.classes import restricted
from sequester.scoring.estimates import Curve, Estimate, Scorer, weighted_mean
from sequester.spec.metrics import Task, is_built_in, operator_metric, task_of
from sequester.values import ChartReadings, ClassScores, Detections, Evidence, Floats, ItemValues, Ratings, Truth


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
        """The cell as the API and the commands print it."""
        value = self.value if decimals is None or self.value is None else round(self.value, decimals)
        return {"judge": self.judge, "collection": self.collection, "metric": self.metric, "value": value}


def measure(
    evidence: Evidence,
    truth: Truth,
    metrics: Sequence[str],
    *,
    judge: str | None = None,
    pooled: bool = False,
    resamples: int = 1000,
    only: Container[int] | None = None,
) -> list[Measured]:
    """Cells by collection, then in the order of `metrics`. `pooled` adds ALL where there are several collections."""
    metrics = list(dict.fromkeys(metrics))
    scorers = _scorers(evidence, truth, metrics)
    cells = []
    chosen = [item for item in _judged(evidence, truth) if only is None or item in only]
    for scope in scopes_of_some(truth.items, chosen, pooled, resamples):
        scores = {metric: score for scorer in scorers for metric, score in scorer(scope).items()}
        cells += [_cell(judge, scope, metric, scores[metric]) for metric in metrics]
    return cells


def _judged(evidence: Evidence, truth: Truth) -> Sequence[int]:
    """The items that the judge looked at. Ratings that are still to come have their cells, with no value."""
    if isinstance(evidence, ChartReadings):
        return sorted(set(truth.charts.item.tolist())) if truth.charts else []
    if isinstance(evidence, Ratings):
        return sorted(set(evidence.item.tolist())) or truth.scenes
    return range(len(truth.items))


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


def _operators(evidence: Evidence, truth: Truth, metrics: Sequence[str]) -> Scorer:
    if isinstance(evidence, Detections) and truth.boxes:
        evidence = restricted(evidence, truth.boxes.classes)

    def score(scope: Scope, metric: str) -> Estimate:
        values = []
        for weights in [scope.whole, *scope.batches(len(truth.items))]:
            of_items = np.where(scope.group >= 0, weights[scope.group].T, 0).astype(np.float64)
            values.append(np.asarray(operator_metric(metric).measure(evidence, truth, of_items), np.float64))
            if values[-1].shape != (len(of_items),):
                raise Refusal(f"The metric {metric!r} must return one value for each row of its weights.")
        return Estimate(float(values[0][0]), np.concatenate(values)[1:], np.bincount(scope.group[scope.group >= 0]))

    return lambda scope: {metric: score(scope, metric) for metric in metrics}


_KINDS: dict[type[Evidence], tuple[Task, Callable[[Any, Truth, Sequence[str]], Scorer]]] = {
    Detections: ("detection", detection.scorer),
    ClassScores: ("classification", classification.scorer),
    ItemValues: ("reference", _item_means),
    ChartReadings: ("charts", charts.scorer),
    Ratings: ("raters", ratings.scorer),
}
EVIDENCE: dict[str, type[Evidence]] = {task: kind for kind, (task, _) in _KINDS.items()}


def _scorers(evidence: Evidence, truth: Truth, metrics: Sequence[str]) -> list[Scorer]:
    task, built_in = _KINDS[type(evidence)]
    for metric in metrics:
        if task_of(metric) != task:
            raise Refusal(f"{metric} is a {task_of(metric)} metric, and this is a {task} task. Choose another metric.")
    ours = [metric for metric in metrics if is_built_in(metric) or task == "reference"]
    theirs = [metric for metric in metrics if metric not in ours]
    return [make(evidence, truth, names) for make, names in ((built_in, ours), (_operators, theirs)) if names]
