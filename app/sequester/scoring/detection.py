"""map@T and coco-ap, from detections."""

from collections.abc import Iterable, Sequence

import numpy as np

from sequester.errors import Refusal
from sequester.scoring import matching
from sequester.scoring.bootstrap import Scope, batches
from sequester.scoring.classes import restricted
from sequester.scoring.matching import Matches
from sequester.scoring.precision import Covered, Envelope, Ranked, all_points, coco_points
from sequester.scoring.running import Running
from sequester.scoring.scores import Curve, Score, Scorer
from sequester.spec.metrics import threshold_of
from sequester.values import Detections, Floats, Ints, Truth, TruthBoxes

CURVE_POINTS = 100
BUDGET = 1 << 24  # detections x resamples at a time


def scorer(evidence: Detections, truth: Truth, metrics: Sequence[str]) -> Scorer:
    boxes = truth.boxes
    if boxes is None:
        raise Refusal(f"{metrics[0]} needs labelled boxes, and this dataset has none.")
    detections = restricted(evidence, boxes.classes)
    if not (np.isfinite(detections.xyxy).all() and np.isfinite(detections.score).all()):
        raise Refusal("Some boxes or scores are not finite. Check the model that gave them.")
    ranked = matching.ranking(detections)
    item, label = detections.item[ranked], detections.label[ranked]
    thresholds = {metric: at for metric in metrics if (at := threshold_of(metric))}
    voc = matching.voc(detections, ranked, boxes, list(thresholds.values())) if thresholds else None
    coco = matching.coco(detections, ranked, boxes) if "coco-ap" in metrics else None

    def score(scope: Scope) -> dict[str, Score]:
        scores = {}
        if voc:
            table = _Table(scope, boxes, item, label, voc, all_points)
            scores = {metric: table.score(slice(at, at + 1)) for at, metric in enumerate(thresholds)}
        if coco:
            scores["coco-ap"] = _Table(scope, boxes, item, label, coco, coco_points).score(slice(None))
        return scores

    return score


class _Table:
    """AP by threshold and class within one scope: on the whole of it, and in each resample."""

    def __init__(
        self, scope: Scope, boxes: TruthBoxes, item: Ints, label: Ints, matches: Matches, covered: Covered
    ) -> None:
        self._names, self._covered, self._thresholds = boxes.classes, covered, len(matches.hit)
        counted = np.flatnonzero(~boxes.difficult & (scope.group[boxes.item] >= 0))
        counted = counted[np.argsort(boxes.label[counted], kind="stable")]
        self._truth = Running(scope.group[boxes.item[counted]])
        self._bounds = boxes.label[counted].searchsorted(np.arange(len(boxes.classes) + 1))
        self._boxes = np.diff(self._bounds)

        group = scope.group[item]
        if (group < 0).any():
            rows = np.flatnonzero(group >= 0)
            label, group = label[rows], group[rows]
            matches = Matches(matches.hit.take(rows, axis=1), matches.ignored.take(rows, axis=1))
        ranked = Ranked(label, group, matches)

        self._envelopes = list(ranked.envelopes(scope.whole, np.float64))
        self._whole = self._areas(self._envelopes, scope.whole)
        each = len(label) + 4 * self._thresholds * len(counted) + scope.groups
        parts = [scope.weights[:, some] for some in batches(scope.weights.shape[1], each, BUDGET)]
        areas = [self._areas(ranked.envelopes(weights, np.float32), weights) for weights in parts]
        self._resampled = np.concatenate([self._whole[..., :0], *areas], axis=2)

    def _areas(self, envelopes: Iterable[Envelope], weights: Ints) -> Floats:
        """Thresholds x classes x resamples, NaN where a class has no truth."""
        boxes = np.diff(self._truth.totals(weights, self._bounds), axis=0)
        divisor = np.maximum(boxes, 1).astype(np.float32)
        areas = np.zeros((self._thresholds, *boxes.shape))
        for envelope in envelopes:
            areas[envelope.threshold, envelope.label] = envelope.area(divisor[envelope.label], self._covered)
        return np.where(boxes > 0, areas, np.nan)

    def score(self, thresholds: slice) -> Score:
        """The mean over these thresholds, with the curves of the first."""
        labels = np.flatnonzero(self._boxes)
        if not len(labels):
            return Score(np.nan, np.empty(0))
        whole = self._whole[thresholds, labels].mean(axis=0)
        resampled = self._resampled[thresholds, labels].mean(axis=0)
        names = [self._names[label] for label in labels]
        curves = {name: Curve([], []) for name in names}
        for envelope in self._envelopes:
            if envelope.threshold == (thresholds.start or 0):
                curves[self._names[envelope.label]] = _curve(envelope, self._boxes[envelope.label])
        resamples = np.where(np.isnan(resampled), whole, resampled).mean(axis=0)
        return Score(float(whole.mean()), resamples, dict(zip(names, whole[:, 0].tolist(), strict=True)), curves)


def _curve(envelope: Envelope, boxes: int) -> Curve:
    recall, precision = envelope.found[:, 0] / boxes, envelope.precision[:, 0]
    if len(recall) > CURVE_POINTS:
        kept = np.unique(recall.searchsorted(np.linspace(recall[0], recall[-1], CURVE_POINTS)))
        recall, precision = recall[kept], precision[kept]
    return Curve(recall.tolist(), precision.tolist())
