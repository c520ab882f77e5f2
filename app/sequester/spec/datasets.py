"""The [datasets.NAME] tables."""

from pathlib import Path
from typing import Literal

from sequester.spec.base import SourceSpec

Format = Literal["voc", "coco", "yolo", "boxes", "darkface", "vatic", "classes", "images"]
Release = Literal["nothing", "images", "everything"]
Level = Literal["collection", "group", "sequence", "other"]
Unlabelled = Literal["empty", "skip"]
Drawn = Literal["upright", "stored"]


class DatasetSpec(SourceSpec):
    format: Format
    images: Path
    truth: Path | None = None
    class_names: Path | None = None
    superclasses: Path | None = None
    reference: Path | None = None
    charts: Path | None = None  # the regions of the calibration charts among `images`
    folders: tuple[Level, ...] = ()  # what each level of folders under `images` stands for
    table: Path | None = None  # the collection, group or sequence of each item, folder or video
    unlabelled: Unlabelled | None = None  # what an image with no labels is: a picture of nothing, or left out
    boxes_drawn: Drawn | None = None  # how the labelling tool showed photos that have an EXIF orientation
    release: Release = "nothing"
    allow_overlap: bool = False  # it is a public test set, so other datasets and phases may give parts of it away

    @property
    def has_boxes(self) -> bool:
        return self.format in ("voc", "coco", "yolo", "boxes", "darkface")

    @property
    def numbers_its_classes(self) -> bool:
        return self.format in ("coco", "yolo")

    @property
    def has_objects(self) -> bool:
        return self.format in ("vatic", "classes")
