"""Checks the boxes of any format, and places them on their images."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sequester.datasets import class_lists, geometry, text
from sequester.datasets.findings import Findings, some
from sequester.datasets.folders import label_paths
from sequester.datasets.frames import UNKNOWN, SourceFrame
from sequester.datasets.geometry import Layout
from sequester.datasets.names import ClassNames, ImageNames, name_key
from sequester.datasets.orientation import Shape, upright_boxes
from sequester.datasets.reading import Reading
from sequester.errors import Refusal
from sequester.plugins.tasks import Format
from sequester.spec.datasets import DatasetSpec, Drawn
from sequester.tasks.detection.formats import coco, darkface, rows, voc, yolo
from sequester.tasks.detection.formats.labels import ImageBoxes, LabelledImage, Labels
from sequester.values import Floats, Truth, TruthBoxes


def read(reading: Reading) -> Truth:
    spec, findings = reading.spec, reading.findings
    if spec.format == "yolo" and not spec.unlabelled:  # by YOLO's own rule, an image with no file shows nothing
        reading.spec = spec.model_copy(update={"unlabelled": "empty"})
    labels = read_labels(spec.format, reading.labels, spec.class_names, findings)
    items = reading.items(paired := pair(labels, reading.names, findings))
    found = gather(labels, paired, reading.frames, spec.boxes_drawn, findings)
    published = {str(number): name for number, name in enumerate(found.classes, 1)}
    if labels.category_ids and labels.category_ids != published:
        findings.warnings.append(
            f"Teams' results number the classes from 1 to {len(published)}, as the track lists them, "
            f"which is not how {reading.labels.name} numbers its categories."
        )
    return Truth(items, found)


def _used(spec: DatasetSpec, paths: list[str]) -> list[str]:
    lists_classes = spec.format == "yolo" and not spec.class_names and yolo.CLASS_LIST in paths
    suffixes = {"voc": voc.SUFFIXES, "coco": coco.SUFFIXES}.get(spec.format, text.SUFFIXES)
    return label_paths(paths, suffixes) + [yolo.CLASS_LIST] * lists_classes


FORMATS = {
    name: Format(read, ("truth", "class_names"), _used, numbers_its_classes=name in ("coco", "yolo"), takes_empty=True)
    for name in ("voc", "coco", "yolo", "boxes", "darkface")
}


def read_labels(
    format: str, truth: Path, class_names: Path | None, findings: Findings, layout: Layout = "xyxy"
) -> Labels:
    """Read the labels. Their `classes` are the given list, else the format's own, else those that the boxes name."""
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
            labels = rows.read(truth, layout, listed, findings)
        case _:
            labels = darkface.read(truth, findings)
    box_lists = [image.boxes for image in labels.images if image.boxes]
    if len(findings.problems) == before and not any(boxes.rows for boxes in box_lists):
        findings.problems.append(f"{truth.name}: It holds no box in the format {format!r}, so nothing can be scored.")
    if not labels.fractions and box_lists and geometry.are_fractions(np.vstack([boxes.xyxy for boxes in box_lists])):
        findings.problems.append(f"{truth.name}: Every box is under 2 pixels. For fractions, use the format 'yolo'.")
    return replace(labels, classes=listed or labels.classes or _classes_in(box_lists, findings))


def _classes_in(box_lists: Sequence[ImageBoxes], findings: Findings) -> list[str]:
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, count in Counter(name for boxes in box_lists for name in boxes.classes).most_common():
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
    """Return the labels of each image that has any."""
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
    frames: Sequence[SourceFrame],
    drawn: Drawn | None,
    findings: Findings,
) -> TruthBoxes:
    classes = ClassNames(labels.classes or [])
    box_lists = [
        (item, frame, image.where, image.boxes)
        for item, frame in enumerate(frames)
        if (image := paired.get(frame.name)) and image.boxes
    ]
    stored = _drawn_as_stored([(frame, boxes) for _, frame, _, boxes in box_lists], labels, drawn, findings)
    items: list[int] = []
    label: list[int] = []
    difficult: list[bool] = []
    area: list[float] = []
    xyxy: list[Floats] = [np.empty((0, 4))]
    for item, frame, where, boxes in box_lists:
        for row, name in zip(boxes.rows, boxes.classes, strict=True):
            with findings.at(f"{where}, {row}"):
                label.append(classes.find(name))
        xyxy.append(_placed(frame, boxes, where, labels, frame.name in stored, findings))
        items += [item] * len(boxes.rows)
        difficult += boxes.difficult or [False] * len(boxes.rows)
        area += boxes.area
    return TruthBoxes(
        list(classes.classes),
        np.array(items, np.int64),
        np.array(label, np.int64),
        np.vstack(xyxy),
        np.array(difficult, bool),
        np.array(area, float) if area else None,
    )


def _placed(
    frame: SourceFrame, boxes: ImageBoxes, where: str, labels: Labels, stored: bool, findings: Findings
) -> Floats:
    width, height = frame.shape.stored_size if stored else frame.shape.size
    xyxy = boxes.xyxy * ((width, height) * 2) if labels.fractions else boxes.xyxy
    faults = dict(geometry.faults(xyxy, labels.layout))
    if frame.shape != UNKNOWN:
        if boxes.size in (None, (width, height), frame.shape.stored_size, frame.shape.size):
            faults = dict(geometry.outside(xyxy, width, height)) | faults
        elif boxes.size and boxes.rows:
            findings.problems.append(
                f"{where}: It is for an image of {boxes.size[0]}x{boxes.size[1]}, and {frame.where} is "
                f"{width}x{height}. Use the image that was labelled, or correct the size if the boxes do fit."
            )
    findings.problems += [f"{where}, {boxes.rows[row]}: {fault}" for row, fault in sorted(faults.items())]
    return upright_boxes(xyxy, frame.shape) if stored else xyxy


def _drawn_as_stored(
    box_lists: Sequence[tuple[SourceFrame, ImageBoxes]], labels: Labels, drawn: Drawn | None, findings: Findings
) -> set[str]:
    """Return the photos whose boxes were drawn with the EXIF orientation ignored.

    Photos that give no sign of it follow those that do.
    """
    rotated = [(frame, boxes) for frame, boxes in box_lists if frame.shape.orientation != 1 and boxes.rows]
    shown = {frame.name: drawn or _how_drawn(frame.shape, boxes, labels.fractions) for frame, boxes in rotated}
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
            'If your labelling tool showed them as stored, set boxes_drawn = "stored".'
        )
    return {name for name, way in shown.items() if way == "stored" or (way is None and ways == {"stored"})}


def _how_drawn(shape: Shape, boxes: ImageBoxes, fractions: bool) -> Drawn | None:
    if fractions or shape.size == shape.stored_size:
        return None
    if boxes.size:
        return "stored" if boxes.size == shape.stored_size else "upright"
    reach = boxes.xyxy[:, 2:].max(axis=0) / 1.05  # boxes overshoot a little
    upright, stored = (bool((reach <= size).all()) for size in (shape.size, shape.stored_size))
    return None if upright == stored else "upright" if upright else "stored"
