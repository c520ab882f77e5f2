"""Operations on floating-point images that several baselines use."""

import cv2
import numpy as np

from sequester.values import Floats, Pixels

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def to_unit(pixels: Pixels) -> Floats:
    return pixels.astype(np.float32) / np.float32(255)


def to_pixels(unit: Floats) -> Pixels:
    pixels: Pixels = np.rint(np.clip(unit, 0, 1) * 255).astype(np.uint8)
    return pixels


def luma(image: Floats) -> Floats:
    return np.asarray(cv2.transform(image, LUMA[None]))


def box(image: Floats, radius: int) -> Floats:
    return np.asarray(cv2.blur(image, (2 * radius + 1, 2 * radius + 1)))


def gaussian(image: Floats, sigma: float) -> Floats:
    """Blur the image. A wide Gaussian is applied to a smaller copy, where its kernel is short."""
    height, width = image.shape[:2]
    factor = max(1, int(sigma / 4))
    small = cv2.resize(image, (-(-width // factor), -(-height // factor)), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / factor), (width, height)))


def guided(plane: Floats, guide: Floats, radius: int, epsilon: float) -> Floats:
    """Smooth a plane except across the guide's edges (He, Sun and Tang, 2010)."""
    mean_guide, mean_plane = box(guide, radius), box(plane, radius)
    covariance = box(guide * plane, radius) - mean_guide * mean_plane
    slope = covariance / (box(guide * guide, radius) - mean_guide**2 + epsilon)
    return box(slope, radius) * guide + box(mean_plane - slope * mean_guide, radius)


def noise_level(pixels: Pixels) -> float:
    """Estimate the deviation of white noise, in levels of 255. A median ignores the few pixels on edges."""
    second_difference = np.array([1, -2, 1], np.float32)
    response = cv2.sepFilter2D(pixels, cv2.CV_32F, second_difference, second_difference)
    kernel_norm, median_of_half_normal = 6, 0.6745
    return float(np.median(np.abs(response[::2, ::2]))) / kernel_norm / median_of_half_normal
