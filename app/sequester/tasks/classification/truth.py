"""Reads which class each whole image, or each tracked object, belongs to."""

from collections.abc import Sequence

import numpy as np

from sequester.datasets import text
from sequester.datasets.folders import label_paths
from sequester.datasets.reading import Reading
from sequester.plugins.tasks import Format
from sequester.tasks.classification import class_table, vatic
from sequester.tasks.classification.superclasses import Superclasses
from sequester.values import Floats, Objects, Truth


def _read_table(reading: Reading) -> Truth:
    superclasses = Superclasses(reading.spec.superclasses, reading.findings)
    labels = class_table.read(reading.labels, reading.names, superclasses, reading.findings)
    items = reading.items(labels)
    rows = [
        (place, label, (item.sequence or item.name, label))
        for place, item in enumerate(items)
        if (label := labels.get(item.name))
    ]
    return Truth(items, objects=_objects(rows, None, superclasses))


def _read_tracks(reading: Reading) -> Truth:
    superclasses = Superclasses(reading.spec.superclasses, reading.findings)
    crops, labelled = vatic.read(reading.labels, reading.frames, superclasses, reading.findings)
    items = reading.items(labelled)
    places = {item.name: place for place, item in enumerate(items)}
    crops.sort(key=lambda crop: (places[crop.image], crop.track))
    rows = [(places[crop.image], crop.label, crop.track) for crop in crops]
    return Truth(items, objects=_objects(rows, np.array([crop.xyxy for crop in crops]), superclasses))


def _objects(rows: Sequence[tuple[int, str, object]], xyxy: Floats | None, superclasses: Superclasses) -> Objects:
    """Build the objects from rows of an item, a class, and a value that identifies one tracked object."""
    names = sorted({label for _, label, _ in rows})
    labels = {name: label for label, name in enumerate(names)}
    tracked: dict[object, int] = {}
    return Objects(
        names,
        superclasses.synsets(names),
        np.array([item for item, _, _ in rows], np.int64),
        np.array([labels[name] for _, name, _ in rows], np.int64),
        np.array([tracked.setdefault(track, len(tracked)) for _, _, track in rows], np.int64),
        xyxy,
    )


FORMATS = {
    name: Format(read, ("truth", "superclasses"), lambda _, paths: label_paths(paths, text.SUFFIXES), by_video=by_video)
    for name, read, by_video in (("vatic", _read_tracks, True), ("classes", _read_table, False))
}
