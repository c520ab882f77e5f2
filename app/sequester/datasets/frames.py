"""Finds a dataset's source frames, which are its images and video frames, from their headers alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sequester.datasets import image_files, videos
from sequester.datasets.findings import Findings, some
from sequester.datasets.folders import files, place, split_suffix
from sequester.datasets.orientation import Shape, shape_of

UNSUPPORTED = (".heic", ".heif", ".avif", ".gif", ".jxl", ".jp2", ".ppm", ".pgm", ".dng", ".cr2", ".nef", ".arw")
UNKNOWN = Shape(0, 0)


@dataclass(frozen=True)
class SourceFrame:
    name: str
    where: str
    file: Path
    shape: Shape  # UNKNOWN where the file cannot be read, so that its labels raise no second problem
    index: int | None = None  # in a video file

    @property
    def count(self) -> int:
        """Return how many frames its file has up to and including this one."""
        return 1 + (self.index or 0)

    @property
    def folder(self) -> str:
        """Return the frame's folder. A video counts as the folder of its frames."""
        return self.name.rpartition("/")[0]


def find_frames(root: Path, lengths: Mapping[Path, int], findings: Findings) -> list[SourceFrame]:
    """Return the frames, sorted by name. `lengths` overrides the frame counts that videos state."""
    found: dict[str, SourceFrame] = {}
    unsupported = []
    before = len(findings.problems)
    for path, file in files(root).items():
        name, suffix = split_suffix(path)
        where = place(root, path)
        if re.search(r"[\0-\x1f\ud800-\udfff]", path):
            findings.problems.append(f"{where!a}: Its name is not plain UTF-8 text. Rename it.")
            continue
        if suffix in UNSUPPORTED:
            unsupported.append(where)
        for frame in _frames_in(file, name, suffix, where, lengths, findings):
            if (first := found.setdefault(frame.name, frame)) is not frame:
                findings.problems.append(f"{first.where} and {where} are both named {name!r}. Remove or rename one.")
                break
    if unsupported:
        findings.warnings.append(f"Left out, as not PNG, JPEG, TIFF, BMP or WebP: {some(unsupported)}.")
    if not found and len(findings.problems) == before:
        findings.problems.append(f"{root.name}: It holds no PNG, JPEG, TIFF, BMP or WebP image, and no video.")
    return [found[name] for name in sorted(found)]


def frame_name(video: str, frame: int) -> str:
    return f"{video}/{frame:06}"


def _frames_in(
    file: Path, name: str, suffix: str, where: str, lengths: Mapping[Path, int], findings: Findings
) -> list[SourceFrame]:
    if suffix in image_files.SUFFIXES:
        shape = UNKNOWN
        with findings.at(where):
            shape = shape_of(file)
        return [SourceFrame(name, where, file, shape)]
    if suffix in videos.SUFFIXES:
        with findings.at(where):
            width, height, stated = videos.probe(file)
            count = lengths.get(file, stated)
            if count != stated:
                findings.warnings.append(f"{where} states {stated:,} frames, and {count:,} could be decoded.")
            return [SourceFrame(frame_name(name, at), where, file, Shape(width, height), at) for at in range(count)]
    return []
