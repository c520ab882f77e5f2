"""Shows boxes in the viewer and the report."""

import numpy as np

from sequester.outputs.boxes import drawing, of_items
from sequester.plugins.tasks import Judged
from sequester.tasks.detection import matching
from sequester.tasks.detection.evidence import renamed
from sequester.tasks.detection.metrics import threshold_of
from sequester.values import Detections, Drawing, Floats, Outline, Truth, TruthBoxes

ITEMS_AT_ONCE = 1024


def draw_truth(truth: Truth, item: int) -> Drawing | None:
    if (boxes := truth.boxes) is None:
        return None
    rows = np.flatnonzero(boxes.item == item)
    return Drawing([Outline(boxes.classes[boxes.label[row]], tuple(boxes.xyxy[row].tolist())) for row in rows])


def draw_evidence(judged: Judged, item: int) -> Drawing:
    return drawing(_part(judged, item, item + 1))


def item_values(judged: Judged, metric: str) -> Floats:
    """Give each image the mean, over its truth boxes of all classes, of the precision at which each is found."""
    items, boxes = len(judged.truth.items), judged.truth.boxes
    if boxes is None:
        return np.full(items, np.nan)
    parts = (_part(judged, start, start + ITEMS_AT_ONCE) for start in range(0, items, ITEMS_AT_ONCE))
    sums = sum((_precisions(part, boxes, items, threshold_of(metric) or 0.5) for part in parts), np.zeros(items))
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / np.bincount(boxes.item[~boxes.difficult], minlength=items))


def _part(judged: Judged, start: int, stop: int) -> Detections:
    return renamed(of_items(judged.file, start, stop), judged.aliases, judged.truth.classes)


def _precisions(detections: Detections, boxes: TruthBoxes, items: int, threshold: float) -> Floats:
    """Return the sum of the precisions at each item's hits."""
    ranked = matching.ranking(detections)
    matches = matching.voc(*matching.nearest(detections, boxes), ranked, boxes, [threshold])
    counted = ~matches.ignored[0]
    rows, hit = ranked[counted], matches.hit[0, counted]
    order = np.lexsort((-detections.score[rows], detections.item[rows]))
    item, hit = detections.item[rows[order]], hit[order]
    first, hits = item.searchsorted(item), np.r_[0, hit.cumsum()]
    precision = (hits[1:] - hits[first]) / (np.arange(len(item)) - first + 1)
    return np.asarray(np.bincount(item, precision * hit, items), np.float64)
