"""PASCAL VOC: one XML file an image."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.errors import Refusal
from sequester.tasks.detection.formats.labels import ImageBoxes, Labels, read_each

SUFFIXES = (".xml",)
FLAGS = {"": False, "0": False, "false": False, "no": False, "unspecified": False, "1": True, "true": True, "yes": True}


def read(root: Path, findings: Findings) -> Labels:
    return Labels(read_each(root, SUFFIXES, _image_boxes, findings))


def _image_boxes(file: Path, where: str, findings: Findings) -> ImageBoxes:
    annotation = _parse(file)
    rows, classes, boxes, difficult = [], [], [], []
    for number, element in enumerate(annotation.findall("object"), 1):
        with findings.at(f"{where}, object {number}"):
            name, box, flag = _object(element)
            rows.append(f"object {number}")
            classes.append(name)
            boxes.append(box)
            difficult.append(flag)
    return ImageBoxes(rows, classes, np.array(boxes, float).reshape(-1, 4), difficult, size=_size(annotation))


def _parse(file: Path) -> Element:
    try:
        annotation: Element = ElementTree.fromstring(text.content(file).lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise Refusal(f"It is not plain, well-formed XML: {error}.") from None
    for element in annotation.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if annotation.tag != "annotation":
        raise Refusal(f"It starts with <{annotation.tag}>, and a VOC file with <annotation>. Export it as PASCAL VOC.")
    if len(annotation.findall("object")) != len(annotation.findall(".//object")):
        raise Refusal("An <object> is not directly inside <annotation>. Export it as PASCAL VOC.")
    return annotation


def _object(element: Element) -> tuple[str, list[float], bool]:
    name = " ".join(element.findtext("name", "").split())
    if not name:
        raise Refusal("It has no <name>.")
    boxes = element.findall("bndbox")
    if len(boxes) != 1:
        raise Refusal(f"It has {len(boxes)} <bndbox> elements, and needs one.")
    flag = element.findtext("difficult", "").strip().lower()
    if flag not in FLAGS:
        raise Refusal(f"<difficult> is {quoted(flag)}. Write 0 or 1.")
    return name, [_number(boxes[0], tag) for tag in ("xmin", "ymin", "xmax", "ymax")], FLAGS[flag]


def _number(box: Element, tag: str) -> float:
    written = box.findtext(tag, "").strip()
    number = written if text.THOUSANDS.fullmatch(written) else written.replace(",", ".")
    if not text.is_number(number):
        raise Refusal(f"<{tag}> is {quoted(written)}. Write a number of pixels, such as 1250 or 12.5.")
    return float(number)


def _size(annotation: Element) -> tuple[int, int] | None:
    """Return the image size that the file states, or None. Some tools leave it out, or write 0."""
    try:
        width, height = (round(float(annotation.findtext(f"size/{tag}", ""))) for tag in ("width", "height"))
    except (ValueError, OverflowError):
        return None
    return (width, height) if width > 0 and height > 0 else None
