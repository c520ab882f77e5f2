"""Any detector in ONNX, with its input and output described in the challenge file."""

import cv2
import numpy as np

from sequester.errors import Refusal
from sequester.tasks.detection.evidence import checked
from sequester.tasks.detection.judges import OnnxDetector
from sequester.tasks.detection.models.boxes import corners, detections
from sequester.tasks.detection.models.letterbox import Window, ultralytics_letterbox
from sequester.values import Floats, Pixels
from sequester_worker.judges.files import read_names
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.foreign import OnnxFile


def load(spec: OnnxDetector, runtime: Runtime) -> Model:
    file, classes = OnnxFile(spec), read_names(spec.class_names) if spec.class_names else []
    wanted = ["boxes", "scores", "labels"] if spec.output == "boxes-scores-labels" else file.outputs[:1]
    if not set(file.outputs).issuperset(wanted):
        raise Refusal(f"{spec.weights.name} has the outputs {file.outputs}. Export it with outputs named {wanted}.")

    def detect(pixels: Pixels) -> Floats:
        if spec.resize == "letterbox":
            pixels, window = ultralytics_letterbox(pixels, file.size)
        else:
            pixels, window = cv2.resize(pixels, file.size), Window((0, 0), file.size)
        return window.to_image(_read_boxes(spec, file.run(pixels, wanted), len(classes)))

    return file.model(detect, lambda rows: checked(rows, len(classes)), classes)


def _read_boxes(spec: OnnxDetector, outputs: list[Floats], classes: int) -> Floats:
    if spec.output == "boxes-scores-labels":
        boxes, scores, labels = outputs
        table = np.column_stack([boxes.reshape(-1, 4), scores.ravel(), labels.ravel()])
    else:
        table = outputs[0][0] if outputs[0].ndim == 3 else outputs[0]
        table = table.T if spec.output == "yolov8" else table
    columns = {"yolov5": 5 + classes, "yolov8": 4 + classes}.get(str(spec.output), 6)
    if table.ndim != 2 or table.shape[1] != columns:
        raise Refusal(
            f'{spec.weights.name} gives an array of shape {outputs[0].shape}, but output = "{spec.output}" with '
            f"{classes} classes has {columns} numbers a box. Check `output` and `class_names`."
        )
    if spec.output in ("rows", "boxes-scores-labels"):
        table = table[table[:, 4] > spec.min_score]
        return detections(table[:, :4], table[:, 4], table[:, 5].astype(int), limit=spec.max_detections)
    scores = table[:, 5:] * table[:, 4:5] if spec.output == "yolov5" else table[:, 4:]
    row, label = np.nonzero(scores > spec.min_score)
    xyxy = corners(table[row, :2], table[row, 2:4])
    return detections(xyxy, scores[row, label], label, limit=spec.max_detections, nms_iou=spec.nms_iou)
