"""How close one output is to its clean reference."""

import math

import numpy as np

from sequester.errors import Refusal
from sequester.values import Floats, Ints, Pixels

SSIM_WINDOW = 7
STRIP = 24  # rows


def psnr(output: Pixels, reference: Pixels) -> float:
    error = int(np.square(output.astype(np.int32) - reference).sum(dtype=np.int64))
    # Half the smallest error there can be: a perfect output stays finite, and beats every other.
    return 10 * math.log10(255**2 * output.size / max(error, 0.5))


def ssim(output: Pixels, reference: Pixels) -> float:
    """Return SSIM as scikit-image's defaults give it. It works in strips, which stay in the processor's cache."""
    if min(output.shape[:2]) < SSIM_WINDOW:
        raise Refusal(
            f"ssim needs at least {SSIM_WINDOW} pixels a side, and this image is {output.shape[1]}x{output.shape[0]}."
        )
    down, across = (side - SSIM_WINDOW + 1 for side in output.shape[:2])
    strips = (slice(top, top + STRIP + SSIM_WINDOW - 1) for top in range(0, down, STRIP))
    return math.fsum(_similarities(output[rows], reference[rows]).sum() for rows in strips) / int(3 * down * across)


def _similarities(output: Pixels, reference: Pixels) -> Floats:
    """Return the SSIM of each whole window and colour. Means and covariances are scaled to exact integers."""
    x, y, n = output.astype(np.int32), reference.astype(np.int32), SSIM_WINDOW**2
    sum_x, sum_y = _window_sums(x), _window_sums(y)
    product, squares = sum_x * sum_y, sum_x * sum_x + sum_y * sum_y
    covariance, variances = n * _window_sums(x * y) - product, n * _window_sums(x * x + y * y) - squares
    c1, c2 = (0.01 * 255) ** 2 * n * n, (0.03 * 255) ** 2 * n * (n - 1)
    return np.asarray((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2)))


def _window_sums(values: Ints) -> Ints:
    """Sum each window, down and then across. A line of seven is summed as three pairs and one more."""
    for _ in range(2):
        two = values[:-1] + values[1:]
        values = (two[:-5] + two[2:-3] + two[4:-1] + values[6:]).swapaxes(0, 1)
    return values
