"""Turns a detector's candidates into its detections."""

import numpy as np

from sequester.values import Floats, Ints

BLOCK = 256


def corners(centre: Floats, size: Floats) -> Floats:
    return np.hstack([centre - size / 2, centre + size / 2])


def detections(xyxy: Floats, score: Floats, label: Ints, *, limit: int, nms_iou: float | None = None) -> Floats:
    """Return the best `limit` rows of x1, y1, x2, y2, score, label, after greedy suppression within each class."""
    rows = np.column_stack([xyxy, score, label]).astype(np.float32)
    rows = rows[np.isfinite(rows).all(axis=1)]
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    if nms_iou is None:
        return rows[:limit]
    kept = rows[:0]
    # By blocks, so that memory is bounded and the work stops at the limit.
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        block = np.delete(block, _overlapping(kept, block, nms_iou)[1], axis=0)
        kept = np.vstack([kept, _suppressed(block, nms_iou)])
        if len(kept) >= limit:
            break
    return kept[:limit]


def _suppressed(rows: Floats, nms_iou: float) -> Floats:
    better, worse = _overlapping(rows, rows, nms_iou)
    better, worse = better[better < worse], worse[better < worse]
    alive = np.ones(len(rows), bool)
    # Each round settles at least the next box, and the only fixed point is the greedy result.
    while True:
        survivors = np.ones(len(rows), bool)
        survivors[worse[alive[better]]] = False
        if np.array_equal(survivors, alive):
            return rows[alive]
        alive = survivors


def _overlapping(first: Floats, second: Floats, nms_iou: float) -> tuple[Ints, Ints]:
    """Return the pairs of one class that overlap by more than `nms_iou`."""
    i, j = np.nonzero(first[:, 5, None] == second[:, 5])
    a, b = first.T[:4].take(i, axis=1), second.T[:4].take(j, axis=1)
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(min=0).prod(axis=0)
    union = (a[2:] - a[:2]).prod(axis=0) + (b[2:] - b[:2]).prod(axis=0) - shared
    overlaps = shared > nms_iou * union
    return i[overlaps], j[overlaps]
