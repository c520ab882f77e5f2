"""Reads a dataset's files into its truth and its stored images."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from sequester.datasets import grouping, references
from sequester.datasets.findings import Findings, some
from sequester.datasets.frames import SourceFrame, find_frames
from sequester.datasets.importing import import_files
from sequester.spec.datasets import DatasetSpec
from sequester.storage.store import Store
from sequester.values import Dataset, Item, Truth


@dataclass
class Reading:
    """What a format's reader is given."""

    spec: DatasetSpec
    store: Store | None  # for truth that is kept as images. With none, only headers and text need be read
    findings: Findings
    frames: list[SourceFrame]

    @property
    def labels(self) -> Path:
        return cast(Path, self.spec.truth)  # a format that has this key requires it

    @property
    def names(self) -> list[str]:
        return [frame.name for frame in self.frames]

    def items(self, labelled: Collection[str]) -> list[Item]:
        """Return the items, given the names that have labels. Those that are left out also leave `frames`."""
        spec, findings = self.spec, self.findings
        missing = [frame for frame in self.frames if frame.name not in labelled]
        files = some(list(dict.fromkeys(frame.where if frame.index is None else frame.folder for frame in missing)))
        if missing and spec.unlabelled:
            result = "left out" if spec.unlabelled == "skip" else "taken to show no object"
            findings.warnings.append(f"Images with no labels, {result}: {files}.")
        elif missing and (labelled or not findings.problems):
            empty = ', or "empty" if they show no object' if spec.reader.takes_empty else ""
            findings.problems.append(
                f'Images with no labels: {files}. Label them, or set unlabelled = "skip" to leave them out{empty}.'
            )
        if spec.unlabelled != "skip":
            return grouping.arrange(spec, self.frames, [], findings)
        self.frames = [frame for frame in self.frames if frame.name in labelled]
        return grouping.arrange(spec, self.frames, [frame.name for frame in missing], findings)


@dataclass(frozen=True)
class Survey:
    truth: Truth
    warnings: list[str]
    frames: list[SourceFrame]  # one for each item
    references: list[SourceFrame]


def survey(spec: DatasetSpec) -> Survey:
    """Read headers and labels only. Copies and damaged pixels are left for the import to find."""
    return _survey(spec, {}, None)


def import_dataset(
    spec: DatasetSpec, store: Store, progress: Callable[[int, int], None] = lambda done, total: None
) -> Dataset:
    found = _survey(spec, {}, store)
    findings = Findings()
    kept = import_files(found.frames + found.references, store, progress, findings)
    findings.stop_at_problems()
    stated = {frame.file: frame.count for frame in found.frames + found.references}
    if lengths := {file: len(frames) for file, frames in kept.items() if len(frames) != stated[file]}:
        found = _survey(spec, lengths, store)
    images, clean = ([kept[one.file][one.index or 0] for one in side] for side in (found.frames, found.references))
    items = grouping.join_by_reference(grouping.join_copies(found.truth.items, images, findings), clean)
    truth = replace(found.truth, items=items)
    return Dataset(truth, images, clean or None, found.warnings + findings.warnings)


def _survey(spec: DatasetSpec, lengths: Mapping[Path, int], store: Store | None) -> Survey:
    _check_keys(spec, findings := Findings())
    reading = Reading(spec, store, findings, find_frames(spec.images, lengths, findings))
    truth, clean = spec.reader.read(reading), []
    if spec.reference:
        clean = references.pair(reading.frames, find_frames(spec.reference, lengths, findings), findings)
    findings.stop_at_problems()
    return Survey(truth, findings.warnings, reading.frames, clean)


def _check_keys(spec: DatasetSpec, findings: Findings) -> None:
    for key, path in spec.paths().items():
        if not path.exists():
            findings.problems.append(f"`{key}`: There is no file or folder {path}.")
        if key not in ("images", "reference", "table", *spec.reader.keys):
            findings.problems.append(f"The format {spec.format!r} has no use for `{key}`. Remove it.")
    if spec.truth is None and "truth" in spec.reader.keys:
        findings.problems.append(f"The format {spec.format!r} needs `truth`: the file or folder of its labels.")
    if spec.unlabelled == "empty" and not spec.reader.takes_empty:
        findings.problems.append(f'The format {spec.format!r} has no use for unlabelled = "empty". Remove it.')
    findings.stop_at_problems()
