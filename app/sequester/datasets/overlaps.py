"""What two datasets have in common. Pixels and labels are compared, so names and file formats hide nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from sequester.datasets.image_files import is_blank
from sequester.values import Dataset, StoredImage, Truth


def shared_images(one: Sequence[StoredImage], other: Iterable[StoredImage]) -> list[int]:
    """Return the places in `one` of the images that `other` has too. A blank frame tells nothing, and is left out."""
    pixels = {image.pixels for image in other}
    return [at for at, image in enumerate(one) if image.pixels in pixels and not is_blank(image)]


@dataclass(frozen=True)
class Contents:
    """As much of a dataset as comparing it needs. Its hashes hold only within one process."""

    names: list[str]
    images: list[StoredImage]
    references: list[StoredImage]
    labelled: bool
    labels: dict[int, int]  # a hash for each item whose labels can be recognized
    groups: int  # hashes all that decides a private part

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        items = dataset.truth.items
        groups = hash((*((i.group, i.collection) for i in items), *(image.pixels for image in dataset.pictures)))
        names, references = [item.name for item in items], dataset.references or []
        return cls(names, dataset.pictures, references, bool(dataset.truth.classes), _labels(dataset.truth), groups)

    def labels_in(self, other: "Contents") -> list[int]:
        """Return the items whose labels the other has too, for the same image or for another one."""
        hashes = set(other.labels.values())
        for_same_image = shared_images(self.images, other.images) if self.labelled and other.labelled else []
        return sorted({*for_same_image, *(item for item, own in self.labels.items() if own in hashes)})


def _labels(truth: Truth) -> dict[int, int]:
    """Hash each item's labels, with enough other data that two unrelated items get different hashes."""
    labelled = truth.labelled
    if labelled is None:
        return {}
    stems = [item.name.rpartition("/")[2] for item in truth.items]
    items, classes = labelled.item.tolist(), [labelled.classes[label] for label in labelled.label.tolist()]
    if truth.images:  # one that shows a single class can match by chance
        return {item: hash(truth.images[item].pixels) for item, count in Counter(items).items() if count > 1}
    if labelled.xyxy is None:  # a name and a class match by chance, so only the whole table counts
        return dict.fromkeys(items, hash((*stems, *classes)))
    boxes = defaultdict(list)
    for item, name, box in zip(items, classes, labelled.xyxy.round(), strict=True):
        boxes[item].append(hash((name, *box.tolist())))
    return {item: hash((*sorted(own), stems[item] if len(own) == 1 else "")) for item, own in boxes.items()}
