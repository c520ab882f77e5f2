"""The part of a picture that a classifier sees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from sequester.values import Item, Picture, Pixels


class Crop(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def whole(picture: Picture) -> Crop:
    return Crop(0, 0, picture.width, picture.height)


def around(box: Sequence[float], item: Item, picture: Picture, min_crop: int) -> Crop:
    """Chosen in the item's pixels and then scaled, so that an enlarged picture shows the same part of the scene."""
    x1, y1, x2, y2 = box
    side = max(round(x2 - x1), round(y2 - y1), min_crop, 1)
    left, right = _span((x1 + x2) / 2, side, item.width, picture.width)
    top, bottom = _span((y1 + y2) / 2, side, item.height, picture.height)
    return Crop(left, top, right, bottom)


def _span(centre: float, side: int, frame: int, enlarged: int) -> tuple[int, int]:
    side = min(side, frame)
    start = min(max(int(centre - side / 2), 0), frame - side)
    return start * enlarged // frame, -(-(start + side) * enlarged // frame)


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
