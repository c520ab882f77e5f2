"""The public and the private part of one dataset."""

import hashlib
import json
from collections import defaultdict
from typing import Literal, TypeAlias

from sequester.errors import Refusal
from sequester.values import Truth

Part: TypeAlias = Literal["public", "private"]


def split(truth: Truth, private_share: float, seed: str) -> dict[Part, set[int]]:
    """Return the items of each part. The draw reads no label, so a corrected one moves nothing."""
    scenes = set(truth.scenes)
    kinds = [
        f"the collection {item.collection!r}" if at in scenes else "the charts" for at, item in enumerate(truth.items)
    ]
    kinds_of: dict[str, set[str]] = defaultdict(set)
    for item, kind in zip(truth.items, kinds, strict=True):
        kinds_of[item.group].add(kind)
    # A group that reaches into several collections is drawn once, among those that reach into the same ones.
    alike: dict[frozenset[str], list[str]] = defaultdict(list)
    for group, its_kinds in kinds_of.items():
        alike[frozenset(its_kinds)].append(group)
    private = set()
    for groups in alike.values():
        groups.sort(key=lambda group: hashlib.sha256(json.dumps([seed, group]).encode()).digest())
        private.update(groups[: round(private_share * len(groups))])

    hidden = {at for at, item in enumerate(truth.items) if item.group in private}
    parts: dict[Part, set[int]] = {"public": set(range(len(kinds))) - hidden, "private": hidden}
    for part, items in parts.items():
        if lacking := set(kinds) - {kinds[at] for at in items}:
            kind = min(lacking)
            raise Refusal(
                f"{private_share:g} leaves the {part} part with nothing of {kind}. Groups stay whole, and there are "
                f"{sum(kind in each for each in kinds_of.values())}. Choose a share nearer to 0.5, or add groups."
            )
    return parts
