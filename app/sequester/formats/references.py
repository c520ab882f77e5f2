"""Pairs each image with its clean reference."""

import re
from collections.abc import Sequence

from sequester.errors import Refusal
from sequester.formats.findings import Findings, some
from sequester.formats.sources import UNKNOWN, Source


def pair(sources: Sequence[Source], references: Sequence[Source], findings: Findings) -> list[Source]:
    """By name, or else by the longest start of the name: 7_rain has the reference 7_rain, 7_clean or 7."""
    by_name = _without_shared_ending(references) | {reference.name: reference for reference in references}
    paired = []
    for source in sources if references else ():
        with findings.at(source.where):
            reference = next((by_name[name] for name in _starts(source.name) if name in by_name), None)
            if reference is None:
                raise Refusal(f"It has no reference. Give it one of the same name, {source.name!r}.")
            if source.shape.size != reference.shape.size and UNKNOWN not in (source.shape, reference.shape):
                sizes = [f"{one.shape.width}x{one.shape.height}" for one in (source, reference)]
                raise Refusal(f"It is {sizes[0]}, and {reference.where} is {sizes[1]}. They must be of one size.")
            paired.append(reference)
    if unused := sorted({reference.where for reference in references} - {reference.where for reference in paired}):
        findings.warnings.append(f"These are the reference of no image: {some(unused)}.")
    return paired


def _starts(name: str) -> list[str]:
    """The name, and then the name cut at each `_` or `-` of its stem, from the right."""
    stem = name.rfind("/") + 1
    return [name, *reversed([name[: mark.start()] for mark in re.finditer(r"[_-]", name) if mark.start() > stem])]


def _without_shared_ending(references: Sequence[Source]) -> dict[str, Source]:
    matches = [re.fullmatch(r"(.+)[_-]([A-Za-z]+)", reference.name) for reference in references]
    if len({match and match[2].lower() for match in matches}) > 1:
        return {}
    return {match[1]: reference for match, reference in zip(matches, references, strict=True) if match}
