"""How close one output is to its clean reference."""

import math

import numpy as np

from sequester.errors import Refusal
from sequester.spec.metrics import operator_metric, task_of
from sequester.values import Pixels

SSIM_WINDOW = 7


def compare(output: Pixels, reference: Pixels, metric: str) -> float:
    if task_of(metric) != "reference":
        raise Refusal(f"{metric} does not compare an image with a reference. Use psnr or ssim.")
    if output.shape != reference.shape:
        raise Refusal(f"{metric} needs images of one size: the output is {_size(output)}, not {_size(reference)}.")
    if metric == "psnr":
        return _psnr(output, reference)
    if metric == "ssim":
        return _ssim(output, reference)
    return float(operator_metric(metric).compare(output, reference))


def _psnr(output: Pixels, reference: Pixels) -> float:
    error = int(np.square(output.astype(np.int32) - reference).sum(dtype=np.int64))
    # Half the smallest error there can be: a perfect output stays finite, and beats every other.
    return 10 * math.log10(255**2 * output.size / max(error, 0.5))


def _ssim(output: Pixels, reference: Pixels) -> float:
    from skimage.metrics import structural_similarity

    if min(output.shape[:2]) < SSIM_WINDOW:
        raise Refusal(f"ssim needs at least {SSIM_WINDOW} pixels a side, and this image is {_size(output)}.")
    return float(structural_similarity(reference, output, win_size=SSIM_WINDOW, data_range=255, channel_axis=2))


def _size(pixels: Pixels) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]}"
