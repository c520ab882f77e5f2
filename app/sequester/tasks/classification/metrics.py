"""lrap, m1 and m2, from a classifier's scores for each crop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sequester.errors import Refusal
from sequester.stats.bootstrap import Scope
from sequester.stats.estimates import Estimate, Scorer, weighted_mean
from sequester.values import ClassScores, Floats, Ints, Objects, Truth

TOP = 5


def scorer(evidence: ClassScores, truth: Truth, metrics: Sequence[str]) -> Scorer:
    objects = truth.objects
    if objects is None:
        raise Refusal(f"{metrics[0]} needs objects with classes, and this dataset has none.")
    if not np.isfinite(evidence.scores).all():
        raise Refusal("The judge gave class scores that are not finite. Check its weights and preprocessing.")
    crops = {metric: of_each_crop(evidence.scores, objects, metric) for metric in metrics}

    def score(scope: Scope, metric: str) -> Estimate:
        rows = np.flatnonzero(scope.group[objects.item] >= 0)
        label, values = objects.label[rows], crops[metric][rows]
        shares = _balanced(label, objects.sequence[rows]) if metric == "lrap" else np.ones(len(rows))
        sums, totals = np.bincount(label, values * shares), np.bincount(label, shares)
        per_class = {objects.classes[at]: float(sums[at] / totals[at]) for at in np.flatnonzero(totals)}
        mean = weighted_mean(scope, scope.group[objects.item[rows]], values, shares)
        return replace(mean, rate=True, per_class=per_class)

    return lambda scope: {metric: score(scope, metric) for metric in metrics}


def _balanced(label: Ints, sequence: Ints) -> Floats:
    """Return weights that make a mean go over frames, then over a class's sequences, then over classes."""
    key = label.astype(np.int64) << 32 | sequence.astype(np.int64)
    _, first, number, frames = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    return 1 / (frames[number] * np.bincount(label[first])[label])


def of_each_crop(scores: Floats, objects: Objects, metric: str) -> Floats:
    values = np.empty(len(scores))
    for label, synsets in enumerate(objects.synsets):
        rows, true = np.flatnonzero(objects.label == label), np.flatnonzero(synsets)
        if not len(rows):
            continue
        if not len(true):
            raise Refusal(f"The class {objects.classes[label]!r} has no synsets. Give it some in the super-class map.")
        if metric == "lrap":
            values[rows] = _label_ranking(scores[rows], true)
        else:
            values[rows] = synsets[_top(scores[rows])].sum(axis=0) >= (1 if metric == "m1" else min(TOP, len(true)))
    return values


def _label_ranking(scores: Floats, true: Ints) -> Floats:
    of_true = scores[:, true]
    precisions = [(of_true >= own).sum(axis=1) / (scores >= own).sum(axis=1) for own in of_true.T[:, :, None]]
    return np.asarray(np.mean(precisions, axis=0))


def _top(scores: Floats) -> Ints:
    """Return the best synsets as TOP x crops, and overwrite `scores`. Among equal scores, the lower number wins."""
    best = []
    for _ in range(TOP):
        best.append(scores.argmax(axis=1))
        scores[np.arange(len(scores)), best[-1]] = -np.inf
    return np.array(best)
