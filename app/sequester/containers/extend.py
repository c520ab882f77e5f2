"""Puts folders on top of a base image, with no engine. The same files always give the same layers."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from sequester.containers import tars
from sequester.containers.build import Folder, Link, Node, write_layer
from sequester.containers.config import Config, parse_document
from sequester.containers.parts import Part, Unsent
from sequester.errors import Refusal
from sequester.storage.store import file_hash

HOME = "/app"
LEFT_OUT = (".git", "__pycache__")
REPLACED = ("input", "output", "tmp", "dev", "proc", "sys")


def extended(config: bytes, layers: Sequence[str], additions: Sequence[str], scratch: Path) -> Unsent:
    """Extend a base image by one layer for each addition, DIR or DIR:PLACE.

    The command starts in the first one's place.
    """
    diff_ids = parse_document(config, Config, "config").rootfs.diff_ids or []
    document = parse_document(config, dict[str, Any], "config")
    places = [_split(addition) for addition in additions]
    files = [_layer(source, place, scratch / f"layer{at}") for at, (source, place) in enumerate(places)]
    added = [file_hash(file) for file in files]
    document["rootfs"] = {"type": "layers", "diff_ids": [*diff_ids, *(f"sha256:{blob}" for blob in added)]}
    document["config"] = (document.get("config") or {}) | {"WorkingDir": places[0][1]}
    document.pop("history", None)  # it must have a line for each layer, or be absent
    (scratch / "config").write_bytes(content := msgspec.json.encode(document))
    digest = hashlib.sha256(content).hexdigest()
    parts = dict(zip([digest, *added], map(Part.whole, [scratch / "config", *files]), strict=True))
    return Unsent(digest, [*layers, *added], parts)


def _split(addition: str) -> tuple[Path, str]:
    source, colon, place = addition.rpartition(":/")
    if not colon or Path(addition).exists():
        source, place = addition, HOME
    if not Path(source).is_dir():
        raise Refusal(f"--add {addition}: there is no folder {source}.")
    if (place := tars.normal(place)).partition("/")[0] in REPLACED:
        raise Refusal(f"--add {addition}: a run replaces that folder. Choose another place, such as {HOME}.")
    return Path(source).resolve(), f"/{place}"


def _layer(source: Path, place: str, target: Path) -> Path:
    try:
        if not (files := dict(_walk(source, place, [source]))):
            raise Refusal(f"{source} is empty, so there is nothing to add.")
        return write_layer(target, files)
    except OSError as error:
        raise Refusal(f"Cannot add {error.filename or source}: {error.strerror}.") from error


def _walk(folder: Path, place: str, above: list[Path]) -> Iterator[tuple[str, Node]]:
    """List what a folder holds.

    A link is kept if it is relative and stays inside, or leads nowhere here. Any other is followed.
    """
    for path in folder.iterdir():
        name = f"{place}/{path.name}"
        if path.name in LEFT_OUT:
            continue
        if path.is_symlink() and (not path.exists() or _stays_inside(path, above[0])):
            yield name, Link(str(path.readlink()))
        elif path.is_file():
            yield name, path
        elif path.is_dir():
            if path.resolve() in above:
                raise Refusal(f"The link {path} leads to a folder that holds it. Remove the link.")
            yield name, Folder()
            yield from _walk(path, name, [*above, path.resolve()])


def _stays_inside(link: Path, root: Path) -> bool:
    target = link.readlink()
    return not target.is_absolute() and all(each.resolve().is_relative_to(root) for each in (link.parent, link))
