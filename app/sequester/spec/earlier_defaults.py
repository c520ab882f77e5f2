"""The defaults of format version 1 that have since been corrected. Stored judges and commitments still hold them."""

from collections.abc import Mapping
from typing import Any

from sequester.spec.judges import JudgeSpec


def earlier_defaults(judge: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of this judge's table that had another default, each with that default."""
    if judge.get("kind") == "darknet":
        return {"yolo_floor": 0.2, "resize": "stretch"}
    if judge.get("kind") == "onnx" and judge.get("output") in ("yolov5", "yolov8"):
        return {"resize": "stretch", "nms_iou": 0.45, "min_score": 0.005, "max_detections": 1000}
    return {}


def at_earlier_default(judge: JudgeSpec) -> dict[str, Any]:
    """Return the judge's settings that have the value of an earlier default."""
    return {key: value for key, value in earlier_defaults(dict(judge)).items() if getattr(judge, key) == value}


def with_todays_defaults(judge: JudgeSpec) -> JudgeSpec:
    return judge.model_validate(judge.model_dump(exclude=set(at_earlier_default(judge))))
