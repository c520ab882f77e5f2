"""Finds the pairs of a detection and a truth box that overlap, without trying every pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sequester.values import Detections, Floats, Ints, TruthBoxes

BATCH = 1 << 14  # pairs at a time, to stay in the processor's cache
REACH = 1 << 21  # coordinates beyond it share a key, which only adds candidates


@dataclass(frozen=True)
class Overlaps:
    """By rising `detection`. All pairs of one detection come in the same batch."""

    detection: Ints
    box: Ints
    shared: Floats
    detection_area: Floats
    box_area: Floats

    @property
    def iou(self) -> Floats:
        return self.shared / (self.detection_area + self.box_area - self.shared)


def overlaps(detections: Detections, boxes: TruthBoxes, edge: int) -> Iterator[Overlaps]:
    """Yield the overlapping pairs that have the same item and class. A width is x2 - x1 + `edge`."""
    order, rows, first, count = _candidates(detections, boxes)
    truth = np.asarray(boxes.xyxy, np.float64)
    before = np.cumsum(count) - count
    for start, stop in pairwise([*starts(before // BATCH), len(rows)]):
        some = slice(start, stop)
        detection = rows[some].repeat(count[some])
        box = order[(first[some] - before[some] + before[start]).repeat(count[some]) + np.arange(len(detection))]
        ours = np.asarray(detections.xyxy.take(detection, axis=0), np.float64)
        theirs = truth.take(box, axis=0)
        width, height = (
            np.minimum(ours[:, at + 2], theirs[:, at + 2]) - np.maximum(ours[:, at], theirs[:, at]) + edge
            for at in (0, 1)
        )
        met = np.flatnonzero((width > 0) & (height > 0))
        areas = (area(side.take(met, axis=0), edge) for side in (ours, theirs))
        yield Overlaps(detection[met], box[met], width[met] * height[met], *areas)


def area(xyxy: Floats, edge: int) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return (xyxy[:, 2] - xyxy[:, 0] + edge) * (xyxy[:, 3] - xyxy[:, 1] + edge)


def starts(keys: Ints) -> Ints:
    """Return where each run of equal keys begins."""
    new = np.ones(len(keys), bool)
    new[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(new)


def item_and_class(rows: Detections | TruthBoxes) -> Ints:
    return rows.item.astype(np.int64) * len(rows.classes) + rows.label


def _candidates(detections: Detections, boxes: TruthBoxes) -> tuple[Ints, Ints, Ints, Ints]:
    """Put every item and class side by side on one line, and find the range of boxes that each detection spans.

    Return the boxes' order on the line, the detections that span any, and each one's first box and number of boxes.
    """
    left, right = _spans(boxes)
    order = np.argsort(left)
    start, end = _spans(detections)
    first = np.maximum.accumulate(right[order]).searchsorted(start - 1)
    left = np.append(left[order], np.iinfo(np.int64).max)
    rows = np.flatnonzero(left[first] <= end + 1)
    return order, rows, first[rows], left.searchsorted(end[rows] + 1, side="right") - first[rows]


def _spans(rows: Detections | TruthBoxes) -> tuple[Ints, Ints]:
    origin = item_and_class(rows) * (4 * REACH)
    left, right = (origin + rows.xyxy[:, at].clip(-REACH, REACH).astype(np.int64) for at in (0, 2))
    return left, right
