"""The paired bootstrap: which groups each resample draws, and the interval that the resamples give."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from sequester.values import ALL, Bools, Floats, Ints, Item

FEWEST_GROUPS = 10  # for any interval
ROUGH_UNDER = 20
FEWEST_APART = 5  # groups of a collection that is drawn by itself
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
        """Return the weights of the original set, in which each group counts once."""
        return np.ones((self.groups, 1), np.uint8)

    def batches(self, each: int, budget: int = BUDGET) -> list[Ints]:
        """Split the weights into batches of resamples, for work that holds `each` numbers for a resample."""
        return [self.weights[:, some] for some in _batches(self.weights.shape[1], each, budget)]


def scopes_of_some(items: Sequence[Item], chosen: Sequence[int], pooled: bool, resamples: int) -> list[Scope]:
    """Return the scopes as if the dataset held only the chosen items."""
    found = []
    for scope in scopes([items[place] for place in chosen], pooled, resamples):
        group = np.full(len(items), -1, np.intp)
        group[list(chosen)] = scope.group
        found.append(Scope(scope.collection, group, scope.weights))
    return found


def scopes(items: Sequence[Item], pooled: bool, resamples: int) -> list[Scope]:
    """Return a scope for each collection, by name, then the pooled one. A group has the same draws in all of them."""
    names = sorted({item.collection for item in items})
    strata = _strata(items)
    rows = {group: row for row, group in enumerate(chain.from_iterable(strata.values()))}
    draws = [draw(name, len(groups), resamples) for name, groups in strata.items()]
    weights = draws[0] if len(draws) == 1 else np.concatenate([np.empty((0, resamples), np.uint8), *draws])
    row = np.array([rows[item.group] for item in items], np.intp)
    places = {name: place for place, name in enumerate(names)}
    collection = np.array([places[item.collection] for item in items], np.intp)

    def scope(name: str, inside: Bools) -> Scope:
        own, group = np.unique(row[inside]), np.full(len(items), -1, np.intp)
        group[inside] = own.searchsorted(row[inside])
        drawn = weights if len(own) == len(weights) else weights[own]
        return Scope(name, group, drawn if len(own) >= FEWEST_GROUPS else drawn[:, :0])

    found = {name: scope(name, collection == at) for name, at in places.items()}
    if len(names) > 1 and (pooled or ALL in found):
        found.pop(ALL, None)
        found[ALL] = scope(ALL, np.ones(len(items), bool))
    return list(found.values())


def _strata(items: Sequence[Item]) -> dict[str, list[str]]:
    """Sort the groups into the sets that are each drawn at their own size, which are the collections.

    A group that is in several collections is drawn once, with the first of them by name. A draw from very few groups
    hardly varies, so the smallest sets are drawn together.
    """
    homes: dict[str, str] = {}
    for item in items:
        homes[item.group] = min(homes.get(item.group, item.collection), item.collection)
    sizes = Counter(homes.values())
    strata = defaultdict(list)
    for group, home in homes.items():
        strata[home if sizes[home] >= FEWEST_APART else ""].append(group)
    return dict(sorted(strata.items()))


@lru_cache(maxsize=8)
def draw(collection: str, groups: int, resamples: int) -> Ints:
    """Return how often each group is drawn, as groups x resamples."""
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
    """Return the low and high end of the interval, along the last axis."""
    tail = int((resamples.shape[-1] + 1) * (1 - LEVEL) / 2)
    return np.asarray(np.sort(resamples)[..., [max(tail - 1, 0), -max(tail, 1)]])
