"""Stored cells against recomputed ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from sequester.features.submissions.verification import ROUNDING
from sequester.features.submissions.verification.schemas import CheckedCell
from sequester.plugins.metrics import metric_named
from sequester.plugins.tasks import tasks
from sequester.stats.published import Key, as_published
from sequester.values import ALL, Truth

Values: TypeAlias = Mapping[Key, float | None]


@dataclass(frozen=True)
class Recomputed:
    value: float | None
    method: str
    worth: float  # of one item


def recompute(
    evidence: Mapping[str | None, Any], truth: Truth, own: Values, only: Collection[int] | None = None
) -> dict[Key, Recomputed]:
    """Compute each cell with its reference code. A metric that has none keeps its value from `own`."""
    cells = {}
    for key, fast in own.items():
        judge, collection, metric = key
        items = {at for at, item in enumerate(truth.items) if collection in (ALL, item.collection)}
        items = items if only is None else items.intersection(only)
        found, plain = evidence[judge], metric_named(metric).reference
        value, method = (plain.value(found, truth, items), plain.method) if plain else (fast, "the metric's own code")
        cells[key] = Recomputed(
            value, method, tasks()[metric_named(metric).task].item_worth(metric, found, truth, items)
        )
    return cells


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
    """Compare a stored cell with its values from the stored evidence (`before`) and from new evidence.

    `exact` allows no tolerance. It is for evidence that no model and no new output has touched.
    """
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
