"""COCO's JSON, with the labels of a whole dataset."""

from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np

from sequester.datasets import class_lists, text
from sequester.datasets.findings import Findings
from sequester.datasets.folders import files
from sequester.datasets.geometry import corners
from sequester.datasets.names import bare
from sequester.errors import Refusal
from sequester.outputs.boxes.coco import Box, decode
from sequester.tasks.detection.formats.labels import ImageBoxes, LabelledImage, Labels

SUFFIXES = (".json",)


class Image(msgspec.Struct):
    id: int | str
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


class Category(msgspec.Struct):
    id: int | str
    name: str


class Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: Box
    area: float | None = None
    iscrowd: bool | int | None = False


class Document(msgspec.Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation]


def read(root: Path, findings: Findings) -> Labels:
    found = list(files(root, SUFFIXES).values())
    with findings.at(found[0].name if len(found) == 1 else root.name):
        if len(found) != 1:
            raise Refusal(f"It holds {len(found)} JSON files. Name the one that has the labels.")
        return _labels(decode(text.content(found[0]), Document), found[0].name, findings)
    return Labels([])


def _labels(document: Document, where: str, findings: Findings) -> Labels:
    categories = sorted(document.categories, key=lambda category: (len(str(category.id)), str(category.id)))
    classes = {str(category.id): " ".join(category.name.split()) for category in categories}
    names = {str(image.id): bare(image.file_name or str(image.id)) for image in document.images}
    if len(classes) < len(categories) or len(names) < len(document.images):
        raise Refusal(f"Two {'categories' if len(classes) < len(categories) else 'images'} have one id. Renumber them.")
    class_lists.check_distinct(list(classes.values()))
    by_image: dict[str, dict[str, Annotation]] = defaultdict(dict)
    for number, annotation in enumerate(document.annotations, 1):
        row = f"annotation {number}"
        if str(annotation.image_id) not in names:
            findings.problems.append(f"{where}, {row}: image_id {annotation.image_id!r} is not among the images.")
        elif str(annotation.category_id) not in classes:
            findings.problems.append(f"{where}, {row}: category_id {annotation.category_id!r} is not a category.")
        else:
            by_image[str(annotation.image_id)][row] = annotation
    images = [
        LabelledImage(names[str(image.id)], where, _image_boxes(image, by_image[str(image.id)], classes))
        for image in document.images
    ]
    return Labels(images, list(classes.values()), "xywh", image_ids=names, category_ids=classes)


def _image_boxes(image: Image, annotations: dict[str, Annotation], classes: dict[str, str]) -> ImageBoxes:
    rows = annotations.values()
    stated = image.width and image.height and 0 < image.width * image.height < np.inf
    return ImageBoxes(
        list(annotations),
        [classes[str(row.category_id)] for row in rows],
        corners(np.array([row.bbox for row in rows], float).reshape(-1, 4), "xywh"),
        [bool(row.iscrowd) for row in rows],
        [row.bbox[2] * row.bbox[3] if row.area is None else row.area for row in rows],
        (round(image.width or 0), round(image.height or 0)) if stated else None,
    )
