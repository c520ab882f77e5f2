"""What a rater's browser is sent. A pair is one PNG of two equal halves, so the two have no URL, header, length or
time of their own."""

from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from sequester.datasets.image_files import decode, encode
from sequester.features.studies.models import Pair
from sequester.infra.blobs import store

# Public photos from scikit-image, with how far the left and the right half are degraded.
PRACTICE = (("chelsea", 0, 1), ("coffee", 0.15, 0), ("astronaut", 0, 0))


def of_pair(pair: Pair, output_left: bool) -> bytes:
    def shown(blob: str) -> Image.Image:
        return Image.fromarray(decode(store().path(blob))).resize((pair.width, pair.height), Image.Resampling.BICUBIC)

    if pair.output:
        original, output = shown(pair.original), shown(pair.output)
    else:
        # Stretched first, as a degraded copy of a nearly black image would look no worse.
        original = ImageOps.autocontrast(shown(pair.original), cutoff=1, preserve_tone=True)
        output = _degraded(original, 1)
    return _side_by_side(*((output, original) if output_left else (original, output)))


@cache
def of_practice(number: int) -> bytes:
    name, *amounts = PRACTICE[number]
    with (files("skimage") / "data" / f"{name}.png").open("rb") as file:
        photo = Image.fromarray(decode(file))
    return _side_by_side(*(_degraded(photo, amount) for amount in amounts))


def _degraded(image: Image.Image, amount: float) -> Image.Image:
    blurred = image.filter(ImageFilter.GaussianBlur(amount * max(image.size) / 30))
    return ImageEnhance.Contrast(blurred).enhance(1 - 0.6 * amount)


def _side_by_side(*halves: Image.Image) -> bytes:
    return encode(np.hstack([np.asarray(half) for half in halves]))
