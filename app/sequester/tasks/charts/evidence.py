"""Reads a chart's regions off an output: the contrast of each grating, and the colour error of each patch."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from sequester.values import ChartMeasurements, Floats, Ints, Pixels, Truth

LUMA = (0.2126, 0.7152, 0.0722)
TOLERANCE = 0.1  # a photographed grating may be this far from its stated frequency, and be tilted by as much
MOST_PERIODS = 32  # of one grating that are read, which bounds the search
STEPS = 8  # of the search, between two frequencies that the region can tell apart


def read_charts(output: Callable[[int], Pixels], truth: Truth) -> ChartMeasurements:
    """Measure each region. `output` decodes an item's output, and regions grow with an enlarged output."""
    regions, decoded = truth.charts, lru_cache(1)(output)
    if regions is None:
        return ChartMeasurements(np.empty(0))
    values = []
    for item, xyxy, period, colour in zip(regions.item, regions.xyxy, regions.period, regions.colour, strict=True):
        pixels, source = decoded(int(item)), truth.items[item]
        across, down = pixels.shape[1] / source.width, pixels.shape[0] / source.height
        x1, y1, x2, y2 = xyxy * (across, down, across, down)
        region = pixels[math.floor(y1) : math.ceil(y2), math.floor(x1) : math.ceil(x2)]
        values.append(contrast(region, period * across) if period else delta_e(region, colour))
    return ChartMeasurements(np.array(values))


def contrast(region: Pixels, period: float) -> float:
    """Return the Michelson contrast of the best-fitting sine wave. Noise raises that far less than a maximum."""
    most = math.ceil(MOST_PERIODS * period)
    top, left = (max(0, (side - most) // 2) for side in region.shape[:2])
    luma = region[top : top + most, left : left + most] @ np.array(LUMA)
    (down, down_window), (across, across_window) = (
        _waves(side, middle, TOLERANCE / period) for side, middle in zip(luma.shape, (0, 1 / period), strict=True)
    )
    mean = float(down_window @ luma @ across_window)
    amplitude = 2 * float(abs(down @ (luma - mean) @ across.T).max())
    return min(amplitude / mean, 1) if mean else 0


def _waves(length: int, middle: float, reach: float) -> tuple[Floats, Floats]:
    """Return a windowed complex wave for each frequency that is tried, and the Hann window itself."""
    at = np.arange(length) + 0.5
    window = np.sin(np.pi * at / length) ** 2
    window /= window.sum()
    steps = int(reach * length * STEPS)
    frequencies = middle + np.arange(-steps, steps + 1) / (length * STEPS)
    return np.exp(-2j * np.pi * np.outer(frequencies, at)) * window, window


def delta_e(region: Pixels, colour: Ints) -> float:
    """Return CIEDE2000 between the region's mean and the true colour, both as sRGB under D65."""
    from skimage.color import deltaE_ciede2000, rgb2lab

    seen, true = rgb2lab(np.array([region.mean(axis=(0, 1)), colour]) / 255)
    return float(deltaE_ciede2000(true, seen))
