"""What the benchmarks share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SHARED = Path(__file__).parents[2] / "shared"


@dataclass(frozen=True)
class Row:
    """Seconds for the same work, ours and the baseline's, taken in one run. `target` is the wanted theirs / ours."""

    work: str
    baseline: str
    ours: float
    theirs: float
    target: float


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(times: int, work: Callable[[], object]) -> float:
    return min(seconds(work) for _ in range(times))


def medians(times: int, *works: Callable[[], object]) -> list[float]:
    """Return each work's median time. They take turns, so that a slow period of the machine affects all of them."""
    rounds = [[seconds(work) for work in works] for _ in range(times)]
    return [median(column) for column in zip(*rounds, strict=True)]
