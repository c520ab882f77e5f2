"""Checks the boxes of any format, and lays them on their images."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sequester.errors import Refusal
from sequester.formats import boxes, class_lists, coco, darkface, geometry, voc, yolo
from sequester.formats.findings import Findings, some
from sequester.formats.geometry import Layout
from sequester.formats.labels import LabelledImage, Labels, Sheet
from sequester.formats.names import ClassNames, ImageNames, name_key
from sequester.formats.orientation import Shape, upright_boxes
from sequester.formats.stills import UNKNOWN, Still
from sequester.spec.datasets import Drawn, Format
from sequester.values import Floats, TruthBoxes


def read_labels(
    format: Format, truth: Path, class_names: Path | None, findings: Findings, layout: Layout = "xyxy"
) -> Labels:
    """With `classes` filled in: the given list, else the format's own, else those that the boxes name."""
    before = len(findings.problems)
    listed = class_lists.read(class_names, findings) if class_names else None
    match format:
        case "voc":
            labels = voc.read(truth, findings)
        case "coco":
            labels = coco.read(truth, findings)
        case "yolo":
            labels = yolo.read(truth, listed, findings)
        case "boxes":
            labels = boxes.read(truth, layout, listed, findings)
        case "darkface":
            labels = darkface.read(truth, findings)
        case _:
            raise Refusal(f"The format {format!r} has no boxes to detect. Use voc, coco, yolo, boxes or darkface.")
    sheets = [image.sheet for image in labels.images if image.sheet]
    if len(findings.problems) == before and not any(sheet.rows for sheet in sheets):
        findings.problems.append(f"{truth.name}: It holds no box in the format {format!r}, so nothing can be scored.")
    if not labels.fractions and sheets and geometry.are_fractions(np.vstack([sheet.xyxy for sheet in sheets])):
        findings.problems.append(f"{truth.name}: Every box is under 2 pixels. For fractions, use the format 'yolo'.")
    return replace(labels, classes=listed or labels.classes or _classes_in(sheets, findings))


def _classes_in(sheets: Sequence[Sheet], findings: Findings) -> list[str]:
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, count in Counter(name for sheet in sheets for name in sheet.classes).most_common():
        counts[spellings.setdefault(name_key(name), name)] += count
    for name, count in counts.most_common()[-50:]:
        common = [other for other in counts if counts[other] >= 10 * count]
        if close := difflib.get_close_matches(name[:100], common, n=1, cutoff=0.8):
            findings.warnings.append(
                f"The rare class {name!r} weighs as much in the mean as {close[0]!r}. If it is a typo, correct it. "
                "If not, give the class names."
            )
    return sorted(spellings.values())


def pair(labels: Labels, names: Sequence[str], findings: Findings) -> dict[str, LabelledImage]:
    """The labels of each image that has any."""
    finder = ImageNames(names)
    paired: dict[str, LabelledImage] = {}
    for image in labels.images if names else ():
        with findings.at(image.where):
            name = names[finder.find(image.name)]
            if (first := paired.setdefault(name, image)) is not image:
                raise Refusal(f"The image {name!r} already has labels in {first.where}. Keep one set.")
    return paired


def gather(
    labels: Labels,
    paired: Mapping[str, LabelledImage],
    stills: Sequence[Still],
    drawn: Drawn | None,
    findings: Findings,
) -> TruthBoxes:
    classes = ClassNames(labels.classes or [])
    sheets = [
        (item, still, image.where, image.sheet)
        for item, still in enumerate(stills)
        if (image := paired.get(still.name)) and image.sheet
    ]
    stored = _drawn_as_stored([(still, sheet) for _, still, _, sheet in sheets], labels, drawn, findings)
    items: list[int] = []
    label: list[int] = []
    difficult: list[bool] = []
    area: list[float] = []
    xyxy: list[Floats] = [np.empty((0, 4))]
    for item, still, where, sheet in sheets:
        for row, name in zip(sheet.rows, sheet.classes, strict=True):
            with findings.at(f"{where}, {row}"):
                label.append(classes.find(name))
        xyxy.append(_laid_on(still, sheet, where, labels, still.name in stored, findings))
        items += [item] * len(sheet.rows)
        difficult += sheet.difficult or [False] * len(sheet.rows)
        area += sheet.area
    return TruthBoxes(
        list(classes.classes),
        np.array(items, np.int64),
        np.array(label, np.int64),
        np.vstack(xyxy),
        np.array(difficult, bool),
        np.array(area, float) if area else None,
    )


def _laid_on(still: Still, sheet: Sheet, where: str, labels: Labels, stored: bool, findings: Findings) -> Floats:
    width, height = still.shape.stored_size if stored else still.shape.size
    xyxy = sheet.xyxy * ((width, height) * 2) if labels.fractions else sheet.xyxy
    faults = dict(geometry.faults(xyxy, labels.layout))
    if still.shape != UNKNOWN:
        if sheet.size in (None, (width, height), still.shape.stored_size, still.shape.size):
            faults = dict(geometry.outside(xyxy, width, height)) | faults
        elif sheet.size and sheet.rows:
            findings.problems.append(
                f"{where}: It is for an image of {sheet.size[0]}x{sheet.size[1]}, and {still.where} is "
                f"{width}x{height}. Use the image that was labelled, or correct the size if the boxes do fit."
            )
    findings.problems += [f"{where}, {sheet.rows[row]}: {fault}" for row, fault in sorted(faults.items())]
    return upright_boxes(xyxy, still.shape) if stored else xyxy


def _drawn_as_stored(
    sheets: Sequence[tuple[Still, Sheet]], labels: Labels, drawn: Drawn | None, findings: Findings
) -> set[str]:
    """The photos whose boxes were drawn with the EXIF orientation ignored. Those that show it speak for the rest."""
    turned = [(still, sheet) for still, sheet in sheets if still.shape.orientation != 1 and sheet.rows]
    shown = {still.name: drawn or _how_drawn(still.shape, sheet, labels.fractions) for still, sheet in turned}
    ways = set(shown.values()) - {None}
    unclear = some([name for name, way in shown.items() if way is None])
    if unclear and len(ways) == 2:
        findings.problems.append(
            f"Some boxes were drawn on upright photos and some on photos as stored, and nothing tells which for "
            f"{unclear}. Save those photos the way that they were labelled, with no EXIF orientation."
        )
    elif unclear and not ways:
        findings.warnings.append(
            f"Turned upright by their EXIF orientation, with boxes taken as drawn on the upright photo: {unclear}. "
            'If your labelling tool showed them lying as stored, set boxes_drawn = "stored".'
        )
    return {name for name, way in shown.items() if way == "stored" or (way is None and ways == {"stored"})}


def _how_drawn(shape: Shape, sheet: Sheet, fractions: bool) -> Drawn | None:
    if fractions or shape.size == shape.stored_size:
        return None
    if sheet.size:
        return "stored" if sheet.size == shape.stored_size else "upright"
    reach = sheet.xyxy[:, 2:].max(axis=0) / 1.05  # boxes overshoot a little
    upright, stored = (bool((reach <= size).all()) for size in (shape.size, shape.stored_size))
    return None if upright == stored else "upright" if upright else "stored"
