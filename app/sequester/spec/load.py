"""Reads challenge.toml, and words its errors by key."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from sequester.errors import Problems, Refusal
from sequester.spec.base import suggest
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.earlier_defaults import earlier_defaults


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
        judges = {name: earlier_defaults(judge) | judge for name, judge in table.get("judges", {}).items()}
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
        raise Problems([explain(detail, ChallengeSpec) for detail in error.errors()]) from error
    if problems := spec.problems():
        raise Problems(problems)
    return spec


def explain(detail: Mapping[str, Any], root: type[BaseModel] | None = None) -> str:
    """One of pydantic's errors as `key.path: what to do`."""
    keys, table = _locate(detail["loc"], root)
    value, context = detail.get("input"), detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            advice = f"unknown key. {suggest(keys[-1], table.model_fields) if table else ''}".strip()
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


def _locate(location: tuple[str | int, ...], root: Any) -> tuple[list[str], type[BaseModel] | None]:
    """The keys as the file spells them, without the tags that pydantic adds, and the table that holds the last."""
    keys: list[str] = []
    tables, table, named = _tables(root), None, False
    for step in location:
        if len(tables) > 1 and not named:
            tables = [each for each in tables if step in get_args(each.model_fields["kind"].annotation)]
        elif step != "[key]":
            keys.append(str(step))
            if named:
                named = False
            elif tables:
                table = tables[0]
                annotation = getattr(table.model_fields.get(str(step)), "annotation", None)
                tables, named = _tables(annotation), getattr(annotation, "__origin__", None) is dict
    return keys, table


def _tables(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [table for argument in get_args(annotation) for table in _tables(argument)]
