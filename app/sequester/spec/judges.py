"""The [judges.NAME] tables."""

from pathlib import Path
from typing import Literal, TypeAlias

from sequester.spec.base import SourceSpec


class DarknetSpec(SourceSpec):
    kind: Literal["darknet"]
    config: Path
    weights: Path
    class_names: Path
    min_score: float = 0.005
    nms_iou: float = 0.45
    aliases: dict[str, str] = {}  # the judge's name for a class -> the dataset's

    @property
    def task(self) -> Literal["detection", "classification"]:
        return "detection"


JudgeSpec: TypeAlias = DarknetSpec
