"""Colours the regions of a `Drawing`, for the viewer and the report."""

import colorsys
from collections.abc import Sequence

import numpy as np

from sequester.datasets.aliases import new_labels
from sequester.datasets.image_files import opened
from sequester.storage.store import Store
from sequester.values import Drawing, Ints, Pixels

GOLDEN = 0.618034  # of a turn: it keeps any number of hues apart


def labels(drawing: Drawing, classes: Sequence[str], store: Store) -> Ints:
    """Return each pixel's place in `classes`, or -1 where it has none."""
    with opened(store.path(drawing.regions.blob if drawing.regions else "")) as image:
        numbers = np.asarray(image)
    return np.append(new_labels(drawing.classes, {}, classes), -1).take(numbers, mode="clip")


def colours(classes: int) -> Pixels:
    """Return an RGBA colour for each class, and then a clear one for -1."""
    rgb = [
        colorsys.hsv_to_rgb((0.55 + at * GOLDEN) % 1, (0.85, 0.55)[at % 2], (1, 0.9, 0.7)[at % 3])
        for at in range(classes)
    ]
    return np.array([*([round(255 * level) for level in (*each, 1)] for each in rgb), [0] * 4], np.uint8)
