"""The two ways of writing a box, and the checks for invalid boxes."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from sequester.values import Floats

Layout = Literal["xyxy", "xywh"]
COLUMNS: dict[Layout, str] = {"xyxy": "x1 y1 x2 y2", "xywh": "x1 y1 w h"}
FARTHEST = 1e7  # pixels; far below where an area overflows


def corners(values: Floats, layout: Layout) -> Floats:
    if layout == "xyxy":
        return values
    xyxy = values.copy()
    with np.errstate(all="ignore"):
        xyxy[:, 2] += xyxy[:, 0]
        xyxy[:, 3] += xyxy[:, 1]
    return xyxy


def faults(xyxy: Floats, layout: Layout = "xyxy") -> Iterator[tuple[int, str]]:
    """Yield the row of each invalid box, and what is wrong with it."""
    left, top, right, bottom = xyxy.T  # by column, as NumPy is slow along rows of four
    near = (abs(left) <= FARTHEST) & (abs(top) <= FARTHEST) & (abs(right) <= FARTHEST) & (abs(bottom) <= FARTHEST)
    for row in np.flatnonzero(~near | (right < left) | (bottom < top)).tolist():
        x1, y1, x2, y2 = xyxy[row]
        if not near[row]:
            fault = f"A coordinate is not a finite number of pixels within {FARTHEST:,.0f}."
        elif layout == "xywh":
            fault = f"The box is {x2 - x1:g} wide and {y2 - y1:g} high. Neither may be negative."
        else:
            axis, low, high = ("x", x1, x2) if x2 < x1 else ("y", y1, y2)
            fault = f"{axis}max ({high:g}) is less than {axis}min ({low:g}). Boxes are xmin ymin xmax ymax."
        yield row, fault


def are_fractions(xyxy: Floats) -> bool:
    """Return whether these must be fractions of the image's size, written where pixels were expected."""
    return bool(len(xyxy) and np.abs(xyxy).max() < 2 and (xyxy % 1).any())


def outside(xyxy: Floats, width: int, height: int) -> Iterator[tuple[int, str]]:
    """Yield the row and a message for each box that is fully outside the image. Partly outside is allowed."""
    missed = (xyxy[:, :2] > (width, height)).any(axis=1) | (xyxy[:, 2:] < 0).any(axis=1)
    for row in np.flatnonzero(missed).tolist():
        box = " ".join(f"{value:g}" for value in xyxy[row])
        yield row, f"The box {box} is outside the {width}x{height} image. Was the image resized after labelling?"
