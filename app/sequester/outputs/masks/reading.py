"""Finds and checks the mask that was written for each input."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sequester.datasets import bundles
from sequester.datasets.bundles import BundleFile
from sequester.datasets.findings import some
from sequester.datasets.image_files import opened
from sequester.datasets.names import ImageNames
from sequester.datasets.written_images import store_each
from sequester.errors import Refusal
from sequester.outputs.masks import files
from sequester.plugins.outputs import MissingOutput
from sequester.storage.store import Store
from sequester.values import StoredImage


@dataclass(frozen=True)
class Masks:
    classes: list[str]
    images: list[StoredImage]  # one for each item. A pixel is a place in `classes`


def read_masks(
    path: Path, names: Sequence[str], inputs: Sequence[StoredImage], classes: Sequence[str], store: Store
) -> Masks:
    with bundles.entries(path) as found:
        return Masks(list(classes), store_each(_match(found, names), inputs, store, partial(_check, classes, store)))


def _match(found: Sequence[BundleFile], names: Sequence[str]) -> list[BundleFile]:
    """Return each item's file. A file that is no item's mask, such as a readme, is passed over."""
    whole, scenes = ImageNames(names), ImageNames([*map(files.scene_of, names)])
    matched: dict[int, BundleFile] = {}
    for file in (file for file in found if files.is_mask(file.name)):
        item = _find(whole, file.name[:-4])
        if item is None and len(scenes.exact) == len(names):
            item = _find(scenes, files.scene_of(file.name[:-4]))
        if item is not None and (first := matched.setdefault(item, file)) is not file:
            raise Refusal(f"{first.name} and {file.name} are both for one image. Keep one.")
    if missing := [f"{name}.png" for item, name in enumerate(names) if item not in matched]:
        stray = sorted({file.name for file in found} - {file.name for file in matched.values()})
        hint = f" These files are the mask of no image: {some(stray, 3)}." if stray else ""
        hint += "" if matched else " A mask is a PNG with the name under which you were given its image."
        raise MissingOutput(f"{len(missing):,} of {len(names):,} images have no mask: {some(missing)}.{hint}")
    return [matched[item] for item in range(len(names))]


def _find(names: ImageNames, written: str) -> int | None:
    with suppress(Refusal):
        return names.find(written)
    return None


def _check(classes: Sequence[str], store: Store, content: io.BytesIO, given: StoredImage) -> StoredImage:
    numbering = f"Write class numbers, from 0 for {classes[0]} to {len(classes) - 1} for {classes[-1]}."
    with opened(content) as image:
        files.check_header(image, (given.width, given.height))
        try:
            numbers = files.numbers_in(image, range(len(classes)), numbering)
        except files.UnknownNumber as refusal:
            raise Refusal(f"{refusal} {numbering} Every pixel needs a class.") from None
        as_written = image.mode in files.PLAIN_MODES
    return files.described(files.compact(numbers, len(classes)), None if as_written else store)
