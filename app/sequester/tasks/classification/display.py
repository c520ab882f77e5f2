"""Shows classified objects in the viewer."""

from dataclasses import replace

import numpy as np

from sequester.plugins.tasks import Judged
from sequester.stats.estimates import item_means
from sequester.storage.packing import mapped
from sequester.tasks.classification.metrics import of_each_crop
from sequester.values import ClassScores, Drawing, Floats, Outline, Truth

CROPS_AT_ONCE = 1024


def draw_truth(truth: Truth, item: int) -> Drawing | None:
    if (objects := truth.objects) is None:
        return None
    rows, whole = np.flatnonzero(objects.item == item), (0, 0, truth.items[item].width, truth.items[item].height)
    places = [whole] * len(rows) if objects.xyxy is None else map(tuple, objects.xyxy[rows].tolist())
    return Drawing([Outline(objects.classes[objects.label[row]], at) for row, at in zip(rows, places, strict=True)])


def item_values(judged: Judged, metric: str) -> Floats:
    items, objects = len(judged.truth.items), judged.truth.objects
    if objects is None:
        return np.full(items, np.nan)
    values = np.empty(len(objects.item))
    for start in range(0, len(values), CROPS_AT_ONCE):
        rows = slice(start, start + CROPS_AT_ONCE)
        scores = mapped(judged.file, ClassScores).scores[rows]
        values[rows] = of_each_crop(scores, replace(objects, label=objects.label[rows]), metric)
    return item_means(objects.item, values, items)
