"""Mask files: PNGs whose pixels are class numbers."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from sequester.datasets.image_files import opened, pixels_hash
from sequester.errors import Refusal
from sequester.storage.store import Batch, Store
from sequester.values import Ints, Pixels, StoredImage

PLAIN_MODES = ("L", "P", "I;16")  # whose array is the numbers themselves
# How Cityscapes and ACDC end the names of a scene's image, of its masks, and of its other files.
IMAGE_ENDING = r"_leftImg8bit(_.*)?|_rgb_anon"
MASK_ENDING = r"_gt(Fine|Coarse)?_label(Train)?Ids"
OTHER_ENDING = r"_gt(Fine|Coarse)?_(color|labelColor|instance(Train)?Ids|invIds|invGray)"


def scene_of(name: str) -> str:
    """Return the part of a name that an image and its mask have in common."""
    return re.sub(rf"({IMAGE_ENDING}|{MASK_ENDING})$", "", name)


def is_mask(path: str) -> bool:
    return path.lower().endswith(".png") and not re.search(rf"{OTHER_ENDING}$", path[:-4])


def check_header(image: Image.Image, size: tuple[int, int]) -> None:
    if image.format != "PNG":
        raise Refusal(f"It is a {image.format} file, whatever its name says. Save masks as PNG.")
    if image.size != size:
        raise Refusal(
            f"It is {image.width}×{image.height}, and its image is {size[0]}×{size[1]}. "
            "Resize it, with nearest-neighbour interpolation."
        )


def numbers_in(image: Image.Image, allowed: Collection[int], about_colours: str) -> Ints:
    """Return the number of each pixel. One that is not `allowed` is refused."""
    numbers = np.asarray(image if image.mode != "1" else image.convert("L").point(bool))
    if numbers.ndim == 3:  # grey that was saved with more channels
        colours = numbers[..., : 3 if image.mode.startswith("RGB") else 1]
        if (colours != (numbers := numbers[..., 0])[..., None]).any():
            raise Refusal(f"It is a colour image. {about_colours}")
    present = np.flatnonzero(np.bincount(numbers.ravel()) if image.mode not in ("L", "P") else image.histogram())
    if image.mode == "P":
        _check_palette(image, present, allowed)
    if unknown := [number for number in present.tolist() if number not in allowed]:
        row, column = np.argwhere(numbers == unknown[0])[0]
        raise UnknownNumber(f"It has the number {unknown[0]}, first at x = {column}, y = {row}, which is no class.")
    return numbers


class UnknownNumber(Refusal):
    """The caller adds which numbers are allowed, and what to do."""


def _check_palette(image: Image.Image, present: Ints, allowed: Collection[int]) -> None:
    """Refuse a grey mask that a PNG optimizer has given a palette, since its places are then not its numbers."""
    palette = np.array(image.getpalette() or [], int).reshape(-1, 3)
    used = palette[present[present < len(palette)]]
    greys = used[:, 0].tolist()
    all_grey = len(set(greys)) == len(present) and (used == used[:, :1]).all()
    if all_grey and greys != present.tolist() and all(grey in allowed for grey in greys):
        raise Refusal(
            "Its palette is grey, so its classes could be the places in the palette or the grey levels. "
            "Save it as a grey PNG with no palette."
        )


def compact(numbers: Ints, classes: int) -> Ints:
    """Return the numbers in the smallest type that holds each class, and one more for the pixels that are ignored."""
    return numbers.astype(np.uint8 if classes < 256 else np.uint16, copy=False)


def encode(numbers: Ints) -> bytes:
    Image.fromarray(numbers).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def described(numbers: Ints, store: Store | Batch | None) -> StoredImage:
    """Describe a compact mask, and store it if there is a store."""
    height, width = numbers.shape
    return StoredImage(store.put(encode(numbers)) if store else "", pixels_hash(cast(Pixels, numbers)), width, height)


def load(file: Path) -> Ints:
    """Read a mask that has been checked."""
    with opened(file) as image:
        return np.asarray(image)
