"""COCO's JSON: decoding it, and the labels of a whole dataset."""

import codecs
import re
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from sequester.errors import Refusal
from sequester.formats import class_lists, text
from sequester.formats.findings import Findings
from sequester.formats.folders import files
from sequester.formats.geometry import corners
from sequester.formats.labels import LabelledImage, Labels, Sheet
from sequester.formats.names import bare

T = TypeVar("T")
SUFFIXES = (".json",)
Box = tuple[float, float, float, float]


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


def decode(data: bytes, kind: type[T]) -> T:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        try:
            return msgspec.json.decode(data, type=kind, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python writes NaN, which is not JSON. As a null it is refused with its row.
            return msgspec.json.decode(re.sub(rb"\bNaN\b|-?\bInfinity\b", b"null", data), type=kind, strict=False)
    except msgspec.ValidationError as error:
        fault = str(error).replace("`null`", "null, NaN or infinity")
        row = re.search(r"`\$(?:\.(\w+))?\[(\d+)\]", fault)
        start = f"Row {int(row[2]) + 1}{f' of {row[1]}' if row[1] else ''}" if row else "It"
        raise Refusal(f"{start} is not as COCO has it. {fault}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"It is not whole JSON in UTF-8: {error}.") from None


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
        LabelledImage(names[str(image.id)], where, _sheet(image, by_image[str(image.id)], classes))
        for image in document.images
    ]
    return Labels(images, list(classes.values()), "xywh", image_ids=names, category_ids=classes)


def _sheet(image: Image, annotations: dict[str, Annotation], classes: dict[str, str]) -> Sheet:
    rows = annotations.values()
    stated = image.width and image.height and 0 < image.width * image.height < np.inf
    return Sheet(
        list(annotations),
        [classes[str(row.category_id)] for row in rows],
        corners(np.array([row.bbox for row in rows], float).reshape(-1, 4), "xywh"),
        [bool(row.iscrowd) for row in rows],
        [row.bbox[2] * row.bbox[3] if row.area is None else row.area for row in rows],
        (round(image.width or 0), round(image.height or 0)) if stated else None,
    )
