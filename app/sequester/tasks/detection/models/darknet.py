"""YOLOv2, YOLOv3 and their relatives, from Darknet's own files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy.special import expit, softmax

from sequester.errors import Refusal
from sequester.tasks.detection.judges import DarknetSpec
from sequester.tasks.detection.models.boxes import corners, detections
from sequester.tasks.detection.models.darknet_config import Layer, read_layers
from sequester.tasks.detection.models.letterbox import Window, darknet_letterbox
from sequester.values import Floats, Ints, Pixels
from sequester_worker.judges.files import read_names
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.networks import network

if TYPE_CHECKING:
    from sequester_worker.judges.runtimes.eager import OnPixels


class Head:
    """Turns a [yolo] or [region] layer's raw input into candidates."""

    def __init__(self, layer: Layer, size: tuple[int, int], spec: DarknetSpec) -> None:
        _, rows, columns = layer.shape
        self.is_region = layer.kind == "region"
        self.min_score = spec.min_score if self.is_region else max(spec.min_score, spec.yolo_floor)
        self.grid = np.array([columns, rows], np.float32)
        # YOLOv2 measures anchors in cells, and YOLOv3 in pixels.
        self.anchors = np.array(layer.anchors, np.float32) / (
            self.grid if self.is_region else np.array(size, np.float32)
        )
        self.reach = layer.numbers("scale_x_y", [1])[0]
        self.new_coords = layer.new_coords

    def candidates(self, raw: Floats) -> tuple[Floats, Floats, Ints]:
        raw = raw.reshape(len(self.anchors), -1, *raw.shape[1:])
        objectness = self._logistic(raw[:, 4])
        # No score exceeds its objectness, so nearly all cells need no more work.
        anchor, row, column = np.nonzero(objectness > self.min_score)
        cells = raw[anchor, :, row, column]
        scores = softmax(cells[:, 5:], axis=1) if self.is_region else self._logistic(cells[:, 5:])
        scores *= objectness[anchor, row, column, None]
        offset = (self._logistic(cells[:, :2]) - 0.5) * self.reach + 0.5
        with np.errstate(over="ignore"):
            growth = 4 * cells[:, 2:4] ** 2 if self.new_coords else np.exp(cells[:, 2:4])
            size = growth * self.anchors[anchor]
        xyxy = corners((np.column_stack([column, row]) + offset) / self.grid, size)
        cell, label = np.nonzero(scores > self.min_score)
        return xyxy[cell], scores[cell, label], label

    def _logistic(self, values: Floats) -> Floats:
        """Apply the logistic function, except with new_coords, where the layer before has applied it."""
        return values if self.new_coords else expit(values)


def load(spec: DarknetSpec, runtime: Runtime) -> Model:
    layers = read_layers(spec.config, spec.input_size)
    _, height, width = layers[0].shape
    classes = read_names(spec.class_names)
    for layer in layers:
        if layer.is_head and (count := layer.integer("classes", 20)) != len(classes):
            raise Refusal(
                f"{layer.where} has classes={count}, but {spec.class_names.name} names {len(classes)}. "
                "Write one class a line, in the order of training."
            )
    heads = [Head(layer, (width, height), spec) for layer in layers if layer.is_head]
    letterbox = spec.resize == "letterbox" if spec.resize else layers[0].integer("letter_box", 0, least=0) > 0

    def build() -> "OnPixels":
        from sequester.tasks.detection.models.darknet_network import Darknet
        from sequester_worker.judges.runtimes.eager import OnPixels

        return OnPixels(Darknet(layers, spec.weights), (width, height))

    def read(outputs: Sequence[Floats]) -> Floats:
        found = [head.candidates(raw) for head, raw in zip(heads, outputs, strict=True)]
        xyxy, score, label = (np.concatenate(column) for column in zip(*found, strict=True))
        return detections(xyxy, score, label, limit=spec.max_detections, nms_iou=spec.nms_iou)

    net = network(build, runtime)

    def prepare(pixels: Pixels) -> tuple[Pixels, Window]:
        if letterbox:
            return darknet_letterbox(pixels, net.size)
        return cv2.resize(pixels, net.size), Window((0, 0), (1, 1))

    def infer(inputs: Sequence[tuple[Pixels, Window]]) -> list[Floats]:
        images, windows = zip(*inputs, strict=True)
        return [window.to_image(read(outputs)) for window, outputs in zip(windows, net.run(images), strict=True)]

    return Model(prepare, infer, classes, net.batch)
