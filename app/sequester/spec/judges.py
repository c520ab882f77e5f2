"""The [judges.NAME] tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, JsonValue, model_validator

from sequester.spec.base import SourceSpec

Task: TypeAlias = Literal["detection", "classification"]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Side = Annotated[int, Field(ge=32, le=4096, strict=True)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Level = Annotated[float, Field(ge=0, le=255)]
Spread = Annotated[float, Field(gt=0, le=256)]
Resize: TypeAlias = Literal["stretch", "letterbox"]

# What Ultralytics validates with, by `output`: val.py of YOLOv5, and `yolo val` from YOLOv8 on.
ULTRALYTICS: dict[str, dict[str, Any]] = {
    "yolov5": {"resize": "letterbox", "nms_iou": 0.6, "min_score": 0.001, "max_detections": 300},
    "yolov8": {"resize": "letterbox", "nms_iou": 0.7, "min_score": 0.001, "max_detections": 300},
}


class _Judge(SourceSpec):
    aliases: dict[Name, Name] = Field(default_factory=dict)  # the judge's name for a class -> the dataset's


class _Boxes(_Judge):
    min_score: Share = 0.005
    max_detections: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 1000


class _Detector(_Boxes):
    @property
    def task(self) -> Task:
        return "detection"


class DarknetSpec(_Detector):
    kind: Literal["darknet"]
    config: Path
    weights: Path
    class_names: Path
    input_size: Side | None = None
    resize: Resize | None = None  # None follows `letter_box` in the .cfg
    nms_iou: Share = 0.45
    yolo_floor: Share = 0.0  # Darknet has none. OpenCV 4's reader drops a [yolo] layer's scores up to 0.2


class TransformersSpec(_Detector):
    kind: Literal["transformers"]
    model: Name | None = None
    revision: Name | None = None
    config: Path | None = None
    preprocessor: Path | None = None
    weights: Path | None = None
    input_size: Side | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.model and not (self.config and self.preprocessor and self.weights):
            raise ValueError(
                'Name a hub model, as in model = "facebook/detr-resnet-50", '
                "or give the files `config`, `preprocessor` and `weights`"
            )
        return self


class TorchvisionSpec(_Detector):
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
    kind: Literal["yunet"]
    weights: Path
    input_size: Annotated[Side, Field(multiple_of=32)] = 640
    min_score: Share = 0.3
    nms_iou: Share = 0.45


class TimmSpec(_Judge):
    kind: Literal["timm"]
    model: Name
    revision: Name | None = None
    config: Path | None = None
    weights: Path | None = None

    @property
    def task(self) -> Task:
        return "classification"


class OnnxSpec(_Boxes):
    """An ONNX file does not say what its input means, and a guess would give wrong scores silently."""

    kind: Literal["onnx"]
    task: Task
    weights: Path
    channels: Literal["rgb", "bgr"]
    pixel_max: Literal[1, 255]
    mean: tuple[Level, Level, Level] = (0, 0, 0)
    std: tuple[Spread, Spread, Spread] = (1, 1, 1)
    layout: Literal["nchw", "nhwc"] = "nchw"
    input_size: Side | tuple[Side, Side] | None = None
    resize: Resize = "stretch"
    output: Literal["rows", "boxes-scores-labels", "yolov5", "yolov8"] | None = None
    class_names: Path | None = None
    nms_iou: Share = 0.45

    @classmethod
    def defaults_for(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        return ULTRALYTICS.get(str(table.get("output")), {})

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.task == "detection" and not (self.output and self.class_names):
            raise ValueError(
                'A detector needs `class_names` and `output` ("rows", "boxes-scores-labels", "yolov5" or "yolov8")'
            )
        if self.task == "classification" and (self.output or self.class_names or self.resize != "stretch"):
            raise ValueError("`output`, `class_names` and `resize` are for detectors. Remove them from a classifier")
        return self

    @model_validator(mode="after")
    def _units_agree(self) -> Self:
        too_large = max(*self.mean, *self.std) > self.pixel_max == 1
        too_small = self.pixel_max == 255 and (0 < max(self.mean) < 1 or max(self.std) < 1)
        if too_large or too_small:
            raise ValueError(
                f"`mean` and `std` are not on the scale of pixel_max = {self.pixel_max}. "
                "Write pixel_max = 1 with a mean such as 0.485, or pixel_max = 255 with one such as 123.68"
            )
        return self


class PluginSpec(_Judge):
    kind: Literal["plugin"]
    plugin: Name
    task: Task
    config: Path | None = None
    weights: Path | None = None
    class_names: Path | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)


JudgeSpec: TypeAlias = Annotated[
    DarknetSpec | TransformersSpec | TorchvisionSpec | YunetSpec | TimmSpec | OnnxSpec | PluginSpec,
    Field(discriminator="kind"),
]
