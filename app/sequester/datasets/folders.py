"""The files that count in a folder, without what operating systems and editors leave there."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

NOT_LABELS = ("classes.txt", "readme.txt")
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"}


def is_litter(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in SYSTEM_FILES for part in name.split("/"))


def split_suffix(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem and "/" not in suffix else (name, "")


def files(path: Path, suffixes: Collection[str] | None = None) -> dict[str, Path]:
    """Return the files by relative path, in order. If `path` is a file, its suffix is not checked."""
    if path.is_file():
        return {path.name: path}
    found = {}
    seen = set()
    for folder, children, names in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        children[:] = [] if real in seen else sorted(child for child in children if not is_litter(child))
        if real in seen:
            continue
        seen.add(real)
        base = Path(folder)
        prefix = "".join(f"{part}/" for part in base.relative_to(path).parts)
        for name in names:
            if not is_litter(name) and (suffixes is None or split_suffix(name)[1] in suffixes):
                found[prefix + name] = base / name
    return dict(sorted(found.items()))


def natural(name: str) -> list[str | int]:
    """Return a sort key that puts frame 9 before frame 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]{1,18})", name))]


def place(root: Path, path: str) -> str:
    """Return a file's name for messages. It is the same on the organizer's machine and on the server."""
    return path if root.is_file() else f"{root.name}/{path}"


def label_paths(paths: Iterable[str], suffixes: Collection[str]) -> list[str]:
    """Keep the paths that can hold an image's labels."""
    return [p for p in paths if split_suffix(p)[1] in suffixes and p.rpartition("/")[2].lower() not in NOT_LABELS]


def label_files(root: Path, suffixes: Collection[str]) -> list[tuple[str, str, Path]]:
    """Return each file's name without its suffix, how a message names it, and the file."""
    found = files(root)
    paths = found if root.is_file() else label_paths(found, suffixes)
    return [(split_suffix(path)[0], place(root, path), found[path]) for path in paths]
