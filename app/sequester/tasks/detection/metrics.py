"""map@T and coco-ap, from detections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from sequester.errors import Refusal
from sequester.plugins.metrics import Metric, Reference, Sweep
from sequester.stats.bootstrap import Scope
from sequester.stats.estimates import Curve, Estimate, Scorer
from sequester.stats.threads import started
from sequester.tasks.detection import matching, reference
from sequester.tasks.detection.evidence import renamed
from sequester.tasks.detection.matching import Matches
from sequester.tasks.detection.precision import Area, Envelope, Ranked, all_points, coco_points
from sequester.tasks.detection.running import Running
from sequester.values import Detections, Ints, Truth, TruthBoxes

CURVE_POINTS = 100
BUDGET = 1 << 25  # detections x resamples at a time
PART, MOST_PARTS = 100_000, 8  # detections that one thread matches; each part sorts all the truth again


def threshold_of(metric: str) -> float | None:
    """Return the T of `map@T`, or None for any other name."""
    return float(metric[4:]) if re.fullmatch(r"map@(1|0\.[0-9]{0,5}[1-9])", metric) else None


def parse(name: str) -> Metric | None:
    if name == "coco-ap":
        plain, at = Reference("pycocotools", reference.coco_ap), None
    elif at := threshold_of(name):
        plain = Reference("plain loop", partial(reference.mean_ap, at))
    else:
        return None
    sweep, title = Sweep("mAP", "IoU threshold", at) if at else None, f"AP at IoU {at or 0.5:g}"
    return Metric(
        name=name, task="detection", scorer=scorer, reference=plain, leads=at == 0.5, sweep=sweep, item_title=title
    )


def advice(typed: str) -> str | None:
    if found := re.fullmatch(r"m?ap[\s@_]*([0-9]{0,3}\.?[0-9]{1,9})", typed):
        number = Decimal(found[1])
        if threshold_of(meant := f"map@{(number / 100 if number >= 5 else number).normalize():f}"):
            return f"Write {meant!r}."
    if re.match(r"m?ap(@|$)", typed):
        return "Write map@T with one IoU threshold above 0 and up to 1, as in 'map@0.5', or 'coco-ap' for 0.5 to 0.95."
    return None


def scorer(evidence: Detections, truth: Truth, metrics: Sequence[str]) -> Scorer:
    boxes = truth.boxes
    if boxes is None:
        raise Refusal(f"{metrics[0]} needs labelled boxes, and this dataset has none.")
    detections = renamed(evidence, {}, boxes.classes)
    if not (np.isfinite(detections.xyxy).all() and np.isfinite(detections.score).all()):
        raise Refusal("Some boxes or scores are not finite. Check the model that gave them.")
    thresholds = {metric: at for metric in metrics if (at := threshold_of(metric))}
    searches = [started(partial(matching.nearest, part, boxes)) for part in _parts(detections) if thresholds]
    ranked = matching.ranking(detections)
    item, label = detections.item[ranked], detections.label[ranked]
    voc = None
    if thresholds:
        iou, box = map(np.concatenate, zip(*(search.result() for search in searches), strict=True))
        voc = matching.voc(iou, box, ranked, boxes, list(thresholds.values()))
    coco = matching.coco(detections, ranked, boxes) if "coco-ap" in metrics else None

    def score(scope: Scope) -> dict[str, Estimate]:
        scores = {}
        if voc:
            table = _Table(scope, boxes, item, label, voc, all_points)
            scores = {metric: table.score(slice(at, at + 1)) for at, metric in enumerate(thresholds)}
        if coco:
            scores["coco-ap"] = _Table(scope, boxes, item, label, coco, coco_points).score(slice(0, None))
        return scores

    return score


def _parts(found: Detections) -> Iterator[Detections]:
    """Split the detections into parts for threads. There is always at least one part."""
    size = max(PART, len(found.item) // MOST_PARTS)
    for start in range(0, max(len(found.item), 1), size):
        yield found.some(slice(start, start + size))


class _Table:
    """AP by threshold and class within one scope. Column 0 is the set as it is, and the others are its resamples."""

    def __init__(self, scope: Scope, boxes: TruthBoxes, item: Ints, label: Ints, matches: Matches, area: Area) -> None:
        group = scope.group[item]
        if (group < 0).any():
            rows = np.flatnonzero(group >= 0)
            label, group = label[rows], group[rows]
            matches = Matches(matches.hit.take(rows, axis=1), matches.ignored.take(rows, axis=1))
        ranked = Ranked(label, group, matches)

        counted = np.flatnonzero(~boxes.difficult & (scope.group[boxes.item] >= 0))
        counted = counted[np.argsort(boxes.label[counted], kind="stable")]
        box_group = scope.group[boxes.item[counted]]
        labels, sizes = np.unique(boxes.label[counted], return_counts=True)
        self._rows = {label: row for row, label in enumerate(labels.tolist())}
        self._names = [boxes.classes[label] for label in self._rows]
        self._shares = np.bincount(box_group, (1 / sizes).repeat(sizes))

        parts = scope.batches(len(label) + 4 * len(matches.hit) * len(counted) + scope.groups, BUDGET)
        truth = Running(box_group, np.r_[0, sizes.cumsum()])
        self._boxes = np.hstack([np.diff(truth.totals(weights), axis=0) for weights in [scope.whole, *parts]])
        self._areas = np.zeros((len(matches.hit), *self._boxes.shape))
        self._whole = list(ranked.envelopes(scope.whole, np.float64))
        self._fill(slice(0, 1), self._whole, area)
        start, filling = 1, []
        for weights in parts:
            columns = slice(start, start := start + weights.shape[1])
            filling.append(started(partial(self._fill, columns, ranked.envelopes(weights, np.float32), area)))
        for batch in filling:
            batch.result()

    def _fill(self, columns: slice, envelopes: Iterable[Envelope], area: Area) -> None:
        boxes = np.maximum(self._boxes[:, columns], 1)
        for envelope in envelopes:
            row = self._rows[envelope.label]
            self._areas[envelope.threshold, row, columns] = area(envelope, boxes[row])

    def score(self, thresholds: slice) -> Estimate:
        """Return the mean over these thresholds, with the curves of the first."""
        areas = self._areas[thresholds].mean(axis=0)
        # Each box keeps the share that it has in the whole set. A class of one video has the same AP however often
        # that video is drawn, so in a plain mean of classes it would seem certain.
        shares = self._boxes / self._boxes[:, :1]
        with np.errstate(invalid="ignore"):
            means = (areas * shares).sum(axis=0) / shares.sum(axis=0)
        curves = {name: Curve([], []) for name in self._names}
        for envelope in self._whole:
            if envelope.threshold == thresholds.start:
                row = self._rows[envelope.label]
                curves[self._names[row]] = _curve(envelope, self._boxes[row, 0])
        per_class = dict(zip(self._names, areas[:, 0].tolist(), strict=True))
        return Estimate(
            float(means[0]), means[1:], self._shares, rate=True, biased=True, per_class=per_class, curves=curves
        )


def _curve(envelope: Envelope, boxes: int) -> Curve:
    recall, precision = envelope.found[:, 0] / boxes, envelope.precision[:, 0]
    if len(recall) > CURVE_POINTS:
        kept = np.unique(recall.searchsorted(np.linspace(recall[0], recall[-1], CURVE_POINTS)))
        recall, precision = recall[kept], precision[kept]
    return Curve(recall.tolist(), precision.tolist())
