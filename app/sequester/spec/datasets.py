"""The [datasets.NAME] tables."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, SerializeAsAny

from sequester.plugins.tasks import Format, formats
from sequester.spec.base import SourceSpec, one_of

Release = Literal["nothing", "images", "everything"]
Level = Literal["collection", "group", "sequence", "other"]
Unlabelled = Literal["empty", "skip"]
Drawn = Literal["upright", "stored"]


class DatasetSpec(SourceSpec):
    hashed = (
        "format images truth class_names superclasses reference charts folders table unlabelled boxes_drawn release"
    )
    not_hashed = "allow_overlap"

    format: Annotated[str, one_of(formats)]
    images: Path
    truth: Path | None = None
    class_names: Path | None = None
    superclasses: Path | None = None
    reference: Path | None = None
    charts: Path | None = None  # the regions of the calibration charts among `images`
    folders: tuple[Level, ...] = ()  # what each level of folders under `images` stands for
    table: Path | None = None  # the collection, group or sequence of each item, folder or video
    unlabelled: Unlabelled | None = None  # what an image with no labels is: an image with no object, or left out
    boxes_drawn: Drawn | None = None  # how the labelling tool showed photos that have an EXIF orientation
    release: Release = "nothing"
    allow_overlap: bool = False  # it is a public test set, so other datasets and phases may give parts of it away

    @property
    def reader(self) -> Format:
        return formats()[self.format]


def dataset_class(table: Any) -> type[DatasetSpec]:
    """Return the class for a table that may not be valid yet. A format can add keys of its own."""
    reader = formats().get(str(table.get("format"))) if isinstance(table, dict) else None
    return (reader and reader.table) or DatasetSpec


def parse_dataset(table: Any) -> DatasetSpec:
    return dataset_class(table).model_validate(table)


AnyDataset = Annotated[SerializeAsAny[DatasetSpec], BeforeValidator(parse_dataset, dict[str, Any])]
