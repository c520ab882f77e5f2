"""One text file an image, with rows of `class x1 y1 x2 y2 [difficult]`."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.geometry import COLUMNS, Layout, corners
from sequester.datasets.names import name_key
from sequester.tasks.detection.formats.labels import ImageBoxes, Labels, line_names, read_each

FLAGS = {"difficult": True, "true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


def read(root: Path, layout: Layout, classes: list[str] | None, findings: Findings) -> Labels:
    listed = {name_key(name) for name in classes or ()}
    images = read_each(root, text.SUFFIXES, partial(_image_boxes, layout, listed), findings)
    return Labels(images, layout=layout)


def _image_boxes(layout: Layout, listed: Collection[str], file: Path, where: str, findings: Findings) -> ImageBoxes:
    columns = f"class {COLUMNS[layout]}"
    lines, difficult = [], {}
    for number, line in text.number_lines(text.read(file), columns):
        words = line.split()
        flagged = len(words) > 5 and words[-1].lower() in FLAGS and text.is_number(words[-5])
        if flagged and not (text.is_number(words[-1]) and name_key(" ".join(words[:-4])) in listed):
            difficult[number] = FLAGS[words.pop().lower()]
        if len(words) > 5 and text.is_number(words[-5]) and name_key(" ".join(words[:-4])) not in listed:
            findings.problems.append(
                f"{where}, line {number}: {quoted(line)} has more numbers than: {columns} [difficult]. "
                "If the name of the class ends in a number, list it in the class names."
            )
        else:
            lines.append((number, " ".join(words)))
    rows = text.rows(lines, columns, where, findings)
    flags = [difficult.get(line, False) for line in rows.lines]
    return ImageBoxes(line_names(rows.lines), rows.names, corners(rows.values, layout), flags)
