"""The paired bootstrap: which groups each resample draws, and the interval that the resamples give."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sequester.values import ALL, Floats, Ints, Item

FEWEST_GROUPS = 10  # for any interval
ROUGH_UNDER = 20
LEVEL = 0.95
BUDGET = 1 << 20  # numbers in memory at a time
SIMD = 16  # resamples at a time, at the least


@dataclass(frozen=True)
class Scope:
    """The items that one cell is about."""

    collection: str
    group: Ints  # for each item of the dataset, its row of `weights`; -1 outside the scope
    weights: Ints  # groups x resamples: how often each group is drawn

    @property
    def groups(self) -> int:
        return len(self.weights)

    @property
    def whole(self) -> Ints:
        """The weights of the set as it is."""
        return np.ones((self.groups, 1), np.uint8)

    def batches(self, each: int, budget: int = BUDGET) -> list[Ints]:
        """The weights, a few resamples at a time, for work that holds `each` numbers for a resample."""
        return [self.weights[:, some] for some in _batches(self.weights.shape[1], each, budget)]


def scopes_of_some(items: Sequence[Item], chosen: Sequence[int], pooled: bool, resamples: int) -> list[Scope]:
    """As if the dataset held only the chosen items."""
    found = []
    for scope in scopes([items[place] for place in chosen], pooled, resamples):
        group = np.full(len(items), -1, np.intp)
        group[list(chosen)] = scope.group
        found.append(Scope(scope.collection, group, scope.weights))
    return found


def scopes(items: Sequence[Item], pooled: bool, resamples: int) -> list[Scope]:
    """A scope for each collection, by name, then the pooled one. That one reuses the collections' draws."""
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    group = np.array([(known := numbers[i.collection]).setdefault(i.group, len(known)) for i in items], np.intp)
    names = sorted(numbers)
    places = {name: place for place, name in enumerate(names)}
    collection = np.array([places[item.collection] for item in items], np.intp)
    draws = [draw(name, len(numbers[name]), resamples) for name in names]
    found = {name: Scope(name, np.where(collection == at, group, -1), draws[at]) for name, at in places.items()}
    if len(names) > 1 and (pooled or ALL in found):
        first = np.cumsum([0, *map(len, draws)])
        found.pop(ALL, None)
        found[ALL] = Scope(ALL, first[collection] + group, np.concatenate(draws))
    return [
        scope if scope.groups >= FEWEST_GROUPS else Scope(scope.collection, scope.group, scope.weights[:, :0])
        for scope in found.values()
    ]


@lru_cache(maxsize=8)
def draw(collection: str, groups: int, resamples: int) -> Ints:
    """Groups x resamples: how often each is drawn."""
    # Stored cells are paired with new ones, and NumPy promises a fixed stream only for raw bits.
    bits = np.random.PCG64([zlib.crc32(collection.encode()), groups])
    counts = np.empty((resamples, groups), np.uint8)
    for rows in _batches(resamples, groups, BUDGET):
        size = len(counts[rows])
        drawn = (bits.random_raw((size, groups)) % groups).astype(np.intp) + np.arange(size)[:, None] * groups
        counts[rows] = np.bincount(drawn.ravel(), minlength=size * groups).reshape(size, groups)
    weights = np.ascontiguousarray(counts.T)
    weights.flags.writeable = False
    return weights


def _batches(resamples: int, each: int, budget: int) -> list[slice]:
    size = max(SIMD, budget // max(each, 1))
    return [slice(start, start + size) for start in range(0, resamples, size)]


def interval(resamples: Floats | Ints) -> Floats | Ints:
    """The low and high end, along the last axis."""
    tail = int((resamples.shape[-1] + 1) * (1 - LEVEL) / 2)
    return np.asarray(np.sort(resamples)[..., [max(tail - 1, 0), -max(tail, 1)]])
