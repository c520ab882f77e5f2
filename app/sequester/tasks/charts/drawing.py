"""Draws calibration charts and degrades them."""

import itertools
import math
from pathlib import Path

import numpy as np

from sequester.datasets.image_files import encode
from sequester.values import Floats

PERIODS = (32, 16, 12, 8, 6, 4)  # each divides a region
CONTRAST = 0.6  # leaves sharpening room to raise it before values clip
GREY = 128
COLOURS = ("#b5443a", "#4f9a4c", "#3a54a8", "#dcc53c", "#b6589c", "#2f93ad", "#c4957f", "#5b6e3d", "#d2d2d2", "#484848")
TILE, MARGIN, ACROSS = 128, 16, 4
BLURS = (0.6, 1.0, 1.5, 2.2)  # the Gaussian's deviation, in pixels
NOISES = (2, 6)  # in levels
TRANSMISSIONS = (1, 0.8, 0.6)
AIRLIGHT = (205, 212, 222)

Region = tuple[int, int, int, int, int | str]  # x1 y1 x2 y2, then a period or a colour


def chart_files() -> dict[str, bytes]:
    """Return the kit's files. Each chart gets a new random layout, so no container can memorize the answer."""
    random = np.random.default_rng()
    files, rows = {}, ["image,x1,y1,x2,y2,shows"]
    for number, (blur, noise, transmission) in enumerate(itertools.product(BLURS, NOISES, TRANSMISSIONS), 1):
        chart, regions = draw(random)
        hazy = transmission * blurred(chart, blur) + (1 - transmission) * np.array(AIRLIGHT)
        pixels = np.clip(np.rint(hazy + random.normal(0, noise, chart.shape)), 0, 255).astype(np.uint8)
        name = f"chart-{number:02}"
        files[f"images/{name}.png"] = encode(pixels)
        rows += [",".join(map(str, (name, *region))) for region in regions]
    files["challenge.toml"] = (Path(__file__).parent / "challenge.toml").read_bytes()
    return files | {"regions.csv": "\n".join([*rows, ""]).encode()}


def draw(random: np.random.Generator) -> tuple[Floats, list[Region]]:
    """Draw one chart and its regions. Each region has a margin in its tile, which blur from the next does not cross."""
    tiles: list[int | str] = [*PERIODS, *COLOURS]
    chart = np.empty((ACROSS * TILE, ACROSS * TILE, 3))
    regions: list[Region] = []
    for shows, place in zip(tiles, random.permutation(len(tiles)).tolist(), strict=True):
        y, x = (TILE * step for step in divmod(place, ACROSS))
        tile = chart[y : y + TILE, x : x + TILE]
        if isinstance(shows, str):
            tile[:] = tuple(bytes.fromhex(shows[1:]))
        else:
            tile[:] = GREY * (1 + CONTRAST * np.cos(2 * np.pi * np.arange(TILE) / shows))[:, None]
        regions.append((x + MARGIN, y + MARGIN, x + TILE - MARGIN, y + TILE - MARGIN, shows))
    return chart, regions


def blurred(chart: Floats, deviation: float) -> Floats:
    reach = math.ceil(4 * deviation)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    chart = np.pad(chart, ((reach, reach), (reach, reach), (0, 0)), mode="edge")
    for axis in (0, 1):
        chart = np.lib.stride_tricks.sliding_window_view(chart, len(kernel), axis) @ (kernel / kernel.sum())
    return chart
