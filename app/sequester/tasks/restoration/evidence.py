"""Compares each output with its clean reference."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np

from sequester.datasets.image_files import decode
from sequester.errors import Refusal
from sequester.plugins.metrics import metric_named
from sequester.plugins.tasks import Examination
from sequester.tasks.restoration.reference import PLAIN
from sequester.values import ItemValues, Pixels, StoredImage


def examine(given: Examination) -> ItemValues:
    metrics = given.track.metrics_for("restoration")

    def values(output: StoredImage, reference: StoredImage) -> list[float]:
        pair = decode(given.store.path(output.blob)), decode(given.store.path(reference.blob))
        return [PLAIN[name](*pair) if given.plain and name in PLAIN else compare(*pair, name) for name in metrics]

    with ThreadPoolExecutor(4) as pool:
        table = np.array(list(pool.map(values, given.outputs, given.dataset.references or [])))
    return ItemValues(dict(zip(metrics, table.T, strict=True)))


def compare(output: Pixels, reference: Pixels, metric: str) -> float:
    if output.shape != reference.shape:
        sizes = [f"{pixels.shape[1]}x{pixels.shape[0]}" for pixels in (output, reference)]
        raise Refusal(f"{metric} needs images of one size: the output is {sizes[0]}, not {sizes[1]}.")
    return float(cast(Callable[..., float], metric_named(metric).compare)(output, reference))
