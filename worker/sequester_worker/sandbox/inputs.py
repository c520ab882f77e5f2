"""Writes /input so that nothing but the pixels says anything about an item."""

import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sequester.storage.store import Store
from sequester.values import Item, StoredImage

STAMP = 946_684_800  # 2000-01-01: zip files cannot hold a time before 1980


def draw_names(items: Sequence[Item], *, sequences: bool) -> list[str]:
    """Return a random path for each item, without the suffix."""
    if not sequences:
        return [_random() for _ in items]
    members: dict[str | int, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        members[index if item.sequence is None else item.sequence].append(index)
    names = [""] * len(items)
    for indices in members.values():
        folder = _random()
        for frame, index in enumerate(sorted(indices, key=lambda index: items[index].frame)):
            names[index] = f"{folder}/{frame:06}"
    return names


def write_inputs(folder: Path, names: Sequence[str], images: Sequence[StoredImage], store: Store) -> None:
    # Copies, made in the order of the random names: a link would keep the inode and the birth time of the import.
    files = sorted((folder / f"{name}.png", image.blob) for name, image in zip(names, images, strict=True))
    folders = sorted({folder, *(file.parent for file, _ in files)})
    for path in folders:
        path.mkdir()
    for file, blob in files:
        shutil.copyfile(store.path(blob), file)
        _set_metadata(file, 0o644)
    for path in folders:
        _set_metadata(path, 0o755)


def _set_metadata(path: Path, mode: int) -> None:
    path.chmod(mode)
    os.utime(path, (STAMP, STAMP))


def _random() -> str:
    # The letter keeps a name from being read as a number.
    return "x" + secrets.token_hex(8)
