import math

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from sequester.errors import Refusal
from sequester.tasks.restoration.evidence import compare


@pytest.mark.parametrize("shape", [(7, 7, 3), (40, 31, 3), (300, 400, 3)])
@pytest.mark.parametrize("noise", [2, 40, 1000])
def test_psnr_and_ssim_equal_scikit_image(shape, noise):
    rng = np.random.default_rng(noise)
    clean = rng.integers(256, size=shape, dtype=np.uint8)
    output = (clean + rng.normal(0, noise, shape)).clip(0, 255).astype(np.uint8)
    assert compare(output, clean, "psnr") == pytest.approx(peak_signal_noise_ratio(clean, output), abs=1e-10)
    assert compare(output, clean, "ssim") == pytest.approx(
        structural_similarity(clean, output, channel_axis=2), abs=1e-12
    )


@pytest.mark.parametrize("levels", [(255, 255), (255, 0), (0, 0)])
def test_ssim_of_the_extremes_does_not_overflow(levels):
    one, other = (np.full((9, 8, 3), level, np.uint8) for level in levels)
    assert compare(one, other, "ssim") == pytest.approx(structural_similarity(one, other, channel_axis=2), abs=1e-12)


def test_a_perfect_output_has_a_finite_psnr_above_every_other():
    clean = np.zeros((720, 1080, 3), np.uint8)
    almost = clean.copy()
    almost[0, 0, 0] = 1
    assert compare(clean, clean, "psnr") == pytest.approx(compare(almost, clean, "psnr") + 10 * math.log10(2))


@pytest.mark.parametrize(
    ("shape", "metric", "message"),
    [((1, 6, 3), "psnr", "6x1, not 6x6"), ((6, 6, 3), "ssim", "at least 7")],
)
def test_what_cannot_be_compared_is_refused(shape, metric, message):
    with pytest.raises(Refusal, match=message):
        compare(np.zeros(shape, np.uint8), np.zeros((6, 6, 3), np.uint8), metric)
