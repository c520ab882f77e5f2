"""lrap by scikit-learn, and m1 and m2 as their definitions read. Slow, and meant to be read."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean

import numpy as np

from sequester.values import ClassScores, Objects, Truth

Items = Collection[int]


def sequences(objects: Objects, items: Items) -> dict[int, dict[int, list[int]]]:
    """Return the rows of `objects`, by class and sequence."""
    rows: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, item in enumerate(objects.item.tolist()):
        if item in items:
            rows[int(objects.label[row])][int(objects.sequence[row])].append(row)
    return rows


def lrap(evidence: ClassScores, truth: Truth, items: Items) -> float | None:
    """Take the mean over each sequence's frames, then over each class's sequences, then over the classes."""
    from sklearn.metrics import label_ranking_average_precision_score as precision

    if (objects := truth.objects) is None:
        return None
    classes = [
        fmean(precision(objects.synsets[objects.label[rows]], evidence.scores[rows]) for rows in by_sequence.values())
        for by_sequence in sequences(objects, items).values()
    ]
    return fmean(classes) if classes else None


def top_five_rate(metric: str, evidence: ClassScores, truth: Truth, items: Items) -> float | None:
    if (objects := truth.objects) is None:
        return None
    passed = []
    for item, label, scores in zip(objects.item.tolist(), objects.label, evidence.scores, strict=True):
        if item in items:
            true = objects.synsets[label]
            found = true[np.argsort(-scores, kind="stable")[:5]].sum()
            passed.append(float(found >= (1 if metric == "m1" else min(5, true.sum()))))
    return fmean(passed) if passed else None


def item_worth(metric: str, evidence: ClassScores, truth: Truth, items: Items) -> float:
    shares: dict[int, float] = defaultdict(float)
    if objects := truth.objects:
        classes = sequences(objects, items)
        crops = sum(len(rows) for own in classes.values() for rows in own.values())
        for own in classes.values():
            for rows in own.values():
                for row in rows:
                    shares[objects.item[row]] += 1 / (
                        len(classes) * len(own) * len(rows) if metric == "lrap" else crops
                    )
    return max(shares.values(), default=0)
