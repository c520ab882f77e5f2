"""Reads each image under /input, and writes an enhanced one to the same place under /output."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def enhance(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the enhanced pixels, as height x width x RGB. Put your algorithm here: this one stretches the contrast."""
    low, high = np.percentile(pixels, [0.5, 99.5])
    if low == high:
        return pixels
    stretched: NDArray[np.uint8] = np.clip(255 * (pixels - low) / (high - low), 0, 255).astype(np.uint8)
    return stretched


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, default="/input")
    parser.add_argument("--output", type=Path, default="/output")
    folders = parser.parse_args()

    # On a track with sequences, each is a folder of frames, and a frame's stem is its number.
    for source in sorted(folders.input.rglob("*.png")):
        target = folders.output / source.relative_to(folders.input)
        target.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(Image.open(source).convert("RGB"))
        Image.fromarray(enhance(pixels)).save(target, compress_level=1)


if __name__ == "__main__":
    main()
