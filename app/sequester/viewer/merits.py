"""How well each item did by itself. These numbers only sort frames, and are no part of any score."""

from dataclasses import replace

import numpy as np

from sequester.scoring import matching
from sequester.scoring.classification import of_each_crop
from sequester.spec.metrics import threshold_of
from sequester.values import (
    ClassScores,
    Detections,
    Evidence,
    Floats,
    Ints,
    ItemValues,
    Objects,
    Ratings,
    Truth,
    TruthBoxes,
)

CROPS_AT_ONCE = 1024


def of_each_item(evidence: Evidence, truth: Truth, metric: str) -> Floats:
    """NaN where an item has nothing to measure."""
    items = len(truth.items)
    match evidence:
        case ItemValues():
            return evidence.values[metric]
        case Detections() if truth.boxes:
            return _average_precision(evidence, truth.boxes, items, threshold_of(metric) or 0.5)
        case ClassScores() if truth.objects:
            return _means(truth.objects.item, _of_each_crop(evidence.scores, truth.objects, metric), items)
        case Ratings():
            return _means(evidence.item, evidence.rating * evidence.weight, items)
    return np.full(items, np.nan)


def _of_each_crop(scores: Floats, objects: Objects, metric: str) -> Floats:
    """In parts, since `of_each_crop` copies the rows that it is given."""
    values = np.empty(len(scores))
    for start in range(0, len(scores), CROPS_AT_ONCE):
        rows = slice(start, start + CROPS_AT_ONCE)
        values[rows] = of_each_crop(scores[rows], replace(objects, label=objects.label[rows]), metric)
    return values


def _average_precision(detections: Detections, boxes: TruthBoxes, items: int, threshold: float) -> Floats:
    """One image's classes taken together: the mean over its truth boxes of the precision at which each is found."""
    ranked = matching.ranking(detections)
    matches = matching.voc(*matching.nearest(detections, boxes), ranked, boxes, [threshold])
    counted = ~matches.ignored[0]
    rows, hit = ranked[counted], matches.hit[0, counted]
    order = np.lexsort((-detections.score[rows], detections.item[rows]))
    item, hit = detections.item[rows[order]], hit[order]
    first, hits = item.searchsorted(item), np.r_[0, hit.cumsum()]
    precision = (hits[1:] - hits[first]) / (np.arange(len(item)) - first + 1)
    return _ratio(np.bincount(item, precision * hit, items), np.bincount(boxes.item[~boxes.difficult], minlength=items))


def _means(item: Ints, values: Floats, items: int) -> Floats:
    return _ratio(np.bincount(item, values, items), np.bincount(item, minlength=items))


def _ratio(sums: Floats | Ints, counts: Ints) -> Floats:
    return np.asarray(np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0))
