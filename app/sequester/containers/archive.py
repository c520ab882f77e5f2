"""Reads what `docker save`, podman and skopeo write, and says what to do about anything else."""

import posixpath
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sequester.containers import tars
from sequester.containers.image import LIMITS, Image, ImageLimits, too_large, verify
from sequester.containers.manifests import SAVE, pick
from sequester.containers.parts import Part, Unsent, hash_of
from sequester.errors import Refusal
from sequester.storage.store import Store

MAX_ENTRIES = 5000
ROOM_FOR_MANIFESTS = 16 << 20
NAMED_BY_HASH = re.compile(r"blobs/sha256/([0-9a-f]{64})|([0-9a-f]{64})\.json")
ROOT_FOLDERS = {".dockerenv", "bin", "dev", "etc", "lib", "proc", "usr", "var"}

# The first bytes of files that were meant as an image.
MISTAKES = {
    rb"(?s)(.{32}SIF_MAGIC|hsqs|#!/usr/bin/env run-singularity)": (
        "This is a Singularity (Apptainer) file, which cannot be run here. With no Docker at hand, make the image with "
        "`sequester submit --base ARCHIVE --add DIR --command ...`."
    ),
    rb"(?s)(\xff\xfe(\x1f\0|.{400,700}\0\0u\0s\0t\0a\0r\0)|\xef\xbb\xbf.{200,400}\0ustar)": (
        f"PowerShell's `>` has saved this archive as text, which destroys it. Run {SAVE} instead."
    ),
}


def looks_like_archive(path: Path) -> bool:
    """Tell whether the file was meant as an image, even one that `read_archive` refuses."""
    if not path.is_file():
        return False
    try:
        start = _start(path)
    except tars.Damaged:
        return True
    return tars.is_tar(start) or start[256:262] == b"\0ustar" or _mistake(start) is not None


def read_archive(path: Path, store: Store, limits: ImageLimits = LIMITS) -> Image:
    """Put the image's config and layers in the store. A refused archive adds no blob."""
    with tempfile.TemporaryDirectory(dir=store.incoming) as name:
        folder = Path(name)
        found = _find(path, folder, limits, in_place=False)
        image = verify(found.config, found.layers, folder.joinpath, limits)
        for blob in image.blobs:
            store.adopt(folder / blob, blob)
    return image


def find_image(path: Path, scratch: Path, limits: ImageLimits) -> Unsent:
    """Find where the config and layers are in the archive. Only a compressed archive is unpacked, into `scratch`."""
    with path.open("rb") as file:
        plain = tars.is_tar(file.read(tars.BLOCK))
    return _find(path, scratch, limits, in_place=plain)


def _find(path: Path, folder: Path, limits: ImageLimits, *, in_place: bool) -> Unsent:
    try:
        start = _start(path)
        if not tars.is_tar(start):
            raise Refusal(_mistake(start) or f"This file is not an image archive. Make one with {SAVE}.")
        names, parts = _members(path, folder, limits, in_place=in_place)
    except tars.Damaged as error:
        raise Refusal(f"The archive is damaged: {error}. Run {SAVE} again, and send the whole file.") from error
    config, layers = pick({name: parts[blob] for name, blob in names.items()})
    blobs = {part: blob for blob, part in parts.items()}
    return Unsent(blobs[config], [blobs[part] for part in layers], {blobs[part]: part for part in (config, *layers)})


def _start(path: Path) -> bytes:
    with tars.decompressed(path) as stream:
        return stream.read(2 * tars.BLOCK)


def _mistake(start: bytes) -> str | None:
    return next((advice for pattern, advice in MISTAKES.items() if re.match(pattern, start)), None)


def _members(
    path: Path, folder: Path, limits: ImageLimits, *, in_place: bool
) -> tuple[dict[str, str], dict[str, Part]]:
    """Return the hash for each name, and the part for each hash.

    A copy is named by its hash, so none can leave the folder.
    """
    files: dict[str, str] = {}
    parts: dict[str, Part] = {}
    links: dict[str, str] = {}
    size = 0
    with tars.decompressed(path) as stream:
        for count, entry in enumerate(tars.entries(stream)):
            info = entry.info
            if info.name.partition("/")[0] in ROOT_FOLDERS:
                raise Refusal(f"This is a container's file system, as `docker export` writes it. Run {SAVE} instead.")
            if count >= MAX_ENTRIES or max(len(info.name), len(info.linkname)) > 4096:
                raise Refusal(f"The archive has too many or too long names for an image. Run {SAVE}. Zip predictions.")
            if (size := size + info.size + len(entry.extensions)) > limits.size + ROOM_FOR_MANIFESTS:
                raise too_large("is", limits.size)
            if info.issym():
                links[info.name] = tars.normal(posixpath.join(posixpath.dirname(info.name), info.linkname))
            elif info.islnk():
                links[info.name] = tars.normal(info.linkname)
            elif info.isreg():
                start = stream.tell() if in_place else 0
                blob = files[info.name] = hash_of(entry.body) if in_place else _write(entry.body, folder)
                parts[blob] = Part(path if in_place else folder / blob, start, info.size)
                if (named := NAMED_BY_HASH.fullmatch(info.name)) and blob not in named.groups():
                    raise tars.Damaged(f"{info.name} does not match its digest")
    return files | {name: files[target] for name, target in links.items() if target in files}, parts


def _write(body: Iterable[bytes], folder: Path) -> str:
    with (folder / "part").open("wb") as file:
        blob = hash_of(body, file)
    (folder / "part").replace(folder / blob)
    return blob
