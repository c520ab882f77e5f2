"""What a dataset holds, in numbers."""

from dataclasses import dataclass, field, replace

import numpy as np

from sequester.values import Bools, Floats, Ints, Truth

SIDES = (0, 8, 16, 32, 64, 128, 256, 512)
COUNTS = (0, 1, 2, 3, 6, 11, 21, 51, 101)


@dataclass(frozen=True)
class Bin:
    """Counts values from `low` up to, but not including, `high`. The last bin has no end."""

    low: int
    high: int | None
    count: int


@dataclass(frozen=True)
class Statistics:
    items: int
    groups: int
    sequences: int
    pixels: int
    classes: dict[str, int]  # how many labels each has
    box_sizes: list[Bin]  # by the side of a square of the same area, in pixels
    boxes_per_image: list[Bin]
    collections: dict[str, "Statistics"] = field(default_factory=dict)


def describe(truth: Truth) -> Statistics:
    homes = np.array([item.collection for item in truth.items])
    collections = {name: _describe(truth, homes == name) for name in sorted(set(homes.tolist()))}
    return replace(_describe(truth, np.ones(len(homes), bool)), collections=collections)


def _describe(truth: Truth, chosen: Bools) -> Statistics:
    items = [item for item, inside in zip(truth.items, chosen, strict=True) if inside]
    classes: dict[str, int] = {}
    sizes, crowding = [], []
    if labels := truth.labelled:
        rows = chosen[labels.item]
        counts = np.bincount(labels.label[rows], minlength=len(labels.classes))
        classes = dict(zip(labels.classes, counts.tolist(), strict=True))
        if labels.xyxy is not None:
            xyxy = labels.xyxy[rows]
            sizes = _histogram(np.sqrt((xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1)), SIDES)
            crowding = _histogram(np.bincount(labels.item, minlength=len(chosen))[chosen], COUNTS)
    return Statistics(
        items=len(items),
        groups=len({item.group for item in items}),
        sequences=len({item.sequence for item in items} - {None}),
        pixels=sum(item.width * item.height for item in items),
        classes=classes,
        box_sizes=sizes,
        boxes_per_image=crowding,
    )


def _histogram(values: Floats | Ints, edges: tuple[int, ...]) -> list[Bin]:
    counts = np.bincount(np.digitize(values, edges) - 1, minlength=len(edges)).tolist()
    return [Bin(*bounds) for bounds in zip(edges, (*edges[1:], None), counts, strict=True)]
