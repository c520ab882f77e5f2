"""A dataset's files to its truth and its stored pictures."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sequester.formats import charts, classes, grouping, references, truth_boxes, vatic
from sequester.formats.findings import Findings, some
from sequester.formats.importing import import_files
from sequester.formats.stills import Still, find_stills
from sequester.formats.superclasses import Superclasses
from sequester.spec.datasets import DatasetSpec
from sequester.store import Store
from sequester.values import Dataset, Floats, Item, Objects, Truth


@dataclass(frozen=True)
class Survey:
    truth: Truth
    warnings: list[str]
    stills: list[Still]  # one for each item
    references: list[Still]


def survey(spec: DatasetSpec) -> Survey:
    """Reads headers and labels only, so copies and damaged pixels are left for the import to find."""
    return _survey(spec, {})


def import_dataset(
    spec: DatasetSpec, store: Store, progress: Callable[[int, int], None] = lambda done, total: None
) -> Dataset:
    found = survey(spec)
    findings = Findings()
    kept = import_files(found.stills + found.references, store, progress, findings)
    findings.stop_at_problems()
    stated = {still.file: still.count for still in found.stills + found.references}
    if lengths := {file: len(frames) for file, frames in kept.items() if len(frames) != stated[file]}:
        found = _survey(spec, lengths)
    pictures, clean = ([kept[one.file][one.frame or 0] for one in side] for side in (found.stills, found.references))
    items = grouping.join_by_reference(grouping.join_copies(found.truth.items, pictures, findings), clean)
    truth = replace(found.truth, items=items)
    return Dataset(truth, pictures, clean or None, found.warnings + findings.warnings)


def _survey(spec: DatasetSpec, lengths: Mapping[Path, int]) -> Survey:
    findings = Findings()
    _check_keys(spec, findings)
    stills = find_stills(spec.images, lengths, findings)
    if spec.truth is None:
        truth = Truth(grouping.arrange(spec, stills, [], findings))
    else:
        read = _with_boxes if spec.has_boxes else _with_tracks if spec.format == "vatic" else _with_classes
        stills, truth = read(spec, spec.truth, stills, findings)
    if spec.charts:
        truth = replace(truth, charts=charts.read(spec.charts, truth.items, findings))
    clean = []
    if spec.reference:
        clean = references.pair(stills, find_stills(spec.reference, lengths, findings), findings)
    findings.stop_at_problems()
    return Survey(truth, findings.warnings, stills, clean)


def _check_keys(spec: DatasetSpec, findings: Findings) -> None:
    for key, path in spec.paths().items():
        if not path.exists():
            findings.problems.append(f"`{key}`: There is no file or folder {path}.")
    if spec.truth is None and spec.format != "images":
        findings.problems.append(f"The format {spec.format!r} needs `truth`: the file or folder of its labels.")
    uses = {"truth": spec.format != "images", "class_names": spec.has_boxes, "superclasses": spec.has_objects}
    uses["charts"] = spec.format == "images"
    for key in spec.paths():
        if not uses.get(key, True):
            findings.problems.append(f"The format {spec.format!r} has no use for `{key}`. Remove it.")
    if spec.unlabelled == "empty" and not spec.has_boxes:
        findings.problems.append(f'unlabelled = "empty" is for formats with boxes to detect, not {spec.format!r}.')
    findings.stop_at_problems()


def _items(
    spec: DatasetSpec, stills: list[Still], labelled: Collection[str], findings: Findings
) -> tuple[list[Still], list[Item]]:
    missing = [still for still in stills if still.name not in labelled]
    files = list(dict.fromkeys(still.where if still.frame is None else still.folder for still in missing))
    # By YOLO's own rule, an image with no file shows nothing.
    unlabelled = spec.unlabelled or ("empty" if spec.format == "yolo" else None)
    if missing and unlabelled:
        fate = "left out" if unlabelled == "skip" else "taken to show no object"
        findings.warnings.append(f"Images with no labels, {fate}: {some(files)}.")
    elif missing and (labelled or not findings.problems):
        empty = ', or "empty" if they show no object' if spec.has_boxes else ""
        findings.problems.append(
            f'Images with no labels: {some(files)}. Label them, or set unlabelled = "skip" to leave them out{empty}.'
        )
    if unlabelled != "skip":
        return stills, grouping.arrange(spec, stills, [], findings)
    stills = [still for still in stills if still.name in labelled]
    return stills, grouping.arrange(spec, stills, [still.name for still in missing], findings)


def _with_boxes(spec: DatasetSpec, root: Path, stills: list[Still], findings: Findings) -> tuple[list[Still], Truth]:
    labels = truth_boxes.read_labels(spec.format, root, spec.class_names, findings)
    paired = truth_boxes.pair(labels, [still.name for still in stills], findings)
    stills, items = _items(spec, stills, paired, findings)
    boxes = truth_boxes.gather(labels, paired, stills, spec.boxes_drawn, findings)
    published = {str(number): name for number, name in enumerate(boxes.classes, 1)}
    if labels.category_ids and labels.category_ids != published:
        findings.warnings.append(
            f"Teams' results number the classes from 1 to {len(published)}, as the track lists them, "
            f"which is not how {root.name} numbers its categories."
        )
    return stills, Truth(items, boxes)


def _with_classes(spec: DatasetSpec, file: Path, stills: list[Still], findings: Findings) -> tuple[list[Still], Truth]:
    superclasses = Superclasses(spec.superclasses, findings)
    labels = classes.read(file, [still.name for still in stills], superclasses, findings)
    stills, items = _items(spec, stills, labels, findings)
    rows = [
        (place, label, (item.sequence or item.name, label))
        for place, item in enumerate(items)
        if (label := labels.get(item.name))
    ]
    return stills, Truth(items, objects=_objects(rows, None, superclasses))


def _with_tracks(spec: DatasetSpec, root: Path, stills: list[Still], findings: Findings) -> tuple[list[Still], Truth]:
    superclasses = Superclasses(spec.superclasses, findings)
    crops, labelled = vatic.read(root, stills, superclasses, findings)
    stills, items = _items(spec, stills, labelled, findings)
    places = {item.name: place for place, item in enumerate(items)}
    crops.sort(key=lambda crop: (places[crop.image], crop.track))
    rows = [(places[crop.image], crop.label, crop.track) for crop in crops]
    return stills, Truth(items, objects=_objects(rows, np.array([crop.xyxy for crop in crops]), superclasses))


def _objects(rows: Sequence[tuple[int, str, object]], xyxy: Floats | None, superclasses: Superclasses) -> Objects:
    """A row is an item, a class, and whatever tells one followed object from another."""
    names = sorted({label for _, label, _ in rows})
    labels = {name: label for label, name in enumerate(names)}
    followed: dict[object, int] = {}
    return Objects(
        names,
        superclasses.synsets(names),
        np.array([item for item, _, _ in rows], np.int64),
        np.array([labels[name] for _, name, _ in rows], np.int64),
        np.array([followed.setdefault(track, len(followed)) for _, _, track in rows], np.int64),
        xyxy,
    )
