"""The [datasets.NAME] tables."""

from pathlib import Path
from typing import Literal

from sequester.spec.base import SourceSpec

Format = Literal["voc", "coco", "yolo", "boxes", "darkface", "vatic", "classes", "images"]
Release = Literal["nothing", "images", "everything"]


class DatasetSpec(SourceSpec):
    format: Format
    images: Path
    truth: Path | None = None
    class_names: Path | None = None
    superclasses: Path | None = None
    reference: Path | None = None
    release: Release = "nothing"

    @property
    def has_boxes(self) -> bool:
        return self.format in ("voc", "coco", "yolo", "boxes", "darkface")

    @property
    def has_objects(self) -> bool:
        return self.format in ("vatic", "classes")
