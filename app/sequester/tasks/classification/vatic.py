"""VATIC: one text file a video, with rows of `track xmin ymin xmax ymax frame lost occluded generated "label"`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sequester.datasets import geometry, text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.folders import label_files, natural
from sequester.datasets.frames import UNKNOWN, SourceFrame
from sequester.datasets.names import ImageNames
from sequester.errors import Refusal
from sequester.tasks.classification.superclasses import Superclasses

COLUMNS = 'track xmin ymin xmax ymax frame lost occluded generated "label"'
GAP = r'"?[\s,;]+"?'
ROW = re.compile(
    rf'"?(\d{{1,9}}){GAP}'
    + rf"([-+]?\d+(?:\.\d*)?){GAP}" * 4
    + rf'(\d{{1,9}}){GAP}([01]){GAP}([01]){GAP}[01]"?[\s,;]+(?:"+([^"]+)".*|([^",;\t]+).*)'
)


@dataclass(frozen=True)
class Annotation:
    line: int
    track: int
    frame: int
    xyxy: tuple[float, ...]
    label: str


@dataclass(frozen=True)
class Crop:
    image: str
    track: tuple[str, int]
    label: str
    xyxy: tuple[float, ...]


def read(
    root: Path, frames: Sequence[SourceFrame], superclasses: Superclasses, findings: Findings
) -> tuple[list[Crop], set[str]]:
    """Return the objects that are in view, and the images of all videos that have a file."""
    videos: dict[str, list[SourceFrame]] = defaultdict(list)
    for frame in sorted(frames, key=lambda frame: natural(frame.name)):
        videos[frame.folder].append(frame)
    finder = ImageNames(list(videos), "video or folder of frames")
    found = label_files(root, text.SUFFIXES)
    before = len(findings.problems)
    crops: list[Crop] = []
    labelled: dict[str, str] = {}
    for name, where, file in found if frames else ():
        with findings.at(where):
            video = finder.names[0 if len(found) == len(videos) == 1 else finder.find(name)]
            if labelled.setdefault(video, where) != where:
                raise Refusal(f"The video {video!r} already has labels in {labelled[video]}. Keep one set.")
            crops += _crops(_annotations(file, where, findings), videos[video], superclasses, where, findings)
    if frames and not crops and len(findings.problems) == before:
        findings.problems.append(f"{root.name}: No row shows an object in view, so nothing can be scored.")
    return crops, {frame.name for video in labelled for frame in videos[video]}


def _annotations(file: Path, where: str, findings: Findings) -> list[Annotation]:
    annotations = []
    for number, line in text.filled(text.read(file)):
        if row := ROW.fullmatch(line):
            track, *box, frame, lost, occluded, in_quotes, plain = row.groups()
            if lost == occluded == "0":
                label = (in_quotes or plain).strip()
                annotations.append(Annotation(number, int(track), int(frame), tuple(map(float, box)), label))
        elif not re.fullmatch(r'[\s,;"]*|\W*track\D*xmin\W*ymin\W*xmax\W*ymax\W*frame\D*', line.lower()):
            findings.problems.append(f"{where}, line {number}: {quoted(line)} is not a row of: {COLUMNS}.")
    return annotations


def _crops(
    annotations: list[Annotation], frames: list[SourceFrame], superclasses: Superclasses, where: str, findings: Findings
) -> list[Crop]:
    numbered = _numbered(frames, {annotation.frame for annotation in annotations})
    xyxy = np.array([annotation.xyxy for annotation in annotations]).reshape(-1, 4)
    faults = dict(geometry.faults(xyxy))
    if frames[0].shape != UNKNOWN:
        width, height = np.max([frame.shape.size for frame in frames], axis=0)
        faults = dict(geometry.outside(xyxy, width, height)) | faults
    crops: dict[tuple[int, int], Crop] = {}
    labels: dict[int, str] = {}
    unknown: set[str] = set()
    for row, annotation in enumerate(annotations):
        if annotation.label in unknown:
            continue
        with findings.at(f"{where}, line {annotation.line}"):
            if row in faults:
                raise Refusal(faults[row])
            if annotation.frame not in numbered:
                span = f"{min(numbered)} to {max(numbered)}"
                raise Refusal(f"There is no frame {annotation.frame}. The {len(frames):,} frames count from {span}.")
            try:
                label = superclasses.find(annotation.label)
            except Refusal:
                unknown.add(annotation.label)  # so that it is reported once, and not for every frame
                raise
            if labels.setdefault(annotation.track, label) != label:
                raise Refusal(f"Track {annotation.track} is {label} here and {labels[annotation.track]} above.")
            frame = numbered[annotation.frame]
            crop = Crop(frame.name, (frame.folder, annotation.track), label, annotation.xyxy)
            if crops.setdefault((annotation.track, annotation.frame), crop) != crop:
                raise Refusal(f"Track {annotation.track} already has another box in frame {annotation.frame}.")
    return list(crops.values())


def _numbered(frames: list[SourceFrame], labelled: set[int]) -> dict[int, SourceFrame]:
    """Return the frames by number. VATIC counts from 0, but an excerpt of a video keeps the numbers in its names."""
    endings = [re.search(r"(\d{1,9})\D*$", frame.name.rpartition("/")[2]) for frame in frames]
    by_name = {int(ending[1]): frame for ending, frame in zip(endings, frames, strict=True) if ending}
    from_one = list(by_name) == list(range(1, len(frames) + 1))
    if len(by_name) < len(frames) or (from_one and (0 in labelled or len(frames) not in labelled)):
        return dict(enumerate(frames))
    return by_name
