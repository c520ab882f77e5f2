"""Baselines that sharpen, enlarge, or remove what the camera and the codec added."""

import cv2
import numpy as np

from sequester.spec.baselines import BICUBIC_SCALE
from sequester.values import Floats, Pixels
from sequester_worker.baselines.planes import gaussian, noise_level, to_pixels, to_unit

BLOCK = 8
LARGEST_BLOCK_STEP = 32 / 255  # a larger one is taken for an edge in the scene


def unsharp(pixels: Pixels) -> Pixels:
    image = to_unit(pixels)
    return to_pixels(2 * image - gaussian(image, 1.5))


def bicubic(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.resize(pixels, None, fx=BICUBIC_SCALE, fy=BICUBIC_SCALE, interpolation=cv2.INTER_CUBIC))


def deinterlace(pixels: Pixels) -> Pixels:
    """Keep the top field, and fill each row of the other with the mean of its neighbours."""
    top = pixels[::2].astype(np.uint16)
    below = np.concatenate([top[1:], top[-1:]])
    progressive = pixels.copy()
    progressive[1::2] = ((top + below + 1) // 2)[: len(pixels) // 2]
    return progressive


def denoise(pixels: Pixels) -> Pixels:
    """Apply non-local means (Buades, Coll and Morel, 2005), as strong as the noise that the image shows."""
    strength = 0.8 * noise_level(pixels)
    if strength < 0.5:
        return pixels
    return np.asarray(cv2.fastNlMeansDenoising(pixels, h=strength, templateWindowSize=5, searchWindowSize=11))


def deblock(pixels: Pixels) -> Pixels:
    """Turn each small step on the codec's grid into a ramp, where both sides of it are flat."""
    image = to_unit(pixels)
    _ramp_block_edges(image)
    _ramp_block_edges(image.swapaxes(0, 1))
    return to_pixels(image)


def _ramp_block_edges(image: Floats) -> None:
    reach = BLOCK // 2
    edges = np.arange(BLOCK, len(image) - reach + 1, BLOCK)
    before, after = image[edges - 1] - image[edges - 2], image[edges + 1] - image[edges]
    step = image[edges] - image[edges - 1] - (before + after) / 2
    step *= (np.abs(step) < LARGEST_BLOCK_STEP) & (np.abs(before) + np.abs(after) < np.abs(step))
    for distance in range(reach):
        share = 0.4 / 2**distance
        image[edges - 1 - distance] += share * step
        image[edges + distance] -= share * step
