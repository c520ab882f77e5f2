"""Removes noise by dropping weak DCT coefficients of overlapping patches, then stretches the contrast."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PATCH = 16


def dct_matrix(size: int) -> NDArray[np.float64]:
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True))


def denoise(plane: NDArray[np.float64], noise: float) -> NDArray[np.float64]:
    dct = dct_matrix(PATCH)
    height, width = plane.shape
    rows, columns = height // PATCH + 2, width // PATCH + 2
    shifts = [(top, left) for top in range(0, PATCH, 2) for left in range(0, PATCH, 4)]
    total = np.zeros_like(plane)
    for top, left in shifts:
        padded = np.pad(plane, [(top, rows * PATCH - height - top), (left, columns * PATCH - width - left)], "reflect")
        spectra = dct @ padded.reshape(rows, PATCH, columns, PATCH).swapaxes(1, 2) @ dct.T
        strong = np.abs(spectra) > 3 * noise
        strong[..., 0, 0] = True
        restored = (dct.T @ (spectra * strong) @ dct).swapaxes(1, 2).reshape(padded.shape)
        total += restored[top : top + height, left : left + width]
    return total / len(shifts)


def enhance(image: Image.Image) -> Image.Image:
    colours = dct_matrix(3)
    planes = np.asarray(image, float) @ colours.T
    # Diagonal differences of colour hold little but noise, at twice its deviation.
    noise = float(np.std(np.diff(np.diff(planes[..., 2], axis=0), axis=1))) / 2
    clean = np.dstack([denoise(planes[..., channel], noise) for channel in range(3)]) @ colours
    low, high = np.percentile(clean, [0.5, 99.5])
    return Image.fromarray(np.clip(255 * (clean - low) / max(high - low, 1), 0, 255).astype(np.uint8))


if __name__ == "__main__":
    for path in Path("/input").glob("*.png"):
        enhance(Image.open(path)).save(Path("/output", path.name))
