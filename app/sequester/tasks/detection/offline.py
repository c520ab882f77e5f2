"""Reads truth and predictions for `sequester score`, straight from their files. Images are optional."""

from typing import cast

from sequester.datasets.findings import Findings, some
from sequester.datasets.frames import UNKNOWN, SourceFrame, find_frames
from sequester.datasets.geometry import Layout
from sequester.datasets.names import bare
from sequester.errors import Refusal
from sequester.outputs.boxes.reading import read_predictions
from sequester.plugins.tasks import ScoreFiles
from sequester.tasks.detection.truth import gather, pair, read_labels
from sequester.values import Detections, Item, Truth

UNLISTED = "If your detector has classes that the truth lacks, list all of them in a file and pass --class-names."


def read_files(given: ScoreFiles) -> tuple[Detections, Truth, list[str]]:
    format, truth, class_names, images = given.format, given.truth, given.class_names, given.images
    if (layout := cast(Layout, (given.options["boxes"] or ["xyxy"])[-1])) not in ("xyxy", "xywh"):
        raise Refusal(f"--boxes {layout}: write xyxy or xywh.")
    if format == "yolo" and images is None:
        raise Refusal("YOLO labels are fractions of each image's size. Pass --images with the folder of images.")
    findings = Findings()
    labels = read_labels(format, truth, class_names, findings, layout)
    if images:
        frames = find_frames(images, {}, findings)
    else:
        named = {bare(image.name): image.where for image in labels.images}
        frames = [SourceFrame(name, named[name], truth, UNKNOWN) for name in sorted(named)]
    names = [frame.name for frame in frames]
    paired = pair(labels, names, findings)
    boxes = gather(labels, paired, frames, None, findings)
    findings.stop_at_problems()
    if unlabelled := [name for name in names if name not in paired]:
        findings.warnings.append(f"Images with no labels, taken to show no object: {some(unlabelled)}.")
    detections = read_predictions(
        given.predictions,
        names,
        boxes.classes,
        boxes=layout,
        image_ids=labels.image_ids,
        category_ids=labels.category_ids,
        class_advice="" if class_names else UNLISTED,
    )
    items = [Item(frame.name, *frame.shape.size, frame.name) for frame in frames]
    return detections, Truth(items, boxes), findings.warnings
