"""Letterboxing: an image keeps its shape, and grey fills the rest of a detector's input."""

from typing import NamedTuple

import cv2
import numpy as np

from sequester.values import Floats, Pixels

DARKNET_GREY = 128  # the nearest 8-bit level to Darknet's 0.5
ULTRALYTICS_GREY = 114


class Window(NamedTuple):
    """A window is the part of a detector's input that shows the image, in the units of the detector's boxes."""

    origin: tuple[float, float]
    size: tuple[float, float]

    def to_image(self, rows: Floats) -> Floats:
        """Return the detections with their corners as fractions of the image."""
        moved = rows.copy()
        moved[:, :4] = (rows[:, :4] - self.origin * 2) / (self.size * 2)
        return moved


def ultralytics_letterbox(pixels: Pixels, size: tuple[int, int]) -> tuple[Pixels, Window]:
    """Letterbox an image as Ultralytics does. The window is in pixels."""
    height, width = pixels.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    inner = max(round(width * scale), 1), max(round(height * scale), 1)
    canvas, origin = _centred(cv2.resize(pixels, inner), size, ULTRALYTICS_GREY)
    return canvas, Window(origin, inner)


def darknet_letterbox(pixels: Pixels, size: tuple[int, int]) -> tuple[Pixels, Window]:
    """Letterbox an image as Darknet does. The window is in fractions of the input."""
    height, width = pixels.shape[:2]
    columns, rows = (
        max(min(size[0], width * size[1] // height), 1),
        max(min(size[1], height * size[0] // width), 1),
    )
    resized = _resampled(_resampled(pixels, rows).swapaxes(0, 1), columns).swapaxes(0, 1)
    canvas, _ = _centred(resized.round().astype(np.uint8), size, DARKNET_GREY)
    # Darknet maps boxes back from the exact centre, even where an odd margin put the image half a pixel from it.
    across, down = columns / size[0], rows / size[1]
    return canvas, Window(((1 - across) / 2, (1 - down) / 2), (across, down))


def _centred(pixels: Pixels, size: tuple[int, int], grey: int) -> tuple[Pixels, tuple[int, int]]:
    height, width = pixels.shape[:2]
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    canvas = np.full((size[1], size[0], 3), grey, np.uint8)
    canvas[top : top + height, left : left + width] = pixels
    return canvas, (left, top)


def _resampled(image: Pixels | Floats, rows: int) -> Floats:
    """Interpolate linearly to this many rows. Unlike OpenCV, Darknet keeps the first and the last row in place."""
    places = np.linspace(0, len(image) - 1, rows)
    above = places.astype(int)
    share = (places - above).astype(np.float32)[:, None, None]
    mixed: Floats = image[above] * (1 - share) + image[np.minimum(above + 1, len(image) - 1)] * share
    return mixed
