"""Baselines that change brightness and contrast."""

from collections.abc import Callable

import cv2
import numpy as np

from sequester.values import Pixels

GAMMA = 2.2


def equalize(pixels: Pixels) -> Pixels:
    return _on_luma(pixels, cv2.equalizeHist)


def clahe(pixels: Pixels) -> Pixels:
    return _on_luma(pixels, cv2.createCLAHE(clipLimit=2.0, tileGridSize=(8, 8)).apply)


def gamma(pixels: Pixels) -> Pixels:
    curve = np.rint(255 * np.linspace(0, 1, 256) ** (1 / GAMMA)).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, curve))


def _on_luma(pixels: Pixels, change: Callable[[Pixels], Pixels]) -> Pixels:
    """Apply the change to luma alone. Changing the three channels separately would shift hues."""
    planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
    planes[..., 0] = change(planes[..., 0])
    return np.asarray(cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB))
