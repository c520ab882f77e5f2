"""A container image as it is stored: a config and layers, each checked against its digest."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ByteSize

from sequester.containers import tars
from sequester.containers.config import PLATFORM, read_config, wrong_platform
from sequester.errors import Refusal, TooLarge
from sequester.storage.store import CHUNK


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
        """Return the config's hash.

        The config names every layer's content, so this is the same however the image was sent.
        """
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


def verify(
    config: str,
    layers: Sequence[str],
    path: Callable[[str], Path],
    limits: ImageLimits = LIMITS,
    known: Mapping[str, Layer] | None = None,
) -> Image:
    """Check an image against its digests and the limits.

    `path` gives a file whose content is known to have that hash. Layers that are `known` are not read again.
    """
    check_count(layers, limits)
    described = read_config(path(config))
    if described.platform != PLATFORM:
        raise wrong_platform(described.platform)
    diff_ids = described.rootfs.diff_ids or []
    if len(diff_ids) != len(layers) or not layers:
        raise Refusal(f"The image has {len(layers)} layers and its config lists {len(diff_ids)}. Build it again.")
    checked: list[Layer] = []
    for number, (blob, diff_id) in enumerate(zip(layers, diff_ids, strict=True), 1):
        room = limits.unpacked - Image(config, checked).unpacked
        try:
            layer = (known or {}).get(blob) or _read(blob, path(blob), room)
            if layer and diff_id != f"sha256:{layer.diff_id}":
                raise tars.Damaged("it does not match its digest in the config")
        except tars.Damaged as error:
            raise Refusal(f"Layer {number} of the image is damaged: {error}. Save and send the image again.") from error
        if layer is None or layer.unpacked > room:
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


def check_count(layers: Sequence[str], limits: ImageLimits) -> None:
    if len(layers) > limits.layers:
        raise TooLarge(f"The image has {len(layers)} layers, and the limit is {limits.layers}. Join some RUN steps.")


def _read(blob: str, path: Path, room: int) -> Layer | None:
    """Read a layer, or return None if it is compressed and unpacks to more than `room`."""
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
