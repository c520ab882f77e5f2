"""Decides which detections are hits, by VOC's rule and by COCO's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sequester.tasks.detection.overlaps import area, item_and_class, overlaps, starts
from sequester.values import Bools, Detections, Floats, Ints, TruthBoxes

COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
COCO_DETECTIONS = 100  # of one class in one image
COCO_AREA = 1e10


@dataclass(frozen=True)
class Matches:
    """Thresholds x detections, in the order of `ranking`. What is neither is a false alarm."""

    hit: Bools
    ignored: Bools


def ranking(detections: Detections) -> Ints:
    """Return the rows sorted by class, then falling score, then item, then row."""
    by_item = np.argsort(detections.item, kind="stable")
    score = detections.score[by_item]
    # Two unstable sorts, the second to settle ties, run on SIMD. A stable one does not.
    order = np.argsort(-score)
    score = score[order]
    shift = len(order).bit_length()
    order[1:] |= np.cumsum(score[1:] != score[:-1]) << shift
    order.sort()
    rows = by_item[order & ((1 << shift) - 1)]
    label = detections.label.astype(np.min_scalar_type(len(detections.classes)))
    return np.asarray(rows[np.argsort(label[rows], kind="stable")])


def nearest(detections: Detections, boxes: TruthBoxes) -> tuple[Floats, Ints]:
    """Return each detection's greatest IoU, and the first box that gives it."""
    best_iou, best_box = np.zeros(len(detections.item)), np.full(len(detections.item), len(boxes.item))
    # VOC counts both edge pixels. With faces of 1x2 pixels, that decides matches.
    for pairs in overlaps(detections, boxes, edge=1):
        iou = pairs.iou
        np.maximum.at(best_iou, pairs.detection, iou)
        best = np.flatnonzero(iou == best_iou[pairs.detection])
        np.minimum.at(best_box, pairs.detection[best], pairs.box[best])
    return best_iou, best_box


def voc(best_iou: Floats, best_box: Ints, ranked: Ints, boxes: TruthBoxes, thresholds: Sequence[float]) -> Matches:
    matches = _unmatched(len(thresholds), len(ranked))
    near = np.flatnonzero((best_iou >= min(thresholds))[ranked])
    iou, box = best_iou[ranked[near]], best_box[ranked[near]]
    for threshold, hit, ignored in zip(thresholds, matches.hit, matches.ignored, strict=True):
        close = np.flatnonzero(iou >= threshold)
        first = np.full(len(boxes.item), len(ranked))
        np.minimum.at(first, box[close], near[close])
        hit[first[(first < len(ranked)) & ~boxes.difficult]] = True
        ignored[near[close[boxes.difficult[box[close]]]]] = True
    return matches


def coco(detections: Detections, ranked: Ints, boxes: TruthBoxes) -> Matches:
    matches = _unmatched(len(COCO_THRESHOLDS), len(ranked))
    turn = _turns(item_and_class(detections)[ranked])
    place = np.empty_like(ranked)
    place[ranked] = np.arange(len(ranked))
    in_crowd = np.zeros(len(ranked))
    kept = [(place[:0], place[:0], in_crowd[:0])]
    for pairs in overlaps(detections, boxes, edge=0):
        at, crowd, iou = place[pairs.detection], boxes.difficult[pairs.box], pairs.iou
        np.maximum.at(in_crowd, at[crowd], pairs.shared[crowd] / pairs.detection_area[crowd])
        close = ~crowd & (iou >= COCO_THRESHOLDS[0]) & (turn[at] < COCO_DETECTIONS)
        kept.append((at[close], pairs.box[close], iou[close]))
    at, box, iou = map(np.concatenate, zip(*kept, strict=True))

    # Detections of the same turn never compete, so each turn is taken in all images at once.
    order = np.lexsort((box, iou, at, turn[at]))
    free = np.ones((len(COCO_THRESHOLDS), len(boxes.item)), bool)
    for start, stop in pairwise([*starts(turn[at[order]]), len(order)]):
        now = order[start:stop]
        allowed = free[:, box[now]] & (iou[now] >= COCO_THRESHOLDS[:, None])
        last = np.maximum.reduceat(np.where(allowed, np.arange(len(now)), -1), starts(at[now]), axis=1)
        level, taken = np.nonzero(last >= 0)[0], now[last[last >= 0]]
        free[level, box[taken]] = False
        matches.hit[level, at[taken]] = True

    uncounted = (turn >= COCO_DETECTIONS) | (area(detections.xyxy, edge=0)[ranked] > COCO_AREA)
    return Matches(matches.hit, ~matches.hit & (uncounted | (in_crowd >= COCO_THRESHOLDS[:, None])))


def _turns(keys: Ints) -> Ints:
    """Return how many earlier rows have the same key, for each row."""
    order = np.argsort(keys, kind="stable")
    first = starts(keys[order])
    turn = np.empty_like(order)
    turn[order] = np.arange(len(keys)) - first.repeat(np.diff(first, append=len(keys)))
    return turn


def _unmatched(thresholds: int, detections: int) -> Matches:
    return Matches(np.zeros((thresholds, detections), bool), np.zeros((thresholds, detections), bool))
