"""Sharpens every image, whatever is wrong with it."""

from pathlib import Path

from PIL import Image, ImageFilter


def enhance(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.SHARPEN)


if __name__ == "__main__":
    for path in Path("/input").glob("*.png"):
        enhance(Image.open(path)).save(Path("/output", path.name))
