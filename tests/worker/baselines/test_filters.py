import io

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

from sequester.datasets.image_files import decode
from sequester.spec.baselines import BASELINES, IDENTITY, scale_of
from sequester_worker.baselines.run import FILTERS, enhance

CLEAN = np.ascontiguousarray(data.astronaut()[:256, 100:356])
STEPS = [name for name in BASELINES if name != IDENTITY]


def rounded(image):
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def noisy(pixels, seed=0):
    return rounded(pixels + np.random.default_rng(seed).normal(0, 15, pixels.shape))


def compressed(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=8)
    return decode(file)


def interlaced(pixels):
    woven = pixels.copy()
    woven[1::2] = np.roll(pixels, 6, axis=1)[1::2]
    return woven


def hazy(pixels):
    return rounded(0.4 * pixels + 0.6 * 230)


def dark(pixels):
    return rounded(0.12 * pixels)


@pytest.mark.parametrize(
    ("name", "degrade", "decibels"),
    [
        ("unsharp", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1.5), 1),
        ("equalize", hazy, 3),
        ("clahe", dark, 1),
        ("gamma", lambda pixels: rounded(255 * (pixels / 255) ** 2.2), 15),
        ("deinterlace", interlaced, 8),
        ("deblock", compressed, 0.2),
        ("denoise", noisy, 4),
        ("dehaze", hazy, 3),
        ("msrcr", dark, 6),
        ("lime", dark, 6),
    ],
)
def test_baseline_undoes_the_degradation_that_it_is_for(name, degrade, decibels):
    degraded = degrade(CLEAN)
    assert psnr(CLEAN, FILTERS[name](degraded)) > psnr(CLEAN, degraded) + decibels


def test_bicubic_is_closer_to_the_original_than_bilinear():
    small = cv2.resize(CLEAN, (128, 128), interpolation=cv2.INTER_AREA)
    assert psnr(CLEAN, FILTERS["bicubic"](small)) > psnr(CLEAN, cv2.resize(small, (256, 256))) + 1


@pytest.mark.parametrize("name", ["denoise", "deblock"])
def test_clean_photo_is_barely_touched(name):
    assert psnr(CLEAN, FILTERS[name](CLEAN)) > 38


def test_temporal_removes_noise_from_a_moving_scene():
    clean = [data.astronaut()[2 * step : 2 * step + 160, 150 + 3 * step : 310 + 3 * step] for step in range(5)]
    frames = [noisy(frame, seed) for seed, frame in enumerate(clean)]
    assert psnr(clean[2], list(enhance(["temporal"], frames))[2]) > psnr(clean[2], frames[2]) + 5


def test_temporal_leaves_no_ghost_across_a_cut():
    other = np.ascontiguousarray(data.coffee()[:256, :256])
    filtered = list(enhance(["temporal"], [other, other, CLEAN, other, other]))[2]
    assert np.abs(filtered.astype(int) - CLEAN).max() <= 2


def test_temporal_ignores_neighbours_of_another_size():
    frames = [CLEAN, CLEAN[:100]]
    assert all(map(np.array_equal, enhance(["temporal"], frames), frames))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", STEPS)
def test_any_size_gives_an_image_of_the_stated_scale(name):
    for height, width in [(1, 1), (1, 9), (9, 1), (2, 3), (13, 17), (3, 1500)]:
        frames = np.random.default_rng(0).integers(0, 256, (2, height, width, 3), np.uint8)
        frames.flags.writeable = False
        shape = (height * scale_of(name), width * scale_of(name), 3)
        assert [(output.shape, output.dtype) for output in enhance([name], frames)] == [(shape, np.uint8)] * 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("name", STEPS)
def test_black_stays_black_and_white_stays_white(name, level):
    for output in enhance([name], np.full((2, 256, 320, 3), level, np.uint8)):
        assert np.ptp(output) == 0
        assert abs(int(output[0, 0, 0]) - level) <= 3
