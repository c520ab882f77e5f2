"""What one version of a challenge changes in another, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sequester.spec.challenge import ChallengeSpec

FILES = "files"
NOUNS = {"images": "images", "truth": "labels", "reference": "clean references", "weights": "weights"}


class Change(NamedTuple):
    at: tuple[str, ...]
    before: Any
    after: Any

    @property
    def files(self) -> tuple[str, str] | None:
        """Return the source ("datasets.NAME" or "judges.NAME") and the key, if the change is to files."""
        match self.at:
            case ("datasets" | "judges" as kind, name, part, key) if part == FILES:
                return f"{kind}.{name}", key
        return None

    def __str__(self) -> str:
        verb = "add" if self.before is None else "remove" if self.after is None else "change"
        if self.files:
            source, key = self.files
            return f"{verb} the {NOUNS.get(key, f'{key} file')} of {source}"
        at = ".".join(self.at)
        if isinstance(self.before, dict) or isinstance(self.after, dict):
            return f"{verb} {at}"
        if self.before is None:
            return f"set {at} = {_short(self.after)}"
        return f"change {at} from {_short(self.before)} to {_short(self.after)}"


def outline(spec: ChallengeSpec, files: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    """Return the challenge as JSON. Each dataset and judge has `files`, a hash for each key, in place of its paths."""
    tables = spec.model_dump(mode="json")
    for kind in ("datasets", "judges"):
        for name, source in getattr(spec, kind).items():
            settings = {key: value for key, value in tables[kind][name].items() if key not in source.paths()}
            tables[kind][name] = settings | {FILES: files[f"{kind}.{name}"]}
    return tables


def changes(old: Mapping[str, Any], new: Mapping[str, Any], at: tuple[str, ...] = ()) -> Iterator[Change]:
    for key in dict.fromkeys([*old, *new]):
        before, after = old.get(key), new.get(key)
        if isinstance(after, dict) and (isinstance(before, dict) or not at):
            yield from changes(before or {}, after, (*at, key))
        elif before != after:
            yield Change((*at, key), before, after)


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
