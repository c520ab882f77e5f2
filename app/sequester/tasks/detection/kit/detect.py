"""Reads each image under /input, and writes the boxes found to /output/results.json, as COCO results."""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# The class (its name, or its place from 1 in the track's list), the score, and x1, y1, x2, y2 in pixels.
Detection = tuple[str | int, float, float, float, float, float]


def detect(pixels: NDArray[np.uint8]) -> list[Detection]:
    """Return the objects in an image. Put your algorithm here.

    This example draws a box around whatever stands out, and calls it the track's first class.
    """
    grey = pixels.mean(axis=2)
    contrast = np.abs(grey - np.median(grey))
    ys, xs = np.nonzero(contrast > contrast.max() / 2)
    if not len(xs):
        return []
    return [(1, contrast.max() / 255, xs.min(), ys.min(), xs.max(), ys.max())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, default="/input")
    parser.add_argument("--output", type=Path, default="/output")
    folders = parser.parse_args()

    results = []
    for source in sorted(folders.input.rglob("*.png")):
        name = source.relative_to(folders.input).with_suffix("").as_posix()
        for label, score, x1, y1, x2, y2 in detect(np.asarray(Image.open(source).convert("RGB"))):
            box = [float(value) for value in (x1, y1, x2 - x1, y2 - y1)]
            results.append({"image_id": name, "category_id": label, "score": float(score), "bbox": box})
    folders.output.mkdir(parents=True, exist_ok=True)
    (folders.output / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
