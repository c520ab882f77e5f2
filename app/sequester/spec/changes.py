"""What one version of a challenge changes in another, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from sequester.spec.challenge import ChallengeSpec


def outline(spec: ChallengeSpec, keys: Mapping[str, str]) -> dict[str, Any]:
    """The challenge as JSON, with a short hash of each dataset's and judge's content in place of its paths."""
    tables = spec.model_dump(mode="json")
    for kind in ("datasets", "judges"):
        for name, source in getattr(spec, kind).items():
            settings = {key: value for key, value in tables[kind][name].items() if key not in source.paths()}
            tables[kind][name] = settings | {"content": keys[f"{kind}.{name}"][:12]}
    return tables


def changes(old: Mapping[str, Any], new: Mapping[str, Any], at: str = "") -> Iterator[str]:
    for key in dict.fromkeys([*old, *new]):
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if isinstance(after, dict) and (isinstance(before, dict) or not at):
            yield from changes(before or {}, after, f"{at}{key}.")
        elif isinstance(before, dict) or isinstance(after, dict):
            yield f"{'add' if before is None else 'remove'} {at}{key}"
        elif before is None:
            yield f"set {at}{key} = {_short(after)}"
        else:
            yield f"change {at}{key} from {_short(before)} to {_short(after)}"


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
