"""YOLO: one text file an image, with rows of `class cx cy w h` as fractions of the image's size."""

from functools import partial
from pathlib import Path

import numpy as np

from sequester.datasets import class_lists, text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.names import ClassNames
from sequester.errors import Refusal
from sequester.tasks.detection.formats.labels import ImageBoxes, Labels, line_names, read_each

COLUMNS = "class cx cy w h"
CLASS_LIST = "classes.txt"
LARGEST = 1.5  # a box may overshoot its frame


def read(root: Path, classes: list[str] | None, findings: Findings) -> Labels:
    if classes is None and (root / CLASS_LIST).is_file():
        classes = class_lists.read(root / CLASS_LIST, findings)
    if classes is None:
        findings.problems.append(
            f"{root.name}: YOLO labels number their classes. Give the class names: a file with one name a line."
        )
    names = ClassNames(classes) if classes else None
    images = read_each(root, text.SUFFIXES, partial(_image_boxes, names), findings)
    return Labels(images, classes, "xywh", fractions=True)


def _image_boxes(names: ClassNames | None, file: Path, where: str, findings: Findings) -> ImageBoxes:
    rows = text.rows(text.number_lines(text.read(file), COLUMNS), COLUMNS, where, findings)
    in_pixels = rows.values.max(axis=1) > LARGEST
    kept, classes = [], []
    for row, (line, written) in enumerate(zip(rows.lines, rows.names, strict=True)):
        with findings.at(f"{where}, line {line}"):
            if in_pixels[row]:
                raise Refusal("cx, cy, w and h must be fractions of the image's size, from 0 to 1.")
            classes.append(_class(written, names) if names else written)
            kept.append(row)
    centre, size = rows.values[kept, :2], rows.values[kept, 2:]
    xyxy = np.hstack([centre - size / 2, centre + size / 2])
    return ImageBoxes(line_names([rows.lines[row] for row in kept]), classes, xyxy)


def _class(written: str, names: ClassNames) -> str:
    if not text.is_number(written.split()[0]):
        return names.classes[names.find(written)]
    if not text.is_number(written):
        raise Refusal(f"It has more numbers than: {COLUMNS}. Export boxes, without scores, polygons or key points.")
    number = float(written)
    if not (number.is_integer() and 0 <= number < len(names.classes)):
        raise Refusal(f"There is no class {quoted(written)}. The class names count from 0 to {len(names.classes) - 1}.")
    return names.classes[int(number)]
