"""The [judges.NAME] tables of detectors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sequester.spec.judges import JudgeSpec, OnnxSpec, Resize, Share, Side, TransformersSpec

# What Ultralytics validates with, by `output`: val.py of YOLOv5, and `yolo val` from YOLOv8 on.
ULTRALYTICS: dict[str, dict[str, Any]] = {
    "yolov5": {"resize": "letterbox", "nms_iou": 0.6, "min_score": 0.001, "max_detections": 300},
    "yolov8": {"resize": "letterbox", "nms_iou": 0.7, "min_score": 0.001, "max_detections": 300},
}


MODELS = f"{__package__}.models"
_LIMITS = "min_score max_detections"


class _Detector(JudgeSpec):
    hashed = f"{JudgeSpec.hashed} {_LIMITS}"

    task: str = Field("detection", exclude=True)
    min_score: Share = 0.005
    max_detections: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 1000


class DarknetSpec(_Detector):
    hashed = f"{_Detector.hashed} config weights class_names input_size nms_iou yolo_floor"
    hashed_later = {"resize": "stretch"}
    loader = f"{MODELS}.darknet"

    kind: Literal["darknet"]
    config: Path
    weights: Path
    class_names: Path
    input_size: Side | None = None
    resize: Resize | None = None  # None follows `letter_box` in the .cfg
    nms_iou: Share = 0.45
    yolo_floor: Share = 0.0  # Darknet has none. OpenCV 4's reader drops a [yolo] layer's scores up to 0.2

    @property
    def earlier_defaults(self) -> dict[str, Any]:
        return {"yolo_floor": 0.2, "resize": "stretch"}


class TransformersDetector(_Detector, TransformersSpec):
    hashed = f"{TransformersSpec.hashed} {_LIMITS}"
    loader = f"{MODELS}.transformers"

    kind: Literal["transformers"]


class TorchvisionDetector(_Detector):
    hashed = f"{_Detector.hashed} model weights class_names input_size nms_iou"
    loader = f"{MODELS}.torchvision"

    kind: Literal["torchvision"]
    model: Literal[
        "fasterrcnn_resnet50_fpn",
        "fasterrcnn_resnet50_fpn_v2",
        "fasterrcnn_mobilenet_v3_large_fpn",
        "fasterrcnn_mobilenet_v3_large_320_fpn",
        "maskrcnn_resnet50_fpn",
        "maskrcnn_resnet50_fpn_v2",
        "retinanet_resnet50_fpn",
        "retinanet_resnet50_fpn_v2",
        "ssd300_vgg16",
        "ssdlite320_mobilenet_v3_large",
    ]
    weights: Path
    class_names: Path | None = None
    input_size: Side | None = None
    nms_iou: Share | None = None

    @model_validator(mode="after")
    def _size_can_change(self) -> Self:
        if self.input_size and self.model.startswith("ssd"):
            raise ValueError(f"{self.model} works at one size only. Remove `input_size`")
        return self


class YunetSpec(_Detector):
    hashed = f"{_Detector.hashed} weights input_size nms_iou"
    loader = f"{MODELS}.yunet"
    only_on_cpu = True

    kind: Literal["yunet"]
    weights: Path
    input_size: Annotated[Side, Field(multiple_of=32)] = 640
    min_score: Share = 0.3
    nms_iou: Share = 0.45


class OnnxDetector(OnnxSpec, _Detector):
    hashed = f"{OnnxSpec.hashed} {_LIMITS} resize output class_names nms_iou"
    loader = f"{MODELS}.onnx"

    task: str
    resize: Resize = "stretch"
    output: Literal["rows", "boxes-scores-labels", "yolov5", "yolov8"] | None = None
    class_names: Path | None = None
    nms_iou: Share = 0.45

    @classmethod
    def defaults_for(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        return ULTRALYTICS.get(str(table.get("output")), {})

    @property
    def earlier_defaults(self) -> dict[str, Any]:
        earlier = {"resize": "stretch", "nms_iou": 0.45, "min_score": 0.005, "max_detections": 1000}
        return earlier if self.output in ULTRALYTICS else {}

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if not (self.output and self.class_names):
            raise ValueError(
                'A detector needs `class_names` and `output` ("rows", "boxes-scores-labels", "yolov5" or "yolov8")'
            )
        return self
