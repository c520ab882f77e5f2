"""The YuNet face detector, read as OpenCV's FaceDetectorYN reads it."""

import cv2
import numpy as np

from sequester.errors import Refusal
from sequester.tasks.detection.judges import YunetSpec
from sequester.tasks.detection.models.boxes import corners, detections
from sequester.values import Floats, Ints, Pixels
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.foreign import foreign_session, trial

STRIDES = (8, 16, 32)
CANDIDATES = 5000  # the best so many go into suppression, as in OpenCV
OUTPUTS = [f"{name}_{stride}" for stride in STRIDES for name in ("cls", "obj", "bbox")]


def load(spec: YunetSpec, runtime: Runtime) -> Model:
    session, side = foreign_session(spec.weights), spec.input_size
    [given] = session.get_inputs()
    if not {output.name for output in session.get_outputs()}.issuperset(OUTPUTS):
        raise Refusal(f"{spec.weights.name} lacks YuNet's outputs, such as cls_8. Use a YuNet file of 2023 or later.")
    if any(isinstance(length, int) and length != side for length in given.shape[2:]):
        raise Refusal(
            f"{spec.weights.name} takes only {given.shape[3]}x{given.shape[2]}, but `input_size` is {side}. "
            "Change that, or use a file with a dynamic size."
        )

    def prepare(pixels: Pixels) -> Floats:
        return np.ascontiguousarray(cv2.resize(pixels, (side, side)).transpose(2, 0, 1)[None, ::-1], np.float32)

    def detect(image: Floats) -> Floats:
        outputs = [output[0] for output in session.run(OUTPUTS, {given.name: image})]
        boxes, scores = [], []
        for stride, face, objectness, box in zip(STRIDES, outputs[::3], outputs[1::3], outputs[2::3], strict=True):
            score = np.sqrt(face.clip(0, 1) * objectness.clip(0, 1))[:, 0]
            [cell] = np.nonzero(score >= spec.min_score)
            row, column = np.divmod(cell, side // stride)
            boxes.append(corners(np.column_stack([column, row]) + box[cell, :2], np.exp(box[cell, 2:])) * stride)
            scores.append(score[cell])
        xyxy, score = np.vstack(boxes), np.concatenate(scores)
        kept = _unsuppressed(xyxy, score, spec.nms_iou)
        return detections(xyxy[kept] / side, score[kept], np.zeros_like(kept), limit=spec.max_detections)

    with trial(spec.weights):
        detect(prepare(np.zeros((side, side, 3), np.uint8)))
    return Model(prepare, lambda images: [detect(image) for image in images], ["face"])


def _unsuppressed(xyxy: Floats, score: Floats, nms_iou: float) -> Ints:
    """Return the boxes that suppression keeps. As in OpenCV, boxes are first cut to whole pixels.

    That changes the result for small faces.
    """
    xywh = np.trunc(np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]))
    return np.array(cv2.dnn.NMSBoxes(xywh.tolist(), score.tolist(), 0, nms_iou, top_k=CANDIDATES), int)
