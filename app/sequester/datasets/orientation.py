"""EXIF orientation: a camera stores a photo as its sensor was held, and notes how to rotate it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from sequester.datasets import image_files
from sequester.values import Floats, Pixels

# To make a photo upright: swap its axes, then mirror it left to right, then top to bottom.
SWAPPED = (5, 6, 7, 8)
MIRRORED = (2, 3, 6, 7)
FLIPPED = (3, 4, 7, 8)


@dataclass(frozen=True)
class Shape:
    """The size is that of the upright photo."""

    width: int
    height: int
    orientation: int = 1
    decodes_upright: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def stored_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation in SWAPPED else self.size


def shape_of(file: Path) -> Shape:
    with image_files.opened(file) as image:
        # PNG's own getexif decodes the whole image, in search of a tag that viewers ignore there.
        tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        orientation = tag if isinstance(tag, int) and 1 <= tag <= 8 else 1
        by_pillow = image.format == "TIFF"
        width, height = image.size[::-1] if orientation in SWAPPED and not by_pillow else image.size
        return Shape(width, height, orientation, by_pillow)


def upright_pixels(file: Path, shape: Shape) -> Pixels:
    pixels = image_files.decode(file)
    if shape.decodes_upright:
        return pixels
    if shape.orientation in SWAPPED:
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if shape.orientation in turned else 1 for turned in (FLIPPED, MIRRORED))
    return np.ascontiguousarray(pixels[::down, ::across])


def upright_boxes(xyxy: Floats, shape: Shape) -> Floats:
    x1, y1, x2, y2 = xyxy.T
    if shape.orientation in SWAPPED:
        x1, y1, x2, y2 = y1, x1, y2, x2
    if shape.orientation in MIRRORED:
        x1, x2 = shape.width - x2, shape.width - x1
    if shape.orientation in FLIPPED:
        y1, y2 = shape.height - y2, shape.height - y1
    return np.stack([x1, y1, x2, y2], axis=1)
