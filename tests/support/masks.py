"""Small masks, and the files that tools write for them."""

import io

import numpy as np
from PIL import Image

CLASSES = ["sky", "road", "car"]
NAMES = "\n".join(CLASSES)


def mask(seed, classes=3, size=(64, 48)):
    """Blocks of 8 pixels a side, each of a random class."""
    blocks = np.random.default_rng(seed).integers(0, classes, (size[1] // 8, size[0] // 8))
    return blocks.repeat(8, 0).repeat(8, 1).astype(np.uint8)


def png(numbers, mode=None, palette=None, kind="PNG"):
    image = Image.fromarray(numbers)
    if palette:
        image.putpalette([level for colour in palette for level in colour])
    (image.convert(mode) if mode else image).save(file := io.BytesIO(), kind)
    return file.getvalue()
