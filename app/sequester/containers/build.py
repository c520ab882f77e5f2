"""Writes image archives with no engine. The same files always give the same bytes."""

import hashlib
import io
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import msgspec

from sequester.containers import tars
from sequester.containers.config import PLATFORM
from sequester.containers.image import Image
from sequester.containers.parts import Part
from sequester.storage.store import CHUNK, Store, file_hash

END = bytes(2 * tars.BLOCK)  # of an archive


@dataclass(frozen=True)
class File:
    content: bytes | Path
    mode: int = 0o644


@dataclass(frozen=True)
class Folder:
    mode: int = 0o755


@dataclass(frozen=True)
class Link:
    target: str


Node: TypeAlias = bytes | Path | File | Folder | Link
Files: TypeAlias = Mapping[str, Node]  # by path in the image


def write_archive(
    path: Path,
    *,
    layers: Sequence[Files | Path],
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    workdir: str = "/",
    tag: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Write an image archive.

    A layer is its files, or a tar file, compressed or not. `settings` are more keys of the config, such as `User`.
    """
    process = {"Entrypoint": list(command), "Env": variables(env or {}), "WorkingDir": workdir, **(settings or {})}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, path.open("wb") as archive:
        names, diff_ids = [], []
        for number, layer in enumerate(layers):
            tar = layer if isinstance(layer, Path) else write_layer(Path(scratch, str(number)), layer)
            with tars.decompressed(tar) as stream:
                diff_ids.append(hashlib.file_digest(stream, "sha256").hexdigest())
            names.append(f"blobs/sha256/{file_hash(tar) if isinstance(layer, Path) else diff_ids[-1]}")
            if names[-1] not in names[:-1]:
                archive.writelines(_file_member(names[-1], tar))
        archive.writelines(closing(process, names, diff_ids, tag))


def stored_archive(image: Image, store: Store, tag: str) -> Iterator[bytes]:
    """Yield an archive of the image as it was sent, so with the same digest."""
    for blob in image.blobs:
        yield from _file_member(f"blobs/sha256/{blob}", store.path(blob))
    yield from _manifest(f"blobs/sha256/{image.config}", [f"blobs/sha256/{layer.blob}" for layer in image.layers], tag)


def write_layer(path: Path, files: Files) -> Path:
    with path.open("wb") as file:
        _add_all(tarfile.TarFile(fileobj=file, mode="w", copybufsize=CHUNK), files)
    return path


def layer_bytes(files: Files) -> bytes:
    buffer = io.BytesIO()
    _add_all(tarfile.TarFile(fileobj=buffer, mode="w"), files)
    return buffer.getvalue()


def variables(env: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in env.items()]


def member(name: str, size: int, body: Iterable[bytes]) -> Iterator[bytes]:
    """Yield one file of an archive."""
    info = tarfile.TarInfo(name)
    info.size = size
    yield info.tobuf()
    yield from body
    yield tars.padding(size)


def closing(process: Mapping[str, Any], names: list[str], diff_ids: list[str], tag: str | None) -> Iterator[bytes]:
    """Yield what follows the layers in an archive."""
    system, architecture = PLATFORM.split("/")
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{diff_id}" for diff_id in diff_ids]}
    config = msgspec.json.encode({"os": system, "architecture": architecture, "config": process, "rootfs": rootfs})
    name = f"blobs/sha256/{hashlib.sha256(config).hexdigest()}"
    yield from member(name, len(config), [config])
    yield from _manifest(name, names, tag)


def _file_member(name: str, path: Path) -> Iterator[bytes]:
    part = Part.whole(path)
    return member(name, part.size, part.chunks())


def _manifest(config: str, layers: list[str], tag: str | None) -> Iterator[bytes]:
    manifest = msgspec.json.encode([{"Config": config, "RepoTags": [tag] if tag else None, "Layers": layers}])
    yield from member("manifest.json", len(manifest), [manifest])
    yield END


def _add_all(tar: tarfile.TarFile, files: Files) -> None:
    nodes = {tars.normal(name): node for name, node in files.items()}
    parents: dict[str, Node] = {str(parent): Folder() for name in nodes for parent in PurePosixPath(name).parents[:-1]}
    with tar:
        for name, node in sorted((parents | nodes).items()):
            _add(tar, tarfile.TarInfo(name), node)


def _add(tar: tarfile.TarFile, info: tarfile.TarInfo, node: Node) -> None:
    match node:
        case bytes():
            _add(tar, info, File(node))
        case Path():
            _add(tar, info, File(node, 0o755 if node.stat().st_mode & 0o100 else 0o644))
        case Folder(mode):
            info.type, info.mode = tarfile.DIRTYPE, mode
            tar.addfile(info)
        case Link(target):
            info.type, info.linkname = tarfile.SYMTYPE, target
            tar.addfile(info)
        case File(content, mode):
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                info.mode, info.size = mode, file.seek(0, io.SEEK_END)
                file.seek(0)
                tar.addfile(info, file)
