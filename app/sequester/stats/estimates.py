"""What every metric gives for one scope, before it becomes a cell."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from sequester.stats.bootstrap import Scope
from sequester.values import Floats, Ints


@dataclass(frozen=True)
class Curve:
    """Corners of the precision envelope, by rising recall. Each precision holds from the recall before it."""

    recall: list[float]
    precision: list[float]


@dataclass(frozen=True)
class Estimate:
    """NaN stands for undefined."""

    value: float
    resamples: Floats  # one for each column of the scope's weights
    shares: Floats | Ints  # how much of the value rests on each group
    rate: bool = False  # it is between 0 and 1
    biased: bool = False  # it runs high or low on a small set
    raters: int | None = None  # where people were resampled too
    per_class: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)


Scorer: TypeAlias = Callable[[Scope], dict[str, Estimate]]  # by metric


def weighted_mean(scope: Scope, group: Ints, values: Floats, shares: Floats) -> Estimate:
    """Return the mean of rows that keep their `shares` in every resample."""
    sums = np.stack([np.bincount(group, column, scope.groups) for column in (values * shares, shares)])
    parts = [scope.whole, *scope.batches(scope.groups)]
    # einsum, since BLAS's sums depend on its number of threads.
    totals = np.hstack([np.einsum("sg,gr->sr", sums, weights) for weights in parts])
    with np.errstate(invalid="ignore"):
        means = totals[0] / totals[1]
    return Estimate(float(means[0]), means[1:], sums[1])


def item_means(item: Ints, values: Floats, items: int) -> Floats:
    """Return the mean of each item's rows, or NaN where it has none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.bincount(item, values, items) / np.bincount(item, minlength=items))
