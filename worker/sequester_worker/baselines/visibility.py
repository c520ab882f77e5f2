"""Baselines for haze and darkness."""

import cv2
import numpy as np

from sequester.values import Floats, Pixels
from sequester_worker.baselines.planes import gaussian, guided, luma, to_pixels, to_unit

LEVEL = 1 / 255


def dehaze(pixels: Pixels) -> Pixels:
    """Remove haze by the dark channel prior (He, Sun and Tang, 2009).

    Without haze, most patches have a dark pixel in some channel.
    """
    image = to_unit(pixels)
    dark = _dark_channel(image)
    airlight = np.maximum(image[dark >= np.quantile(dark, 0.999, method="lower")].mean(axis=0), LEVEL)
    transmission = guided(1 - 0.95 * _dark_channel(image / airlight), luma(image), radius=40, epsilon=1e-3)
    return to_pixels((image - airlight) / np.clip(transmission, 0.1, 1)[..., None] + airlight)


def msrcr(pixels: Pixels) -> Pixels:
    """Apply multi-scale retinex with colour restoration (Jobson, Rahman and Woodell, 1997), then stretch the range."""
    image = pixels.astype(np.float32) + 1
    surround = np.log(gaussian(image, 15) * gaussian(image, 80) * gaussian(image, 250)) / 3
    restored = (np.log(image) - surround) * np.log(125 * image / image.sum(axis=2, keepdims=True))
    low, high = np.percentile(restored, [1, 99], axis=(0, 1)).astype(np.float32)
    flat = high - low < LEVEL
    return to_pixels(np.where(flat, to_unit(pixels), (restored - low) / np.maximum(high - low, LEVEL)))


def lime(pixels: Pixels) -> Pixels:
    """Divide by an illumination map (Guo, Li and Ling, 2017). A guided filter smooths it in place of their solver."""
    image = to_unit(pixels)
    brightest = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    illumination = guided(brightest, brightest, radius=15, epsilon=1e-2)
    return to_pixels(image / np.clip(illumination, LEVEL, 1)[..., None] ** 0.8)


def _dark_channel(image: Floats) -> Floats:
    darkest = np.minimum(np.minimum(image[..., 0], image[..., 1]), image[..., 2])
    return np.asarray(cv2.erode(darkest, np.ones((15, 15), np.uint8)))
