"""psnr and ssim by scikit-image."""

import math
from collections.abc import Callable, Collection
from statistics import fmean

import numpy as np

from sequester.values import ItemValues, Pixels, Truth


def psnr(output: Pixels, clean: Pixels) -> float:
    from skimage.metrics import peak_signal_noise_ratio

    if np.array_equal(output, clean):  # infinite in scikit-image; the protocol counts half the smallest error
        return 10 * math.log10(255**2 * output.size / 0.5)
    return float(peak_signal_noise_ratio(clean, output))


def ssim(output: Pixels, clean: Pixels) -> float:
    from skimage.metrics import structural_similarity

    return float(structural_similarity(clean, output, channel_axis=2))


PLAIN: dict[str, Callable[[Pixels, Pixels], float]] = {"psnr": psnr, "ssim": ssim}


def mean(metric: str, evidence: ItemValues, truth: Truth, items: Collection[int]) -> float | None:
    return fmean(float(evidence.values[metric][item]) for item in items) if items else None


def item_worth(metric: str, evidence: ItemValues, truth: Truth, items: Collection[int]) -> float:
    return float(np.nanmax(abs(evidence.values[metric][list(items)]), initial=0)) / len(items)
