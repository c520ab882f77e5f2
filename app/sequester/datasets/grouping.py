"""Puts each item in its collection, group and sequence."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted, some
from sequester.datasets.folders import natural
from sequester.datasets.frames import SourceFrame
from sequester.datasets.image_files import is_blank
from sequester.datasets.names import ImageNames, name_key
from sequester.errors import Refusal
from sequester.spec.datasets import DatasetSpec
from sequester.values import ALL, Item, StoredImage

KINDS = ("collection", "group", "sequence")
NAME_HEADINGS = ("image", "name")
Places = dict[str, str]  # by kind


def arrange(
    spec: DatasetSpec, frames: Sequence[SourceFrame], left_out: Sequence[str], findings: Findings
) -> list[Item]:
    """Return an item for each frame. The table overrides the folders, and an image's row overrides its folder's."""
    names = [frame.name for frame in frames]
    table = _read_table(spec.table, [*names, *left_out], findings) if spec.table else None
    items, shallow, unlisted = [], [], []
    for frame in frames:
        places = _from_folders(spec, frame)
        if len(spec.folders) > frame.name.count("/"):
            shallow.append(frame.name)
        if table:
            rows = [table[path] for path in _ancestry(frame.name) if path in table]
            places |= {kind: value for row in rows for kind, value in row.items()}
            if not rows:
                unlisted.append(frame.name)
        sequence = places.get("sequence")
        group = places.get("group", sequence or frame.name)
        items.append(Item(frame.name, *frame.shape.size, group, places.get("collection", ALL), sequence))
    if shallow:
        findings.problems.append(f"`folders` names {len(spec.folders)} levels, but these are higher: {some(shallow)}.")
    if spec.table and unlisted:
        findings.problems.append(f"{spec.table.name}: It has no row for {some(unlisted)}, nor for their folders.")
    folders = {item.name.rpartition("/")[0] for item in items if item.sequence is None}
    if len(folders) > 1 and not (spec.folders or spec.table):
        findings.warnings.append(
            "The images are in several folders, and each image is taken as independent of the others. If the "
            'folders are videos or collections, say so, as in folders = ["collection", "sequence"].'
        )
    if not (shallow or unlisted):
        _check(items, findings)
    return _with_frames(items)


def _ancestry(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _from_folders(spec: DatasetSpec, frame: SourceFrame) -> Places:
    places: Places = {}
    if frame.index is not None or spec.reader.by_video:
        places["sequence"] = frame.folder or spec.images.name
    for level, path in zip(spec.folders, _ancestry(frame.name)[:-1], strict=False):
        places[level] = path.rpartition("/")[2] if level == "collection" else path
    return places


def _read_table(file: Path, names: Sequence[str], findings: Findings) -> dict[str, Places]:
    paths = sorted({path for name in names for path in _ancestry(name)})
    finder = ImageNames(paths, "image, folder or video")
    table: dict[str, Places] = {}
    spellings: dict[tuple[str, str], str] = {}
    with findings.at(file.name):
        rows = text.table(file)
        headings = next(filter(_is_header, (list(map(text.heading, cells)) for _, cells in rows)), None)
        if headings is None:
            raise Refusal("It needs a header with `name` and any of `collection`, `group` and `sequence`.")
        key = next(heading for heading in NAME_HEADINGS if heading in headings)
        if repeated := [heading for heading in (key, *KINDS) if headings.count(heading) > 1]:
            raise Refusal(f"More than one column could give the {repeated[0]}. Keep one.")
        if unused := [heading for heading in headings if heading and heading not in (key, *KINDS)]:
            findings.warnings.append(f"{file.name}: These columns are not used: {some(unused)}.")
        for line, cells in rows:
            with findings.at(f"{file.name}, line {line}"):
                if len(cells) > len(headings):
                    raise Refusal(f"It has {len(cells)} cells, and the header {len(headings)}.")
                row = dict(zip(headings, cells, strict=False))
                filled = [kind for kind in KINDS if row.get(kind)]
                if odd := [row[kind] for kind in filled if min(row[kind]) < " "]:
                    raise Refusal(f"{quoted(odd[0])} holds a line break or a control character. Remove it.")
                places = {kind: spellings.setdefault((kind, name_key(row[kind])), row[kind]) for kind in filled}
                path = paths[finder.find(row.get(key, ""))]
                if table.setdefault(path, places) != places:
                    raise Refusal(f"{path!r} has another row above. Keep one.")
        if not table:
            raise Refusal("No row under the header names an image, a folder or a video.")
    return table


def _is_header(cells: list[str]) -> bool:
    return any(kind in cells for kind in KINDS) and any(heading in cells for heading in NAME_HEADINGS)


def _check(items: Sequence[Item], findings: Findings) -> None:
    unplaced = [item.name for item in items if item.collection == ALL]
    if 0 < len(unplaced) < len(items):
        findings.problems.append(f"{ALL!r} stands for all collections. Give these one of their own: {some(unplaced)}.")
    homes = defaultdict(set)
    for item in items:
        if item.sequence:
            homes[item.sequence].add((item.collection, item.group))
    if split := [sequence for sequence, places in homes.items() if len(places) > 1]:
        findings.problems.append(
            f"A sequence must be in one collection and one group, and these are not: {some(split)}."
        )


def _with_frames(items: list[Item]) -> list[Item]:
    counts: Counter[str | None] = Counter()
    frames = {}
    for item in sorted((item for item in items if item.sequence), key=lambda item: natural(item.name)):
        frames[item.name] = counts[item.sequence]
        counts[item.sequence] += 1
    return [replace(item, frame=frames[item.name]) if item.sequence else item for item in items]


def join_copies(items: Sequence[Item], images: Sequence[StoredImage], findings: Findings) -> list[Item]:
    """Move each item that is alone in its group to the group of its copies.

    Two videos that share a black frame stay in separate groups.
    """
    same: dict[str, list[Item]] = defaultdict(list)
    for item, image in zip(items, images, strict=True):
        same[image.pixels].append(item)
    sizes = Counter(item.group for item in items)
    joined: dict[str, str] = {}
    reported = []
    for copies in same.values():
        if len({item.sequence or item.name for item in copies}) > 1:
            reported.append(" = ".join(item.name for item in copies[:3]) + " = ..." * (len(copies) > 3))
            home = max(copies, key=lambda item: sizes[item.group]).group
            joined |= {item.name: home for item in copies if item.group == item.name and sizes[item.group] == 1}
    if reported:
        findings.warnings.append(f"The same image is there more than once, and each copy is scored: {some(reported)}.")
    return [replace(item, group=joined[item.name]) if item.name in joined else item for item in items]


def join_by_reference(items: Sequence[Item], references: Sequence[StoredImage]) -> list[Item]:
    """Join the groups whose images share a clean reference, as they show one scene. The first name stays."""
    joined: dict[str, str] = {}

    def home(group: str) -> str:
        while group in joined:
            joined[group] = joined.get(joined[group], joined[group])  # which keeps long chains short
            group = joined[group]
        return group

    first_with: dict[str, str] = {}
    for item, reference in zip(items, references, strict=False):
        first, last = sorted([home(first_with.setdefault(reference.pixels, item.group)), home(item.group)])
        if first != last and not is_blank(reference):
            joined[last] = first
    return [replace(item, group=home(item.group)) if item.group in joined else item for item in items]
