"""Image files to pixels and back."""

import hashlib
import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.PngImagePlugin import putchunk

from sequester.errors import Refusal
from sequester.storage.store import Batch, Store
from sequester.values import Floats, Pixels, StoredImage

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".bmp", ".webp")
MAX_ELONGATION = 16
UP, RGB = 2, 2  # PNG's numbers for a filter and a colour type


@contextmanager
def opened(file: Path | IO[bytes]) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(file, formats=FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        raise Refusal("It is not a PNG, JPEG, TIFF, BMP or WebP of 8 or 16 bits. Save it as one.") from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error, Image.DecompressionBombError) as error:
        raise Refusal(f"It cannot be decoded: {getattr(error, 'strerror', None) or error}. Save it again.") from None


def decode(file: Path | IO[bytes]) -> Pixels:
    """Return the stored pixels as 8-bit RGB, without alpha. A `Refusal` from here does not name the file."""
    with opened(file) as image:
        if image.mode == "F":
            return _from_grey(_from_fractions(np.asarray(image)))
        if image.mode == "I":
            raise Refusal("Its values are signed or 32-bit integers, so white is unknown. Save it with 8 or 16 bits.")
        if _has_deep_planes(image):
            raise Refusal("It stores 16-bit colours plane by plane. Save it with 8 bits, or as PNG.")
        deep = any(re.search(r"[AKXBI];16[BLN]?\b", str(tile.args)) for tile in image.tile)
        if image.mode.startswith("I;16"):
            pixels = _from_grey((np.asarray(image) >> 8).astype(np.uint8))
        else:
            image.info.pop("transparency", None)
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    if deep and not pixels.any():
        raise Refusal("It has 16 bits but no value above 255, so it would be all black. Save it with 8 bits.")
    return pixels


def _has_deep_planes(image: Image.Image) -> bool:
    """Return whether 16-bit colours are stored plane by plane. Pillow reads such planes as if they had 8 bits."""
    tags = getattr(image, "tag_v2", {})
    return bool(tags.get(ExifTags.Base.PlanarConfiguration) == 2 and 16 in tags.get(ExifTags.Base.BitsPerSample, ()))


def _from_fractions(values: Floats) -> Pixels:
    if not (values.min() >= 0 and values.max() <= 1):
        raise Refusal("It holds floating-point values outside 0 to 1. Save it with 8 bits.")
    return np.rint(values * 255).astype(np.uint8)


def _from_grey(grey: Pixels) -> Pixels:
    return np.repeat(grey[:, :, None], 3, axis=2)


def encode(pixels: Pixels) -> bytes:
    """Return a PNG that holds nothing but the pixels.

    Pillow tries every filter on every row, and has no setting against that. With the filter Up alone, a photo
    is a little larger, and takes a third of the time to write and little over half to read.
    """
    height, width, _ = pixels.shape
    rows = np.insert(pixels.reshape(height, -1), 0, UP, axis=1)
    rows[1:, 1:] -= pixels[:-1].reshape(height - 1, 3 * width)
    deflate, buffer = zlib.compressobj(strategy=zlib.Z_RLE), io.BytesIO()
    buffer.write(b"\x89PNG\r\n\x1a\n")
    putchunk(buffer, b"IHDR", struct.pack(">2I5B", width, height, 8, RGB, 0, 0, 0))
    putchunk(buffer, b"IDAT", deflate.compress(np.ascontiguousarray(rows).data), deflate.flush())
    putchunk(buffer, b"IEND")
    return buffer.getvalue()


def pixels_hash(pixels: Pixels) -> str:
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def is_blank(image: StoredImage) -> bool:
    """Return whether the image is all black or all white, as frames of unrelated videos can be."""
    return image.pixels in _blank(image.height, image.width)


@lru_cache(maxsize=1024)
def _blank(height: int, width: int) -> set[str]:
    return {pixels_hash(np.full((height, width, 3), shade, np.uint8)) for shade in (0, 255)}


def keep(pixels: Pixels, store: Store | Batch) -> StoredImage:
    height, width = pixels.shape[:2]
    return StoredImage(store.put(encode(pixels)), pixels_hash(pixels), width, height)


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))


def not_too_thin(pixels: Pixels) -> Image.Image:
    """Stretch a very thin image, so that resizing it by one side neither loses the other nor makes it huge."""
    image = Image.fromarray(pixels)
    shortest = max(image.size) // MAX_ELONGATION
    return image.resize((max(image.width, shortest), max(image.height, shortest)))
