"""A container image as it is stored: a config and layers, each checked against its digest."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ByteSize

from sequester.containers import tars
from sequester.containers.config import PLATFORM, read_config, wrong_platform
from sequester.errors import Refusal, TooLarge
from sequester.packing import pack, unpack
from sequester.store import CHUNK, Store


@dataclass(frozen=True)
class ImageLimits:
    size: int = 50 << 30  # of all layers, as sent
    unpacked: int = 100 << 30
    layers: int = 120  # Docker stacks 125, and the sandbox adds its own


LIMITS = ImageLimits()


@dataclass(frozen=True)
class Layer:
    blob: str
    size: int
    diff_id: str  # the SHA-256 of the tar, uncompressed
    unpacked: int


@dataclass(frozen=True)
class Image:
    config: str
    layers: list[Layer]

    @property
    def digest(self) -> str:
        """The config names the content of every layer, so its hash is the same however the image was sent."""
        return self.config

    @property
    def blobs(self) -> list[str]:
        return list(dict.fromkeys([self.config, *(layer.blob for layer in self.layers)]))

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    @property
    def unpacked(self) -> int:
        return sum(layer.unpacked for layer in self.layers)


def assemble(config: str, layers: Sequence[str], store: Store, limits: ImageLimits = LIMITS) -> Image:
    """Checks blobs that are in the store. The caller has checked that they belong to the sender."""
    _check_count(layers, limits)
    for blob in (config, *layers):
        if not re.fullmatch("[0-9a-f]{64}", blob) or not store.has(blob):
            raise Refusal(f"Blob {blob[:64]} of the image has not been uploaded. Send the image again.")
    return verify(config, layers, store.path, store, limits)


def verify(config: str, layers: Sequence[str], path: Callable[[str], Path], store: Store, limits: ImageLimits) -> Image:
    """`path` gives a file whose content is known to have that hash."""
    _check_count(layers, limits)
    described = read_config(path(config))
    if described.platform != PLATFORM:
        raise wrong_platform(described.platform)
    diff_ids = described.rootfs.diff_ids or []
    if len(diff_ids) != len(layers) or not layers:
        raise Refusal(f"The image has {len(layers)} layers and its config lists {len(diff_ids)}. Build it again.")
    checked: list[Layer] = []
    for number, (blob, diff_id) in enumerate(zip(layers, diff_ids, strict=True), 1):
        try:
            layer = _measured(blob, path, store, room=limits.unpacked - Image(config, checked).unpacked)
            if layer and diff_id != f"sha256:{layer.diff_id}":
                raise tars.Damaged("it does not match its digest in the config")
        except tars.Damaged as error:
            raise Refusal(f"Layer {number} of the image is damaged: {error}. Save and send the image again.") from error
        if layer is None:
            raise too_large("unpacks to", limits.unpacked)
        checked.append(layer)
        if Image(config, checked).size > limits.size:
            raise too_large("is", limits.size)
    return Image(config, checked)


def too_large(verb: str, limit: int) -> TooLarge:
    return TooLarge(
        f"The image {verb} over {ByteSize(limit).human_readable(separator=' ')}. "
        "Leave out training data, unused checkpoints and package caches."
    )


def _check_count(layers: Sequence[str], limits: ImageLimits) -> None:
    if len(layers) > limits.layers:
        raise TooLarge(f"The image has {len(layers)} layers, and the limit is {limits.layers}. Join some RUN steps.")


def _measured(blob: str, path: Callable[[str], Path], store: Store, room: int) -> Layer | None:
    """None where the layer unpacks to more than `room`. A layer is read once, and remembered."""
    memo = store.folder / "layers" / blob
    layer = unpack(memo.read_bytes(), Layer) if memo.exists() else _read(blob, path(blob), room)
    if layer and not memo.exists():
        memo.parent.mkdir(exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=store.incoming)
        with os.fdopen(descriptor, "wb") as file:
            file.write(pack(layer))
        Path(name).replace(memo)
    return layer if layer and layer.unpacked <= room else None


def _read(blob: str, path: Path, room: int) -> Layer | None:
    size = path.stat().st_size
    with tars.decompressed(path) as stream:
        chunk = stream.read(tars.BLOCK)
        if chunk.strip(b"\0") and not tars.is_tar(chunk):
            raise tars.Damaged("it is not a tar file")
        with path.open("rb") as file:
            if file.read(tars.BLOCK) == chunk:
                return Layer(blob, size, diff_id=blob, unpacked=size)
        digest, unpacked = hashlib.sha256(), 0
        while chunk:
            digest.update(chunk)
            if (unpacked := unpacked + len(chunk)) > room:
                return None
            chunk = stream.read(CHUNK)
    return Layer(blob, size, digest.hexdigest(), unpacked)
