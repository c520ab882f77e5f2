"""What is hashed, and how. It needs no server, so whoever holds the files can make it again."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from sequester.datasets.pinning import portable
from sequester.spec.challenge import ChallengeSpec

Listings = Mapping[str, Mapping[str, str]]  # for "datasets.NAME" or "judges.NAME", each file's SHA-256 by its path


def source_names(spec: ChallengeSpec, track_name: str, phase_name: str) -> list[str]:
    """Return the names of the phase's test set, then of its judges."""
    track, phase = spec.find(track_name, phase_name)
    return [f"datasets.{phase.dataset}", *(f"judges.{name}" for name in track.model_judges)]


def statement(spec: ChallengeSpec, track_name: str, phase_name: str, listings: Listings) -> str:
    def source(name: str) -> dict[str, Any]:
        settings = portable(spec.sources()[name]).hashed_fields(nulls=False)
        lines = sorted(f"{digest}  {path}\n" for path, digest in listings[name].items())
        return {"settings": settings, "files": _sha256("".join(lines))}

    track, phase = spec.find(track_name, phase_name)
    test_set, *judges = map(source, source_names(spec, track_name, phase_name))
    rules = {"text": spec.rules, "track": track.hashed_fields(nulls=False), "phase": phase.hashed_fields(nulls=False)}
    parts = {"test set": test_set, "judges": dict(zip(track.model_judges, judges, strict=True)), "rules": rules}
    return json.dumps(parts, sort_keys=True)


def salted(salt: str, text: str) -> str:
    return _sha256(salt + text)


def differences(one: str, other: str) -> list[str]:
    """Return the parts in which two statements differ."""
    first, second = json.loads(one), json.loads(other)
    return [part for part in first if first[part] != second.get(part)]


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
