"""Five photos that come with scikit-image, each made hazy, dark and noisy."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from sequester.datasets.image_files import encode
from sequester.values import Floats

SHORTER_SIDE = 256


@dataclass(frozen=True)
class Photo:
    name: str
    credit: str
    boxes: dict[str, tuple[int, int, int, int]]  # model-labelled, in the original's pixels


PHOTOS = [
    Photo("astronaut", "NASA, public domain", {"person": (21, 14, 364, 511)}),
    Photo("camera", "Lav Varshney, CC0", {"person": (0, 63, 333, 511)}),
    Photo("chelsea", "Stefan van der Walt, CC0", {"cat": (0, 0, 405, 299)}),
    Photo(
        "coffee",
        "Rachel Michetti, courtesy of Pikolo Espresso Bar, CC0",
        {"cup": (173, 17, 410, 307), "spoon": (325, 65, 424, 328)},
    ),
    Photo(
        "motorcycle_left",
        "Middlebury 2014 stereo benchmark, by Nesic, Westling, Wang, Kitajima, Krathwohl and Scharstein",
        {"motorcycle": (91, 76, 686, 451), "bench": (41, 106, 286, 309)},
    ),
]


def _haze(scene: Floats, random: np.random.Generator) -> Floats:
    airlight, transmission = 215, 0.05
    return transmission * scene + (1 - transmission) * airlight + random.normal(0, 1.5, scene.shape)


def _dark(scene: Floats, random: np.random.Generator) -> Floats:
    return 0.04 * scene + random.normal(0, 1.5, scene.shape)


def _noise(scene: Floats, random: np.random.Generator) -> Floats:
    return scene + random.normal(0, 70, scene.shape)


DEGRADATIONS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "haze": _haze,
    "dark": _dark,
    "noise": _noise,
}


def write_dataset(folder: Path) -> None:
    random = np.random.default_rng(0)
    table = ["name,collection,group"]
    for photo in PHOTOS:
        scene, labels = _shrunk(photo)
        for collection, degrade in DEGRADATIONS.items():
            name = f"{photo.name}-{collection}"
            pixels = np.clip(np.rint(degrade(scene, random)), 0, 255).astype(np.uint8)
            _write(folder / "images" / f"{name}.png", encode(pixels))
            _write(folder / "boxes" / f"{name}.txt", labels.encode())
            table.append(f"{name},{collection},{photo.name}")
    _write(folder / "items.csv", "\n".join(table).encode())
    credits = "".join(f"{photo.name}: {photo.credit}\n" for photo in PHOTOS)
    notice = "The photos come with scikit-image. The boxes are model-labelled.\n\n"
    _write(folder / "CREDITS.txt", (notice + credits).encode())


def _shrunk(photo: Photo) -> tuple[Floats, str]:
    with (files("skimage") / "data" / f"{photo.name}.png").open("rb") as file, Image.open(file) as image:
        scale = SHORTER_SIDE / min(image.size)
        size = round(image.width * scale), round(image.height * scale)
        scene = np.asarray(image.convert("RGB").resize(size, Image.Resampling.LANCZOS), float)
    rows = [[label, *(str(int(edge * scale)) for edge in box)] for label, box in photo.boxes.items()]
    return scene, "".join(" ".join(row) + "\n" for row in rows)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
