"""Stored cells against recomputed ones, and one run's outputs against another's."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sequester.scoring.published import Key, as_published
from sequester.values import ALL, ClassScores, Detections, Evidence, ItemValues, Outputs, Truth
from sequester.verification import ROUNDING, reference
from sequester.verification.schemas import CheckedCell

Values: TypeAlias = Mapping[Key, float | None]


@dataclass(frozen=True)
class Recomputed:
    value: float | None
    method: str
    worth: float  # of one item


def recompute(
    evidence: Mapping[str | None, Evidence], truth: Truth, own: Values, only: reference.Items | None = None
) -> dict[Key, Recomputed]:
    """`own` is what the scoring makes of this evidence. It stands in where there is no second implementation."""
    cells = {}
    for key, fast in own.items():
        judge, collection, metric = key
        items = {at for at, item in enumerate(truth.items) if collection in (ALL, item.collection)}
        items = items if only is None else items.intersection(only)
        found = evidence.get(judge)
        value, method = (found and reference.value(metric, found, truth, items)) or (fast, "the metric's own code")
        cells[key] = Recomputed(value, method, one_items_worth(metric, found, truth, items) if found else 0)
    return cells


def one_items_worth(metric: str, evidence: Evidence, truth: Truth, items: reference.Items) -> float:
    """The largest part of the cell that rests on a single item."""
    shares: dict[int, float] = defaultdict(float)
    if isinstance(evidence, Detections) and (boxes := truth.boxes):
        counted = [row for row, item in enumerate(boxes.item.tolist()) if item in items and not boxes.difficult[row]]
        sizes = Counter(boxes.label[counted].tolist())
        for row in counted:
            shares[boxes.item[row]] += 1 / (sizes[boxes.label[row]] * len(sizes))
    elif isinstance(evidence, ClassScores) and (objects := truth.objects):
        classes = reference.sequences(objects, items)
        crops = sum(len(rows) for sequences in classes.values() for rows in sequences.values())
        for sequences in classes.values():
            for rows in sequences.values():
                for row in rows:
                    among = len(classes) * len(sequences) * len(rows) if metric == "lrap" else crops
                    shares[objects.item[row]] += 1 / among
    elif isinstance(evidence, ItemValues) and metric in evidence.values:
        return float(np.nanmax(abs(evidence.values[metric][list(items)]), initial=0)) / len(items)
    return max(shares.values(), default=0)


def check(
    key: Key,
    stored: Values,
    board: Values,
    before: Recomputed | None,
    fresh: Recomputed | None,
    *,
    exact: bool,
    decimals: int,
) -> CheckedCell:
    """`before` comes from the stored evidence. `exact` is for evidence that no model and no new output has touched."""
    value, recomputed = stored.get(key), fresh.value if fresh else None
    tolerance = ROUNDING + (0 if exact or fresh is None else fresh.worth)
    fault = None
    if key not in stored or fresh is None:
        fault = "The stored score lacks this cell." if fresh else "The rules give no such cell."
    elif before and _apart(value, before.value, ROUNDING):
        fault = "The stored score does not follow from the stored evidence."
    elif key in board and _apart(board[key], as_published(value, decimals), ROUNDING):
        fault = f"The board shows {board[key]}."
    elif _apart(value, recomputed, tolerance):
        fault = "Evidence made afresh gives another value."
    return CheckedCell(
        judge=key[0],
        collection=key[1],
        metric=key[2],
        stored=value,
        from_evidence=before.value if before else None,
        recomputed=recomputed,
        difference=None if value is None or recomputed is None else recomputed - value,
        tolerance=tolerance,
        method=fresh.method if fresh else "",
        fault=fault,
    )


def _apart(one: float | None, other: float | None, tolerance: float) -> bool:
    return one is not other if one is None or other is None else not abs(one - other) <= tolerance


def differing_items(first: Outputs, second: Outputs, truth: Truth) -> list[str]:
    pairs = zip(truth.items, _by_item(first, truth), _by_item(second, truth), strict=True)
    return [item.name for item, one, other in pairs if one != other]


def _by_item(outputs: Outputs, truth: Truth) -> Sequence[object]:
    if isinstance(outputs, list):
        return [picture.pixels for picture in outputs]
    boxes: list[Counter[object]] = [Counter() for _ in truth.items]
    for item, label, xyxy, score in zip(outputs.item, outputs.label, outputs.xyxy, outputs.score, strict=True):
        boxes[item][outputs.classes[label], *xyxy.tolist(), float(score)] += 1
    return boxes
