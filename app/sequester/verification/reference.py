"""Each metric as its definition reads, or as the usual library computes it. Slow, and meant to be read."""

import contextlib
import io
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.metrics import label_ranking_average_precision_score

from sequester.spec.metrics import threshold_of
from sequester.values import ClassScores, Detections, Evidence, ItemValues, Objects, Pixels, Truth, TruthBoxes

Items = Collection[int]


def value(metric: str, evidence: Evidence, truth: Truth, items: Items) -> tuple[float | None, str] | None:
    """The value on these items, and what computed it. None for a metric that has no second implementation.

    Detections must be labelled with the truth's classes.
    """
    if isinstance(evidence, Detections) and truth.boxes:
        if threshold := threshold_of(metric):
            return _mean(voc_aps(evidence, truth.boxes, items, threshold).values()), "plain loop"
        if metric == "coco-ap":
            return coco_ap(evidence, truth.boxes, items), "pycocotools"
    if isinstance(evidence, ClassScores) and truth.objects:
        if metric == "lrap":
            return _mean(lraps(evidence, truth.objects, items).values()), "scikit-learn"
        if metric in ("m1", "m2"):
            return top_five_rate(evidence, truth.objects, items, metric), "plain loop"
    if isinstance(evidence, ItemValues) and metric in FIDELITY:
        return _mean([float(evidence.values[metric][item]) for item in items]), "scikit-image"
    return None


def _mean(values: Collection[float]) -> float | None:
    return fmean(values) if values else None


def voc_aps(found: Detections, boxes: TruthBoxes, items: Items, threshold: float) -> dict[str, float]:
    """For each class that has truth."""
    labelled: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for box, (label, item) in enumerate(zip(boxes.label.tolist(), boxes.item.tolist(), strict=True)):
        if item in items:
            labelled[label][item].append(box)
    aps = {}
    for label, by_item in sorted(labelled.items()):
        if wanted := sum(not boxes.difficult[box] for here in by_item.values() for box in here):
            rows = [row for row in np.flatnonzero(found.label == label).tolist() if found.item[row] in items]
            rows.sort(key=lambda row: (-found.score[row], found.item[row], row))
            aps[boxes.classes[label]] = _area(_outcomes(found, rows, boxes, by_item, threshold)) / wanted
    return aps


def _outcomes(
    found: Detections, rows: list[int], boxes: TruthBoxes, by_item: dict[int, list[int]], threshold: float
) -> list[bool]:
    """Hit or false alarm, for each detection that is not ignored."""
    corners = {box: boxes.xyxy[box].tolist() for here in by_item.values() for box in here}
    used: set[int] = set()
    outcomes = []
    for row in rows:
        detection = found.xyxy[row].tolist()
        ious = {box: _voc_iou(detection, corners[box]) for box in by_item.get(int(found.item[row]), [])}
        best = max(ious, key=ious.__getitem__, default=None)
        if best is None or not ious[best] >= threshold:
            outcomes.append(False)
        elif not boxes.difficult[best]:
            outcomes.append(best not in used)
            used.add(best)
    return outcomes


def _voc_iou(a: Sequence[float], b: Sequence[float]) -> float:
    width, height = (max(0, min(a[at + 2], b[at + 2]) - max(a[at], b[at]) + 1) for at in (0, 1))
    return width * height / (sum((x2 - x1 + 1) * (y2 - y1 + 1) for x1, y1, x2, y2 in (a, b)) - width * height)


def _area(outcomes: list[bool]) -> float:
    precisions = [hits / seen for seen, hits in enumerate(accumulate(map(int, outcomes)), 1)]
    envelope = accumulate(reversed(precisions), max)
    return sum(best for best, hit in zip(envelope, reversed(outcomes), strict=True) if hit)


def coco_ap(found: Detections, boxes: TruthBoxes, items: Items) -> float | None:
    def indexed(rows: Detections | TruthBoxes, **columns: list[Any]) -> Any:
        xyxy = rows.xyxy.astype(np.float64)
        sides = xyxy[:, 2:] - xyxy[:, :2]
        columns = {
            "id": list(range(1, len(xyxy) + 1)),
            "image_id": rows.item.tolist(),
            "category_id": rows.label.tolist(),
            "bbox": np.hstack([xyxy[:, :2], sides]).tolist(),
            "area": sides.prod(axis=1).tolist(),
        } | columns
        records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        coco = COCO()
        coco.dataset = {
            "images": [{"id": item} for item in items],
            "categories": [{"id": label} for label in range(len(boxes.classes))],
            "annotations": [record for record in records if record["image_id"] in items],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        labels = indexed(boxes, iscrowd=boxes.difficult.astype(int).tolist())
        evaluation = COCOeval(labels, indexed(found, score=found.score.tolist()), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return None if evaluation.stats[0] < 0 else float(evaluation.stats[0])


def sequences(objects: Objects, items: Items) -> dict[int, dict[int, list[int]]]:
    """The rows of `objects`, by class and sequence."""
    rows: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, item in enumerate(objects.item.tolist()):
        if item in items:
            rows[int(objects.label[row])][int(objects.sequence[row])].append(row)
    return rows


def lraps(evidence: ClassScores, objects: Objects, items: Items) -> dict[str, float]:
    """For each class: the mean over its sequences of the mean over their frames."""
    return {
        objects.classes[label]: fmean(
            label_ranking_average_precision_score(objects.synsets[objects.label[rows]], evidence.scores[rows])
            for rows in by_sequence.values()
        )
        for label, by_sequence in sequences(objects, items).items()
    }


def top_five_rate(evidence: ClassScores, objects: Objects, items: Items, metric: str) -> float | None:
    passed = []
    for item, label, scores in zip(objects.item.tolist(), objects.label, evidence.scores, strict=True):
        if item in items:
            true = objects.synsets[label]
            found = true[np.argsort(-scores, kind="stable")[:5]].sum()
            passed.append(float(found >= (1 if metric == "m1" else min(5, true.sum()))))
    return _mean(passed)


def psnr(output: Pixels, clean: Pixels) -> float:
    if np.array_equal(output, clean):  # infinite in scikit-image; the protocol counts half the smallest error
        return 10 * math.log10(255**2 * output.size / 0.5)
    return float(peak_signal_noise_ratio(clean, output))


def ssim(output: Pixels, clean: Pixels) -> float:
    return float(structural_similarity(clean, output, channel_axis=2))


FIDELITY: dict[str, Callable[[Pixels, Pixels], float]] = {"psnr": psnr, "ssim": ssim}
