"""Colours the regions of a `Drawing`, for the viewer and the report."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from sequester.datasets.aliases import new_labels
from sequester.datasets.image_files import opened
from sequester.storage.store import Store
from sequester.values import Drawing, Ints, Pixels

LEVELS = (0, 70, 140, 200, 255)


def labels(drawing: Drawing, classes: Sequence[str], store: Store) -> Ints:
    """Return each pixel's place in `classes`, or -1 where it has none."""
    with opened(store.path(drawing.regions.blob if drawing.regions else "")) as image:
        numbers = np.asarray(image)
    return np.append(new_labels(drawing.classes, {}, classes), -1).take(numbers, mode="clip")


def colours(classes: int) -> Pixels:
    """Return an RGBA colour for each class, and then a clear one for -1."""
    rgb = np.resize(_palette(), (classes, 3))
    return np.vstack([np.column_stack([rgb, np.full(classes, 255)]), np.zeros(4)]).astype(np.uint8)


@cache
def _palette() -> Ints:
    """Return strong colours, each as far as it can be from all those before it."""
    left = np.array([rgb for rgb in product(LEVELS, repeat=3) if max(rgb) - min(rgb) > 100])
    chosen = [np.array([0, 140, 255])]
    while len(chosen) < len(left):
        distances = (((left[:, None] - np.array(chosen)) * (3, 4, 2)) ** 2).sum(axis=2)  # the eye weighs green most
        chosen.append(left[distances.min(axis=1).argmax()])
    return np.array(chosen)
