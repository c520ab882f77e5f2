"""Reads what `docker save`, podman and skopeo write, and says what to do about anything else."""

import hashlib
import posixpath
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sequester.containers import tars
from sequester.containers.image import LIMITS, Image, ImageLimits, too_large, verify
from sequester.containers.manifests import SAVE, pick
from sequester.errors import Refusal
from sequester.store import Store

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
    """Whether the file was meant as an image, even one that `read_archive` refuses."""
    if not path.is_file():
        return False
    try:
        start = _start(path)
    except tars.Damaged:
        return True
    return tars.is_tar(start) or start[256:262] == b"\0ustar" or _mistake(start) is not None


def read_archive(path: Path, store: Store, limits: ImageLimits = LIMITS) -> Image:
    """Puts the image's config and layers in the store. A refused archive adds no blob."""
    with tempfile.TemporaryDirectory(dir=store.incoming) as name:
        folder = Path(name)
        try:
            start = _start(path)
            if not tars.is_tar(start):
                raise Refusal(_mistake(start) or f"This file is not an image archive. Make one with {SAVE}.")
            files = _unpack(path, folder, limits)
        except tars.Damaged as error:
            raise Refusal(f"The archive is damaged: {error}. Run {SAVE} again, and send the whole file.") from error
        config, layers = pick(files)
        image = verify(config.name, [layer.name for layer in layers], folder.joinpath, store, limits)
        for blob in image.blobs:
            store.adopt(folder / blob, blob)
    return image


def _start(path: Path) -> bytes:
    with tars.decompressed(path) as stream:
        return stream.read(2 * tars.BLOCK)


def _mistake(start: bytes) -> str | None:
    return next((advice for pattern, advice in MISTAKES.items() if re.match(pattern, start)), None)


def _unpack(path: Path, folder: Path, limits: ImageLimits) -> dict[str, Path]:
    """Each file by its name in the archive. On disk it is named by its hash, so no name can lead outside the folder."""
    files: dict[str, Path] = {}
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
                file = files[info.name] = _write(entry.body, folder)
                if (named := NAMED_BY_HASH.fullmatch(info.name)) and file.name not in named.groups():
                    raise tars.Damaged(f"{info.name} does not match its digest")
    return files | {name: files[target] for name, target in links.items() if target in files}


def _write(body: Iterable[bytes], folder: Path) -> Path:
    digest = hashlib.sha256()
    with (folder / "part").open("wb") as file:
        for chunk in body:
            digest.update(chunk)
            file.write(chunk)
    return (folder / "part").replace(folder / digest.hexdigest())
