"""Shows a crop around each object to a classifier, and keeps its scores."""

from collections.abc import Sequence

import numpy as np

from sequester.errors import Refusal
from sequester.plugins.tasks import Examination, View
from sequester.values import ClassScores, Floats, Item, StoredImage

IMAGENET_CLASSES = 1000


def examine(given: Examination) -> ClassScores:
    truth, images = given.dataset.truth, given.outputs
    if (objects := truth.objects) is None:
        raise Refusal("A classifier needs a dataset whose objects have super-classes. Give it `superclasses`.")
    if objects.xyxy is None:
        views = [View.whole(images[item]) for item in objects.item.tolist()]
    else:
        rows = zip(objects.item.tolist(), objects.xyxy.tolist(), strict=True)
        views = [around(box, truth.items[item], images[item], given.track.min_crop) for item, box in rows]
    stored = given.run_model(views, lambda _, result: checked(result).tobytes())
    return ClassScores(np.frombuffer(bytearray().join(stored), "<f4").reshape(len(views), IMAGENET_CLASSES))


def checked(result: Floats) -> Floats:
    if result.size != IMAGENET_CLASSES:
        raise Refusal(f"The judge gave {result.size} scores. A classifier must give ImageNet's 1,000.")
    return result.astype("<f4")


def around(box: Sequence[float], item: Item, image: StoredImage, min_crop: int) -> View:
    """Choose the crop in the item's pixels and scale it, so that an enlarged image shows the same part of the scene."""
    x1, y1, x2, y2 = box
    side = max(round(x2 - x1), round(y2 - y1), min_crop, 1)
    left, right = _span((x1 + x2) / 2, side, item.width, image.width)
    top, bottom = _span((y1 + y2) / 2, side, item.height, image.height)
    return View(image, (left, top, right, bottom))


def _span(centre: float, side: int, frame: int, enlarged: int) -> tuple[int, int]:
    side = min(side, frame)
    start = min(max(int(centre - side / 2), 0), frame - side)
    return start * enlarged // frame, -(-(start + side) * enlarged // frame)
