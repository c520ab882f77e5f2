"""Stretches each channel to the full range, noise and all."""

from pathlib import Path

from PIL import Image, ImageOps


def enhance(image: Image.Image) -> Image.Image:
    return ImageOps.autocontrast(image, cutoff=0.5)


if __name__ == "__main__":
    for path in Path("/input").glob("*.png"):
        enhance(Image.open(path)).save(Path("/output", path.name))
