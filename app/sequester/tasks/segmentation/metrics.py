"""`miou` and `pixel-accuracy`, from one confusion matrix that is added up over the items."""

from collections.abc import Collection, Sequence

import numpy as np

from sequester.errors import Refusal
from sequester.stats.bootstrap import Scope
from sequester.stats.estimates import Estimate, Scorer
from sequester.tasks.segmentation.evidence import Confusion
from sequester.values import Bools, Floats, Ints, Truth


def counts(confusion: Confusion, truth: Truth, row: Ints, metric: str) -> tuple[Floats, Floats]:
    """Return the pixels that are right, and those that they are a share of, each as rows x classes.

    `row` gives each item its row, or -1 to leave it out.
    """
    if not truth.labels:
        raise Refusal(f"{metric} needs masks, and this dataset has none.")
    classes, place = len(truth.classes), row[confusion.item]
    rows, true, found = int(row.max()) + 1, confusion.true, confusion.found

    def total(label: Ints, chosen: Bools) -> Floats:
        chosen = chosen & (place >= 0)
        sums = np.bincount((place * classes + label)[chosen], confusion.pixels[chosen], rows * classes)
        return sums.astype(float).reshape(rows, classes)

    right, whole = total(true, true == found), total(true, true >= 0)
    if metric == "miou":  # to give a pixel an ignored class is a miss, but that class gets no IoU
        whole += total(found, (true != found) & (found >= 0)) * (1 - truth.labels.arrays["ignored"])
    return right, whole


def mean(right: Floats, whole: Floats, metric: str) -> Floats:
    """Return each row's value, or NaN where it has no pixel."""
    with np.errstate(invalid="ignore"):
        if metric == "miou":
            return np.asarray(np.nansum(right / whole, axis=1) / (whole > 0).sum(axis=1))
        return np.asarray(right.sum(axis=1) / whole.sum(axis=1))


def shares(whole: Floats, metric: str) -> Floats:
    """Return how much of the value rests on each row."""
    parts = (whole / np.maximum(whole.sum(axis=0), 1) if metric == "miou" else whole).sum(axis=1)
    return np.asarray(parts / max(parts.sum(), 1e-300))


def scorer(confusion: Confusion, truth: Truth, metrics: Sequence[str]) -> Scorer:
    def score(scope: Scope, metric: str) -> Estimate:
        right, whole = counts(confusion, truth, scope.group, metric)
        # These sums are of whole numbers, so they are exact in any order.
        drawn = (weights.T.astype(float) for weights in [scope.whole, *scope.batches(scope.groups)])
        values = np.concatenate([mean(weights @ right, weights @ whole, metric) for weights in drawn])
        totals = zip(truth.classes, right.sum(axis=0).tolist(), whole.sum(axis=0).tolist(), strict=True)
        per_class = {name: part / total for name, part, total in totals if total}
        return Estimate(float(values[0]), values[1:], shares(whole, metric), rate=True, per_class=per_class)

    return lambda scope: {metric: score(scope, metric) for metric in metrics}


def item_worth(metric: str, confusion: Confusion, truth: Truth, items: Collection[int]) -> float:
    row = np.arange(len(truth.items))
    _, whole = counts(confusion, truth, np.where(np.isin(row, list(items)), row, -1), metric)
    return float(shares(whole, metric).max(initial=0))
