"""Reads challenge.toml, and explains its errors by key."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sequester.errors import Problems, Refusal
from sequester.spec.base import Spec, suggest
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.datasets import dataset_class
from sequester.spec.judges import judge_class
from sequester.spec.tracks import PhaseSpec, TrackSpec


def load_challenge(path: Path, *, as_version_1: bool = False) -> ChallengeSpec:
    """Read the challenge, and make its paths absolute. `as_version_1` fills in the defaults of that format version."""
    try:
        table = parse_toml(path.read_text("utf-8-sig"), str(path))
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from error

    def absolute(_: str, relative: Path) -> Path:
        # Not `resolve`: a link's own name and suffix are what the organizer sees.
        return Path(os.path.normpath(path.parent.resolve() / relative.expanduser()))

    spec = parse_challenge(table)
    if as_version_1:
        judges = {name: judge.earlier_defaults | table["judges"][name] for name, judge in spec.judges.items()}
        spec = parse_challenge(table | {"judges": judges})
    return spec.with_sources(lambda source: source.with_paths(absolute))


def parse_toml(text: str, called: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Quoted, the line shows what an editor hides, such as a no-break space.
        place = re.search(r"\(at line (\d+)", str(error))
        line = place and text.split("\n")[int(place[1]) - 1].strip("\r ")[:200]
        raise Refusal(f"{called} is not TOML: {error}." + (f" That line is {line!r}." if line else "")) from error


def parse_challenge(table: Mapping[str, Any]) -> ChallengeSpec:
    try:
        spec = ChallengeSpec.model_validate(table)
    except ValidationError as error:
        raise Problems([explain(detail, table) for detail in error.errors()]) from error
    if problems := spec.problems():
        raise Problems(problems)
    return spec


def explain(detail: Mapping[str, Any], challenge: Mapping[str, Any] | None = None) -> str:
    """Format one of pydantic's errors as `key.path: what to do`."""
    keys = [str(step) for step in detail["loc"] if step != "[key]"]
    value, context = detail.get("input"), detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            known = _class_at(keys[:-1], challenge).model_fields if challenge else None
            advice = f"unknown key. {suggest(keys[-1], known) if known else ''}".strip()
        case "missing":
            advice = "this key is required."
        case "union_tag_not_found":
            advice = f"the key {context['discriminator']} is required."
        case "union_tag_invalid":
            advice = (
                f"there is no kind {context['tag']!r}. {suggest(context['tag'], _quoted(context['expected_tags']))}"
            )
        case "literal_error" if isinstance(value, str) and "'" in context["expected"]:
            advice = f"{value!r} is unknown. {suggest(value, _quoted(context['expected']))}"
        case "list_type" if isinstance(value, str):
            advice = f'this is a list. Write ["{value}"].'
        case "int_type" | "float_type" if isinstance(value, str):
            advice = "this is a number. Write it without quotes."
        case _:
            advice = detail["msg"].removeprefix("Value error, ")
            advice += "" if advice.endswith((".", "?")) else "."
    return f"{'.'.join(keys)}: {advice}" if keys else advice


def _quoted(text: str) -> list[str]:
    return text.split("'")[1::2]


def _class_at(keys: list[str], challenge: Mapping[str, Any]) -> type[Spec]:
    match keys:
        case ["datasets", name]:
            return dataset_class(challenge["datasets"][name])
        case ["judges", name]:
            return judge_class(challenge["judges"][name])
        case ["tracks", _, *phase]:
            return PhaseSpec if phase else TrackSpec
    return ChallengeSpec
