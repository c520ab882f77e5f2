"""How well each item did by itself. These numbers only sort frames, and are no part of any score."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sequester.scoring import matching
from sequester.scoring.classification import of_each_crop
from sequester.spec.metrics import threshold_of
from sequester.values import (
    Detections,
    Evidence,
    Floats,
    Ints,
    ItemValues,
    Ratings,
    Truth,
    TruthBoxes,
)


def of_detections(parts: Iterable[Detections], truth: Truth, metric: str) -> Floats:
    """One image's classes taken together: the mean over its truth boxes of the precision at which each is found.

    Each part holds whole items.
    """
    items, boxes = len(truth.items), truth.boxes
    if boxes is None:
        return np.full(items, np.nan)
    sums = sum((_precisions(part, boxes, items, threshold_of(metric) or 0.5) for part in parts), np.zeros(items))
    return _ratio(sums, np.bincount(boxes.item[~boxes.difficult], minlength=items))


def of_crops(parts: Iterable[Floats], truth: Truth, metric: str) -> Floats:
    """The parts are the crops' scores, in order."""
    objects = truth.objects
    if objects is None:
        return np.full(len(truth.items), np.nan)
    values, start = np.empty(len(objects.item)), 0
    for scores in parts:
        rows = slice(start, start := start + len(scores))
        values[rows] = of_each_crop(scores, replace(objects, label=objects.label[rows]), metric)
    return _means(objects.item, values, len(truth.items))


def of_others(evidence: Evidence, truth: Truth, metric: str) -> Floats:
    match evidence:
        case ItemValues():
            return evidence.values[metric]
        case Ratings():
            return _means(evidence.item, evidence.rating * evidence.weight, len(truth.items))
    return np.full(len(truth.items), np.nan)


def _precisions(detections: Detections, boxes: TruthBoxes, items: int, threshold: float) -> Floats:
    """For each item, the sum of the precisions at its hits."""
    ranked = matching.ranking(detections)
    matches = matching.voc(*matching.nearest(detections, boxes), ranked, boxes, [threshold])
    counted = ~matches.ignored[0]
    rows, hit = ranked[counted], matches.hit[0, counted]
    order = np.lexsort((-detections.score[rows], detections.item[rows]))
    item, hit = detections.item[rows[order]], hit[order]
    first, hits = item.searchsorted(item), np.r_[0, hit.cumsum()]
    precision = (hits[1:] - hits[first]) / (np.arange(len(item)) - first + 1)
    return np.asarray(np.bincount(item, precision * hit, items), np.float64)


def _means(item: Ints, values: Floats, items: int) -> Floats:
    return _ratio(np.bincount(item, values, items), np.bincount(item, minlength=items))


def _ratio(sums: Floats | Ints, counts: Ints) -> Floats:
    return np.asarray(np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0))
