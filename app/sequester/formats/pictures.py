"""Image files to pixels and back."""

import hashlib
import io
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from sequester.store import Store
from sequester.values import Picture, Pixels

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")


def decode(file: Path | IO[bytes]) -> Pixels:
    """The pixels as stored, as 8-bit RGB."""
    with Image.open(file, formats=FORMATS) as image:
        return np.asarray(image.convert("RGB"))


def encode(pixels: Pixels) -> bytes:
    """A PNG that holds nothing but the pixels."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def pixels_hash(pixels: Pixels) -> str:
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def keep(pixels: Pixels, store: Store) -> Picture:
    height, width = pixels.shape[:2]
    return Picture(store.put(encode(pixels)), pixels_hash(pixels), width, height)
