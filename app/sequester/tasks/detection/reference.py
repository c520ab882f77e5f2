"""map@T as its definition reads, and coco-ap by pycocotools. Slow, and meant to be read."""

import contextlib
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np

from sequester.values import Detections, Truth, TruthBoxes

Items = Collection[int]


def mean_ap(threshold: float, found: Detections, truth: Truth, items: Items) -> float | None:
    aps = voc_aps(found, truth.boxes, items, threshold) if truth.boxes else {}
    return fmean(aps.values()) if aps else None


def voc_aps(found: Detections, boxes: TruthBoxes, items: Items, threshold: float) -> dict[str, float]:
    """Return the AP of each class that has truth."""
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
    """Return True for a hit and False for a false alarm, for each detection that is not ignored."""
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


def coco_ap(found: Detections, truth: Truth, items: Items) -> float | None:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    if (boxes := truth.boxes) is None:
        return None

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


def item_worth(metric: str, found: Detections, truth: Truth, items: Items) -> float:
    shares: dict[int, float] = defaultdict(float)
    if boxes := truth.boxes:
        counted = [row for row, item in enumerate(boxes.item.tolist()) if item in items and not boxes.difficult[row]]
        sizes = Counter(boxes.label[counted].tolist())
        for row in counted:
            shares[boxes.item[row]] += 1 / (sizes[boxes.label[row]] * len(sizes))
    return max(shares.values(), default=0)
