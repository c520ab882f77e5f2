"""Detection: where are the objects of each class?"""

from pathlib import Path

from sequester.plugins.tasks import Kit, Task
from sequester.tasks.detection import display, evidence, judges, metrics, offline, reference, truth
from sequester.values import Detections

TASK = Task(
    name="detection",
    evidence=Detections,
    metrics=[*filter(None, map(metrics.parse, ["map@0.5", "coco-ap"]))],
    parse_metric=metrics.parse,
    metric_advice=metrics.advice,
    protocols={
        "ug2-2019-detection": {
            "outputs": "images",
            "metrics": ["map@0.15", "map@0.25", "map@0.5", "map@0.75", "map@0.9"],
            "rule": "points",
            "must_beat_baseline": False,
        },
        "ug2-2019-poor-visibility": {"outputs": "boxes", "metrics": ["map@0.5", "map@0.6", "map@0.7", "map@0.8"]},
    },
    formats=truth.FORMATS,
    needs="boxes (format voc, coco, yolo, boxes or darkface)",
    outputs="boxes",
    models={
        "darknet": judges.DarknetSpec,
        "transformers": judges.TransformersDetector,
        "torchvision": judges.TorchvisionDetector,
        "yunet": judges.YunetSpec,
        "onnx": judges.OnnxDetector,
    },
    examine=evidence.examine,
    depends_on=(),
    rename=evidence.renamed,
    item_worth=reference.item_worth,
    item_values=display.item_values,
    draw_truth=display.draw_truth,
    draw_evidence=display.draw_evidence,
    score_files=offline.read_files,
    score_options={
        "boxes": "How text predictions and `boxes` labels write a box: xyxy, which is the default, or xywh."
    },
    kits={"detector": Kit("Write a working container that detects objects.", Path(__file__).parent / "kit")},
)
