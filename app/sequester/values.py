"""The plain values that pass between formats, sandbox, judges and scoring."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import UNSET, UnsetType
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]  # height x width x RGB
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

ALL = "all"  # the collection of a dataset that names none, and of all collections pooled


@dataclass(frozen=True, slots=True)
class StoredImage:
    """A stored image file. `pixels` hashes what it decodes to, so that two encodings of one image are known as one."""

    blob: str
    pixels: str
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Item:
    name: str  # its path under the dataset's images, without the suffix
    width: int
    height: int
    group: str
    collection: str = ALL
    sequence: str | None = None
    frame: int = 0  # its place in the sequence, from 0


@dataclass(frozen=True)
class TruthBoxes:
    """One row a box, in the order of the files."""

    classes: list[str]
    item: Ints
    label: Ints  # into `classes`
    xyxy: Floats
    difficult: Bools  # VOC's difficult, COCO's crowd
    area: Floats | None = None  # where the labels state their own, as COCO's do


@dataclass(frozen=True)
class Objects:
    """What a classifier is asked about. One row an object in one item."""

    classes: list[str]
    synsets: Bools  # classes x 1,000: the ImageNet outputs that count as each class
    item: Ints
    label: Ints  # into `classes`
    sequence: Ints  # rows that follow one object through a video share a number
    xyxy: Floats | None = None  # None where the whole image is the crop


@dataclass(frozen=True)
class ChartRegions:
    """One row a grating or a colour patch."""

    item: Ints
    xyxy: Floats
    period: Floats  # of a grating: the pixels from one dark line to the next. 0 for a patch
    colour: Ints  # rows x sRGB: a patch's true colour


@dataclass(frozen=True)
class Labels:
    """The truth of any other task. One row for each class that an item shows."""

    task: str
    classes: list[str]
    item: Ints
    label: Ints  # into `classes`
    images: list[StoredImage] = field(default_factory=list)  # one for each item, where its truth is an image
    arrays: dict[str, Floats] = field(default_factory=dict)  # whatever else the task needs
    xyxy: Floats | None = None  # where in the item


@dataclass(frozen=True)
class Truth:
    """Items are sorted by name, and every `item` array counts in that order."""

    items: list[Item]
    boxes: TruthBoxes | None = None
    objects: Objects | None = None
    charts: ChartRegions | None = None
    labels: Labels | UnsetType = UNSET  # which is not packed, so that a truth without them keeps its hash

    @property
    def labelled(self) -> TruthBoxes | Objects | Labels | None:
        """Return the rows that give items their classes, whichever task they are for."""
        return self.boxes or self.objects or self.labels or None

    @property
    def images(self) -> list[StoredImage]:
        return self.labels.images if self.labels else []

    @property
    def scenes(self) -> list[int]:
        """Return the items that are not charts."""
        charts = set(self.charts.item.tolist()) if self.charts else set()
        return [place for place in range(len(self.items)) if place not in charts]

    @property
    def classes(self) -> list[str]:
        return self.labelled.classes if self.labelled else []


@dataclass(frozen=True)
class Dataset:
    """`pictures` holds one stored image for each item: an 8-bit RGB PNG with no metadata."""

    truth: Truth
    pictures: list[StoredImage]
    references: list[StoredImage] | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Detections:
    """One row a box, in the input image's pixels. Stored ones go by item, and then in the order of writing."""

    classes: list[str]
    item: Ints
    label: Ints  # into `classes`
    xyxy: Floats
    score: Floats

    def some(self, rows: slice) -> "Detections":
        return Detections(self.classes, self.item[rows], self.label[rows], self.xyxy[rows], self.score[rows])


@dataclass(frozen=True)
class ClassScores:
    scores: Floats  # a row for each row of `Objects`, 1,000 columns


@dataclass(frozen=True)
class ItemValues:
    """One number an item for each metric, such as its PSNR against a clean reference."""

    values: dict[str, Floats]


@dataclass(frozen=True)
class ChartMeasurements:
    values: Floats  # for each row of `ChartRegions`: a grating's contrast, or a patch's CIEDE2000


@dataclass(frozen=True)
class Ratings:
    """One row an answer about one run's output."""

    raters: int  # in the whole study, so that every entry's raters are resampled alike
    item: Ints
    rater: Ints
    rating: Ints  # from -2 to +2, in favour of the output
    weight: Floats


class Outline(NamedTuple):
    label: str
    xyxy: tuple[float, float, float, float]
    score: float | None = None


@dataclass(frozen=True)
class Drawing:
    """What the viewer and the report draw on one item."""

    outlines: list[Outline] | None = None  # the most confident first
    regions: StoredImage | None = None  # a grey image of places in `classes`. Any other number is left clear
    classes: list[str] = field(default_factory=list)
