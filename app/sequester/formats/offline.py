"""Truth and predictions as `sequester score` takes them: straight from their files, with images only if at hand."""

from dataclasses import dataclass
from pathlib import Path

from sequester.errors import Refusal
from sequester.formats import truth_boxes
from sequester.formats.findings import Findings, some
from sequester.formats.geometry import Layout
from sequester.formats.names import bare
from sequester.formats.predictions import read_predictions
from sequester.formats.stills import UNKNOWN, Still, find_stills
from sequester.spec.datasets import Format
from sequester.values import Detections, Item, Truth

UNLISTED = "If your detector has classes that the truth lacks, list all of them in a file and pass --class-names."


@dataclass(frozen=True)
class Pair:
    truth: Truth
    detections: Detections
    warnings: list[str]


def read_pair(
    format: Format, truth: Path, predictions: Path, class_names: Path | None, layout: Layout, images: Path | None
) -> Pair:
    if format == "yolo" and images is None:
        raise Refusal("YOLO labels are fractions of each image's size. Pass --images with the folder of images.")
    findings = Findings()
    labels = truth_boxes.read_labels(format, truth, class_names, findings, layout)
    if images:
        stills = find_stills(images, {}, findings)
    else:
        named = {bare(image.name): image.where for image in labels.images}
        stills = [Still(name, named[name], truth, UNKNOWN) for name in sorted(named)]
    names = [still.name for still in stills]
    paired = truth_boxes.pair(labels, names, findings)
    boxes = truth_boxes.gather(labels, paired, stills, None, findings)
    findings.stop_at_problems()
    if unlabelled := [name for name in names if name not in paired]:
        findings.warnings.append(f"Images with no labels, taken to show no object: {some(unlabelled)}.")
    detections = read_predictions(
        predictions,
        names,
        boxes.classes,
        boxes=layout,
        image_ids=labels.image_ids,
        category_ids=labels.category_ids,
        class_advice="" if class_names else UNLISTED,
    )
    items = [Item(still.name, *still.shape.size, still.name) for still in stills]
    return Pair(Truth(items, boxes), detections, findings.warnings)
