"""The [judges.NAME] tables of classifiers."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sequester.spec.judges import HubSpec, Name
from sequester.tasks.detection.judges import OnnxDetector


class TimmSpec(HubSpec):
    loader = f"{__package__}.models.timm"

    kind: Literal["timm"]
    task: str = Field("classification", exclude=True)
    model: Name

    @property
    def repository(self) -> str | None:
        return self.model if "/" in self.model else None if self.weights else f"timm/{self.model}"


class OnnxClassifier(OnnxDetector):
    """It has a detector's keys too, because stored tables and published commitments hold them."""

    loader = f"{__package__}.models.onnx"

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.output or self.class_names or self.resize != "stretch":
            raise ValueError("`output`, `class_names` and `resize` are for detectors. Remove them from a classifier")
        return self
