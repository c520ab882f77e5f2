"""Shows whole images to a detector, and keeps its boxes."""

from collections.abc import Mapping, Sequence

import numpy as np

from sequester.datasets.aliases import new_labels
from sequester.errors import Refusal
from sequester.plugins.tasks import Examination, View
from sequester.values import Detections, Floats


def examine(given: Examination) -> Detections:
    views = [View.whole(image) for image in given.outputs]
    stored = given.run_model(views, lambda _, result: checked(result, len(given.classes)).tobytes())
    found = [np.frombuffer(rows, "<f4").reshape(-1, 6) for rows in stored]
    counts = [len(rows) for rows in found]
    total = sum(counts)
    xyxy, score, label = np.empty((total, 4), np.float32), np.empty(total, np.float32), np.empty(total, np.int32)
    for item, rows, end in zip(given.dataset.truth.items, found, np.cumsum(counts), strict=True):
        place = slice(end - len(rows), end)
        xyxy[place] = rows[:, :4] * (item.width, item.height, item.width, item.height)
        score[place] = rows[:, 4]
        label[place] = rows[:, 5]
    return Detections(list(given.classes), np.arange(len(found), dtype=np.int32).repeat(counts), label, xyxy, score)


def checked(result: Floats, classes: int) -> Floats:
    """Return one image's rows as they are stored. Those that could not be scored are refused."""
    if result.ndim != 2 or result.shape[1] != 6:
        raise Refusal(f"The judge gave an array of shape {result.shape}. A detector must give rows of six numbers.")
    if not np.isin(result[:, 5], np.arange(classes)).all():
        raise Refusal(
            f"The judge gave a class outside 0 to {classes - 1}. "
            "`class_names` needs a line for each of its classes, the background too if it has a number."
        )
    return result.astype("<f4")


def renamed(found: Detections, aliases: Mapping[str, str], classes: Sequence[str]) -> Detections:
    """Label the same boxes with `classes`, and drop those of any other class."""
    if found.classes == classes and not aliases:
        return found
    label = new_labels(found.classes, aliases, classes).take(found.label)
    kept = np.flatnonzero(label >= 0)
    return Detections(list(classes), found.item[kept], label[kept], found.xyxy.take(kept, axis=0), found.score[kept])
