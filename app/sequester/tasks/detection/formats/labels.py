"""What every reader of boxes returns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sequester.datasets.findings import Findings
from sequester.datasets.folders import label_files
from sequester.datasets.geometry import Layout
from sequester.values import Floats


@dataclass(frozen=True)
class ImageBoxes:
    """The boxes of one image, not yet checked."""

    rows: list[str]  # how a message names each box
    classes: list[str]
    xyxy: Floats
    difficult: Sequence[bool] = ()
    area: Sequence[float] = ()
    size: tuple[int, int] | None = None  # of the image, as the labelling tool saw it


@dataclass(frozen=True)
class LabelledImage:
    name: str
    where: str
    boxes: ImageBoxes | None  # None where the file cannot be read


@dataclass(frozen=True)
class Labels:
    images: list[LabelledImage]
    classes: list[str] | None = None  # where the format lists them
    layout: Layout = "xyxy"  # as the boxes were written
    fractions: bool = False  # of the image's size, and not pixels
    image_ids: dict[str, str] = field(default_factory=dict)
    category_ids: dict[str, str] = field(default_factory=dict)


def read_each(
    root: Path, suffixes: Collection[str], read: Callable[[Path, str, Findings], ImageBoxes], findings: Findings
) -> list[LabelledImage]:
    images = []
    for name, where, file in label_files(root, suffixes):
        boxes = None
        with findings.at(where):
            boxes = read(file, where, findings)
        images.append(LabelledImage(name, where, boxes))
    return images


def line_names(lines: Sequence[int]) -> list[str]:
    return [f"line {line}" for line in lines]
