"""The baseline for sequences: each frame is averaged with its neighbours, moved into place."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import cv2
import numpy as np

from sequester.values import Floats, Pixels
from sequester_worker.baselines.planes import box, noise_level, to_pixels

RADIUS = 2  # frames on each side
FLOW_SIDE = 480  # motion is estimated on a copy no longer than this


def temporal(frames: Iterable[Pixels]) -> Iterator[Pixels]:
    window: deque[Pixels | None] = deque([None] * RADIUS, maxlen=2 * RADIUS + 1)
    for incoming in chain(frames, [None] * RADIUS):
        window.append(incoming)
        if len(window) == window.maxlen and (frame := window[RADIUS]) is not None:
            others = [other for place, other in enumerate(window) if place != RADIUS and other is not None]
            yield _merge(frame, [other for other in others if other.shape == frame.shape])


def _merge(frame: Pixels, neighbours: list[Pixels]) -> Pixels:
    image = frame.astype(np.float32)
    total, weights = image.copy(), np.ones(frame.shape[:2], np.float32)
    # A neighbour counts where it differs by no more than noise does, so a cut or an occlusion leaves no ghost.
    tolerance = 4 * max(noise_level(frame), 2) ** 2
    for neighbour in neighbours:
        aligned = _align(neighbour, frame)
        weight = np.exp(-box(np.square(aligned - image), 2).mean(axis=2) / tolerance)
        total += aligned * weight[..., None]
        weights += weight
    return to_pixels(total / (255 * weights[..., None]))


def _align(neighbour: Pixels, frame: Pixels) -> Floats:
    height, width = frame.shape[:2]
    shrink = min(1, FLOW_SIDE / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    target, source = (
        cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        for pixels in (frame, neighbour)
    )
    flow = cv2.calcOpticalFlowFarneback(
        target, source, None, pyr_scale=0.5, levels=3, winsize=21, iterations=3, poly_n=7, poly_sigma=1.5, flags=0
    )
    places = cv2.resize(flow, (width, height)) / shrink
    places[..., 0] += np.arange(width)
    places[..., 1] += np.arange(height)[:, None]
    return np.asarray(cv2.remap(neighbour, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)
