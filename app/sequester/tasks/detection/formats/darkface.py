"""DARK FACE: one text file an image, with the number of faces and then rows of `x1 y1 x2 y2`."""

from pathlib import Path

from sequester.datasets import text
from sequester.datasets.findings import Findings
from sequester.datasets.geometry import COLUMNS
from sequester.errors import Refusal
from sequester.tasks.detection.formats.labels import ImageBoxes, Labels, line_names, read_each

FACE = "face"


def read(root: Path, findings: Findings) -> Labels:
    return Labels(read_each(root, text.SUFFIXES, _image_boxes, findings), [FACE])


def _image_boxes(file: Path, where: str, findings: Findings) -> ImageBoxes:
    lines = text.number_lines(text.read(file), COLUMNS["xyxy"])
    if lines and text.is_number(lines[0][1]):
        (number, count), *lines = lines
        if float(count) != len(lines):
            raise Refusal(f"Line {number} counts {count} faces, and {len(lines)} rows follow. Is the file whole?")
    rows = text.rows(lines, COLUMNS["xyxy"], where, findings)
    return ImageBoxes(line_names(rows.lines), [FACE] * len(rows.lines), rows.values)
