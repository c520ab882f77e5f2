"""`miou` and `pixel-accuracy` by scikit-learn."""

from collections.abc import Collection

import numpy as np

from sequester.tasks.segmentation.evidence import Confusion
from sequester.values import Truth


def value(metric: str, confusion: Confusion, truth: Truth, items: Collection[int]) -> float | None:
    from sklearn.metrics import accuracy_score, jaccard_score

    rows = np.isin(confusion.item, list(items))
    true, found, pixels = confusion.true[rows], confusion.found[rows], confusion.pixels[rows]
    if not (truth.labels and rows.any()):
        return None
    if metric == "pixel-accuracy":
        return float(accuracy_score(true, found, sample_weight=pixels))
    scored = [label for label in np.union1d(true, found) if label >= 0 and not truth.labels.arrays["ignored"][label]]
    return float(jaccard_score(true, found, labels=scored, average="macro", sample_weight=pixels))
