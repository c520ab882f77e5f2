"""Boxes with classes and scores, as a detector writes them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sequester.outputs.boxes.reading import MAX_BYTES, read_predictions
from sequester.plugins.outputs import OutputFacts, OutputKind
from sequester.spec.tracks import TrackSpec
from sequester.storage.packing import mapped
from sequester.storage.store import Store
from sequester.values import Detections, Drawing, Outline, StoredImage

BYTES_A_BOX = 200
MOST_DRAWN = 300


def of_items(file: Path, start: int, stop: int) -> Detections:
    """Read from stored boxes only those of the items from `start` to before `stop`."""
    found = mapped(file, Detections)
    return found.some(slice(bisect_left(found.item, start), bisect_left(found.item, stop)))


def outlines(found: Detections) -> list[Outline]:
    rows = zip(found.label.tolist(), found.xyxy.tolist(), found.score.tolist(), strict=True)
    return [Outline(found.classes[label], tuple(xyxy), score) for label, xyxy, score in rows]


def drawing(found: Detections) -> Drawing:
    return Drawing(sorted(outlines(found), key=lambda outline: -(outline.score or 0))[:MOST_DRAWN])


def _of_item(found: Detections, item: int) -> list[Outline]:
    return outlines(found.some(slice(*found.item.searchsorted([item, item + 1]))))


def _export(found: Detections, item: int, store: Store) -> tuple[str, bytes]:
    rows = (f"{label} {score} {' '.join(map(str, xyxy))}\n" for label, xyxy, score in _of_item(found, item))
    return ".txt", "".join(rows).encode()


def _facts(found: Detections, inputs: Sequence[StoredImage]) -> OutputFacts:
    most = int(np.bincount(found.item).max(initial=0))
    return OutputFacts(counts={"boxes": len(found.item)}, extremes={"boxes": most})


def _broken_limit(extremes: Mapping[str, float], track: TrackSpec) -> str | None:
    if extremes["boxes"] <= track.max_detections:
        return None
    return f"It has {extremes['boxes']:,} boxes in one image, and max_detections is {track.max_detections:,}."


KIND = OutputKind(
    name="boxes",
    type=Detections,
    read=lambda path, given, _: read_predictions(
        path, given.names, given.classes, max_detections=given.track.max_detections
    ),
    room=lambda track, inputs: min(len(inputs) * track.max_detections * BYTES_A_BOX, MAX_BYTES),
    export=_export,
    describe=lambda track: f"Boxes, up to {track.max_detections:,} in an image",
    advice="Write at least one file to /output. If nothing is found, write [] to results.json.",
    by_item=lambda found, items: [Counter(_of_item(found, item)) for item in range(items)],
    upload_hint="COCO results as JSON, or a zip with one text file for each image.",
    first_class=1,
    facts=_facts,
    broken_limit=_broken_limit,
    draw=lambda blob, item, store: drawing(of_items(store.path(blob), item, item + 1)),
)
