"""Any classifier or detector in ONNX, with its input and output described in the challenge file."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sequester.errors import Refusal
from sequester.spec.judges import OnnxSpec
from sequester.values import Floats, Pixels
from sequester_worker.judges.boxes import corners, detections
from sequester_worker.judges.crops import resized
from sequester_worker.judges.files import read_names
from sequester_worker.judges.letterbox import Window, ultralytics_letterbox
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.foreign import foreign_session, trial


class Input(NamedTuple):
    tensor: Floats
    window: Window


def load(spec: OnnxSpec, runtime: Runtime) -> Model:
    session = foreign_session(spec.weights)
    [given] = session.get_inputs()
    size = _input_size(spec, given.shape)
    classes = read_names(spec.class_names) if spec.class_names else []
    names = [output.name for output in session.get_outputs()]
    wanted = ["boxes", "scores", "labels"] if spec.output == "boxes-scores-labels" else names[:1]
    if not set(names).issuperset(wanted):
        raise Refusal(f"{spec.weights.name} has the outputs {names}. Export it with outputs named {wanted}.")

    def judge(image: Input) -> Floats:
        outputs: list[Floats] = session.run(wanted, {given.name: image.tensor})
        if spec.task == "classification":
            return outputs[0]
        return image.window.to_image(_read_boxes(spec, outputs, len(classes)))

    model = Model(lambda pixels: _prepare(spec, pixels, size), lambda images: [*map(judge, images)], classes)
    with trial(spec.weights):
        model.checked(judge(model.prepare(np.zeros((32, 32, 3), np.uint8))))
    return model


def _input_size(spec: OnnxSpec, shape: list[Any]) -> tuple[int, int]:
    axes = dict(zip(spec.layout, shape, strict=True))
    fixed = {axis: length for axis, length in axes.items() if isinstance(length, int)}
    takes = f"{spec.weights.name} takes an input of shape {shape}"
    if fixed.get("c", 3) != 3 or fixed.get("n", 1) != 1:
        raise Refusal(f'{takes}, which is not one colour image in layout = "{spec.layout}". Check `layout`.')
    if spec.input_size is None:
        if not fixed.keys() >= {"w", "h"}:
            raise Refusal(f"{takes}, which leaves the size open. Give `input_size`.")
        return fixed["w"], fixed["h"]
    width, height = (spec.input_size,) * 2 if isinstance(spec.input_size, int) else spec.input_size
    if (fixed.get("w", width), fixed.get("h", height)) != (width, height):
        raise Refusal(f"{takes}, but `input_size` is {width}x{height}. Remove `input_size`.")
    return width, height


def _prepare(spec: OnnxSpec, pixels: Pixels, size: tuple[int, int]) -> Input:
    if spec.resize == "letterbox":
        pixels, window = ultralytics_letterbox(pixels, size)
    else:
        resize = resized if spec.task == "classification" else cv2.resize
        pixels, window = resize(pixels, size), Window((0, 0), size)
    canvas = pixels.astype(np.float32)
    tensor = canvas[None, :, :, ::-1] if spec.channels == "bgr" else canvas[None]
    tensor = (tensor / (255 / spec.pixel_max) - np.array(spec.mean, np.float32)) / np.array(spec.std, np.float32)
    tensor = tensor.transpose(0, 3, 1, 2) if spec.layout == "nchw" else tensor
    return Input(np.ascontiguousarray(tensor), window)


def _read_boxes(spec: OnnxSpec, outputs: list[Floats], classes: int) -> Floats:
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
