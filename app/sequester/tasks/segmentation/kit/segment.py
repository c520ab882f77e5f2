"""Reads each image under /input, and writes its mask to the same place under /output."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def segment(pixels: NDArray[np.uint8]) -> NDArray[np.integer]:
    """Your algorithm goes here. It returns a class number for each pixel. This one gives 0 to bright, 1 to dark."""
    grey = pixels.mean(axis=2)
    return np.where(grey >= grey.mean(), 0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, default="/input")
    parser.add_argument("--output", type=Path, default="/output")
    folders = parser.parse_args()

    for source in sorted(folders.input.rglob("*.png")):
        mask = segment(np.asarray(Image.open(source).convert("RGB")))
        target = folders.output / source.relative_to(folders.input)
        target.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask.astype(np.uint8 if mask.max() < 256 else np.uint16)).save(target)


if __name__ == "__main__":
    main()
