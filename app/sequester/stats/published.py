"""One entry's cells as a board shows them: rounded, with intervals and gains over the baseline."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sequester.plugins.metrics import metric_named
from sequester.stats.bootstrap import LEVEL, ROUGH_UNDER, interval
from sequester.stats.cells import Measured
from sequester.values import Floats

Key: TypeAlias = tuple[str | None, str, str]  # judge, collection, metric
Cells: TypeAlias = Mapping[Key, Measured]


@dataclass(frozen=True)
class Published:
    judge: str | None
    collection: str
    metric: str
    value: float | None
    interval: tuple[float, float] | None
    gain: float | None  # positive where the entry does better than the baseline
    gain_interval: tuple[float, float] | None
    rough: bool
    point: bool
    ranked: bool


def sign(metric: str) -> int:
    return -1 if metric_named(metric).lower_is_better else 1


def as_published(value: float | None, decimals: int) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    return round(value, decimals) + 0.0  # never -0.0, whose sign would reveal the hidden decimals


def rounded(cell: Measured | None, decimals: int) -> float | None:
    return as_published(cell.value, decimals) if cell else None


def publish(
    cells: Cells, baseline: Cells, ranking: Collection[Key], won: Collection[Key], decimals: int
) -> tuple[list[Published], bool | None]:
    """Return the published cells, and whether the entry cannot be distinguished from the baseline."""
    published = []
    gains: list[tuple[float, Floats, tuple[float, float]]] = []
    for key, cell in cells.items():
        other = baseline.get(key)
        value, theirs = rounded(cell, decimals), rounded(other, decimals)
        ends = gain = gain_ends = None
        if value is not None and cell.resamples is not None:
            ends = _interval(cell.resamples, value, decimals)
        if value is not None and theirs is not None:
            gain = round(sign(cell.metric) * (value - theirs), decimals) + 0.0
            if cell.resamples is not None and other is not None and other.resamples is not None:
                resamples = sign(cell.metric) * (cell.resamples - other.resamples)
                gain_ends = _interval(resamples, gain, decimals)
                if key in ranking:
                    gains.append((gain, resamples, gain_ends))
        rough = ends is not None and cell.groups < ROUGH_UNDER
        shown = (value, ends, gain, gain_ends, rough, key in won, key in ranking)
        published.append(Published(cell.judge, cell.collection, cell.metric, *shown))
    return published, _indistinguishable(gains) if gains else None


def _interval(resamples: Floats, value: float, decimals: int) -> tuple[float, float]:
    low, high = (round(end, decimals) + 0.0 for end in interval(resamples).tolist())
    return min(low, value), max(high, value)


def _indistinguishable(gains: list[tuple[float, Floats, tuple[float, float]]]) -> bool:
    """Return whether no gain is clearly different from zero.

    Of 15 intervals, one often misses zero by chance. So a gain must also exceed the largest deviation of all cells.
    """
    clear = np.array([low > 0 or high < 0 for _, _, (low, high) in gains])
    if len(gains) == 1 or not clear.any():
        return not clear.any()
    gain = np.array([gain for gain, _, _ in gains])
    deviations = np.stack([resamples for _, resamples, _ in gains])
    deviations -= deviations.mean(axis=1, keepdims=True)
    spread = np.maximum(deviations.std(axis=1), np.finfo(np.float32).tiny)
    largest = np.sort((abs(deviations) / spread[:, None]).max(axis=0))
    return not (clear & (abs(gain) > largest[int(LEVEL * len(largest))] * spread)).any()
