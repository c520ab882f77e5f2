"""Small random sets of boxes, coarse enough that scores and overlaps often tie."""

import numpy as np

from sequester.values import Detections, Item, Truth, TruthBoxes

CLASSES = ["car", "bus", "person", "never labelled"]


def items(count, collections=("all",), per_group=1):
    groups = [at // per_group for at in range(count)]
    return [Item(f"{at:05}", 64, 64, str(g), collections[g % len(collections)]) for at, g in enumerate(groups)]


def random_boxes(seed, images=12, boxes=40, detections=150, collections=("all",), per_group=1):
    """The last image has no truth, and the first no stray detections. Odd seeds have fractional coordinates."""
    rng = np.random.default_rng(seed)
    step = 0.25 if seed % 2 else 1.0

    def anywhere(count):
        corner = rng.integers(-6, 14, (count, 2))
        return np.hstack([corner, corner + rng.integers(0, 14, (count, 2))]) * step

    item, label, xyxy = rng.integers(images - 1, size=boxes), rng.integers(3, size=boxes), anywhere(boxes)
    twins = slice(0, boxes // 4), slice(boxes // 4, boxes // 4 * 2)
    item[twins[0]], label[twins[0]] = item[twins[1]], label[twins[1]]
    xyxy[twins[0]] = xyxy[twins[1]] + rng.integers(0, 3, (boxes // 4, 1)) * step
    truth = TruthBoxes(CLASSES, item, label, xyxy, rng.random(boxes) < 0.15)

    near, stray = rng.integers(boxes, size=detections // 2), detections - detections // 2
    moved = xyxy[near] + rng.integers(-1, 2, (len(near), 4)) * step
    moved[:, 2:] = np.maximum(moved[:, 2:], moved[:, :2])
    order = rng.permutation(detections)
    found = Detections(
        CLASSES,
        np.r_[item[near], rng.integers(1, images, size=stray)][order],
        np.r_[label[near], rng.integers(4, size=stray)][order],
        np.vstack([moved, anywhere(stray)])[order],
        rng.integers(12, size=detections) / 12,
    )
    return Truth(items(images, collections, per_group), truth), found


def taken(rows, which, **changes):
    """Detections or truth boxes with only these rows."""
    arrays = {name: value[which] for name, value in vars(rows).items() if isinstance(value, np.ndarray)}
    return type(rows)(rows.classes, **arrays | changes)
