"""The [judges.NAME] tables of segmentation models. Each says `task = "segmentation"`."""

from pathlib import Path
from typing import Literal

from sequester.spec.judges import JudgeSpec, OnnxSpec, Side, TransformersSpec

MODELS = f"{__package__}.models"


class TransformersSegmenter(TransformersSpec):
    hashed = f"{TransformersSpec.hashed} task"
    loader = f"{MODELS}.transformers"


class TorchvisionSegmenter(JudgeSpec):
    hashed = f"{JudgeSpec.hashed} task model weights class_names input_size"
    loader = f"{MODELS}.torchvision"

    kind: Literal["torchvision"]
    model: Literal[
        "deeplabv3_mobilenet_v3_large",
        "deeplabv3_resnet50",
        "deeplabv3_resnet101",
        "fcn_resnet50",
        "fcn_resnet101",
        "lraspp_mobilenet_v3_large",
    ]
    weights: Path
    class_names: Path | None = None
    input_size: Side = 520  # of the shorter side, as torchvision's own weights were validated


class OnnxSegmenter(OnnxSpec):
    hashed = f"{OnnxSpec.hashed} class_names"
    loader = f"{MODELS}.onnx"

    class_names: Path
