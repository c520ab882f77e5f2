"""Pairs each image with its clean reference."""

import re
from collections.abc import Collection, Iterable, Sequence

from sequester.datasets.findings import Findings, some
from sequester.datasets.frames import UNKNOWN, SourceFrame
from sequester.errors import Refusal


def pair(frames: Sequence[SourceFrame], references: Sequence[SourceFrame], findings: Findings) -> list[SourceFrame]:
    by_name = {reference.name: reference for reference in references}
    chosen = choose((frame.name for frame in frames), by_name)
    paired = []
    for frame in frames if references else ():
        with findings.at(frame.where):
            if frame.name not in chosen:
                raise Refusal(f"It has no reference. Give it one of the same name, {frame.name!r}.")
            reference = by_name[chosen[frame.name]]
            if frame.shape.size != reference.shape.size and UNKNOWN not in (frame.shape, reference.shape):
                sizes = [f"{one.shape.width}x{one.shape.height}" for one in (frame, reference)]
                raise Refusal(f"It is {sizes[0]}, and {reference.where} is {sizes[1]}. They must be of one size.")
            paired.append(reference)
    if unused := sorted({reference.where for reference in references} - {reference.where for reference in paired}):
        findings.warnings.append(f"These are the reference of no image: {some(unused)}.")
    return paired


def choose(names: Iterable[str], references: Collection[str]) -> dict[str, str]:
    """Return each name's reference, found by the name or else by its longest prefix.

    For example, 7_rain has the reference 7_rain, 7_clean or 7.
    """
    known = _without_shared_ending(references) | {reference: reference for reference in references}
    return {name: known[start] for name in names for start in _starts(name) if start in known}


def _starts(name: str) -> list[str]:
    """Return the name cut at each `_` or `-` of its stem, and the whole name. The longest is last."""
    stem = name.rfind("/") + 1
    return [*(name[: mark.start()] for mark in re.finditer(r"[_-]", name) if mark.start() > stem), name]


def _without_shared_ending(references: Collection[str]) -> dict[str, str]:
    matches = [re.fullmatch(r"(.+)[_-]([A-Za-z]+)", reference) for reference in references]
    if len({match and match[2].lower() for match in matches}) > 1:
        return {}
    return {match[1]: match[0] for match in matches if match}
