"""Finds and checks the image that was written for each input."""

import hashlib
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sequester.datasets import bundles
from sequester.datasets.bundles import BundleFile
from sequester.datasets.folders import split_suffix
from sequester.datasets.image_files import SUFFIXES, decode, opened, pixels_hash
from sequester.datasets.written_images import store_each
from sequester.errors import Refusal
from sequester.plugins.outputs import Expected, MissingOutput
from sequester.storage.store import Store
from sequester.values import StoredImage


def read(path: Path, expected: Expected, store: Store) -> list[StoredImage]:
    most = expected.track.max_scale
    with bundles.entries(path) as files:
        return store_each(_match(files, expected.names), expected.images, store, partial(_check, most), most)


def _match(files: Sequence[BundleFile], names: Sequence[str]) -> list[BundleFile]:
    by_stem = defaultdict(list)
    for file in files:
        stem, suffix = split_suffix(file.name)
        if suffix in SUFFIXES:
            by_stem[stem].append(file)
    if missing := [name for name in names if name not in by_stem]:
        stray = {file.name for file in files} - {file.name for name in names for file in by_stem.get(name, [])}
        hint = f" There is {min(stray)}: an output has the folder and stem of its input." if stray else ""
        raise MissingOutput(f"{len(missing)} of {len(names)} inputs have no image, such as {missing[0]}.png.{hint}")
    for first, *others in map(by_stem.__getitem__, names):
        if others:
            raise Refusal(f"{first.name} and {others[0].name} are both for one input. Write one.")
    return [by_stem[name][0] for name in names]


def _check(max_scale: float, content: io.BytesIO, given: StoredImage) -> StoredImage:
    if hashlib.sha256(content.getvalue()).hexdigest() == given.blob:
        return given
    with opened(content) as image:
        _check_size(*image.size, given, max_scale)
    height, width, _ = (pixels := decode(content)).shape
    _check_size(width, height, given, max_scale)  # a TIFF may be rotated as it is decoded
    digest = pixels_hash(pixels)
    return given if digest == given.pixels else StoredImage("", digest, width, height)


def _check_size(width: int, height: int, given: StoredImage, max_scale: float) -> None:
    sizes = f"It is {width}×{height}, and its input is {given.width}×{given.height}."
    if width > math.ceil(given.width * max_scale) or height > math.ceil(given.height * max_scale):
        most = f"It may be up to {max_scale:g} times as large" if max_scale > 1 else "It must have the same size"
        raise Refusal(f"{sizes} {most}.")
    if width < given.width or height < given.height:
        raise Refusal(f"{sizes} It may not be smaller: pad the input for your network, and crop the result.")
    # Each side may have been rounded by a pixel.
    if abs(width * given.height - height * given.width) > given.width + given.height:
        raise Refusal(f"{sizes} Scale both sides alike, and crop any padding.")
