"""A form for each table of a draft. The fields come from the spec itself, so a new key needs nothing here."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ByteSize

from sequester.errors import Refusal
from sequester.features.challenges.drafts import text
from sequester.plugins.outputs import output_kinds
from sequester.plugins.tasks import formats, protocols, tasks
from sequester.spec.base import Spec
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.datasets import dataset_class
from sequester.spec.judges import OnnxSpec, judge_class, judge_kinds
from sequester.spec.tracks import PhaseSpec, TrackSpec

PROSE = ("description", "rules", "terms")
HINTS = {
    "description": "Markdown, for the challenge's home page.",
    "terms": "Teams accept these before they download data.",
    "release": "What teams may download. Logs reach them only where images are released.",
    "folders": "What each level under images stands for: collection, group, sequence or other.",
    "model": "For timm and transformers, a name on the Hugging Face hub. It is fetched once and pinned.",
    "sample": "A released dataset on which containers run first, with full logs.",
    "time_limit": "As in 90s, 30m or 2h.",
    "memory": "As in 8GB.",
    "opens": "With its offset, as in 2027-03-01T00:00:00Z.",
    "closes": "2027-03-01T23:59:59-12:00 is the end of that day anywhere on Earth.",
    "results": "Sealed until you reveal them, unless the dataset releases everything.",
    "requires": "A phase of this track in which a team must have been scored.",
}


@dataclass(frozen=True)
class Field:
    key: str
    kind: str  # "text", "prose", "path", "number", "flag", "choice", "words", "numbers" or "json"
    value: str
    default: str
    choices: list[str]
    required: bool
    hint: str | None


@dataclass(frozen=True)
class Form:
    at: list[str]
    fields: list[Field]


@dataclass(frozen=True)
class Forms:
    challenge: Form
    datasets: list[Form]
    judges: list[Form]
    tracks: list[tuple[Form, list[Form]]]  # each with its phases
    choices: dict[str, list[str]]  # for what a new table starts with


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _choices(annotation: Any) -> list[str]:
    return [str(each) for part in _parts(annotation) if get_origin(part) is Literal for each in get_args(part)]


def forms_of(source: str) -> Forms | None:
    """Return the draft's forms, or None if the text is not TOML. Any other mistake can be fixed in a form."""
    try:
        root = text.read(source)
    except Refusal:
        return None
    datasets = list(_tables(root, "datasets"))
    choices = {
        "dataset": datasets,
        "sample": datasets,
        "protocol": list(protocols()),
        "format": list(formats()),
        "kind": judge_kinds(),
        "task": [name for name, task in tasks().items() if task.models],
        "outputs": list(output_kinds()),
    }

    def form(model: type[Spec], table: text.Tables, *at: str) -> Form:
        keys = [key for key in model.model_fields if key not in ("slug", "datasets", "judges", "tracks") or at]
        fields = [_field(model, table, key, choices.get(key)) for key in keys if key != "phases"]
        return Form(list(at), sorted(fields, key=lambda field: not field.required))

    def judge(name: str, table: text.Tables) -> Form:
        try:
            return form(judge_class(table), table, "judges", name)
        except ValueError:  # the form is where its `kind` or `task` can be corrected
            return form(OnnxSpec, table, "judges", name)

    def track(name: str, table: text.Tables) -> tuple[Form, list[Form]]:
        phases = [
            form(PhaseSpec, each, "tracks", name, "phases", key) for key, each in _tables(table, "phases").items()
        ]
        return form(TrackSpec, table, "tracks", name), phases

    return Forms(
        challenge=form(ChallengeSpec, root),
        datasets=[
            form(dataset_class(table), table, "datasets", name) for name, table in _tables(root, "datasets").items()
        ],
        judges=[judge(name, table) for name, table in _tables(root, "judges").items()],
        tracks=[track(name, table) for name, table in _tables(root, "tracks").items()],
        choices=choices,
    )


def _tables(parent: text.Tables, key: str) -> dict[str, text.Tables]:
    tables = parent.get(key)
    return {name: each for name, each in tables.items() if isinstance(each, dict)} if isinstance(tables, dict) else {}


def _field(model: type[Spec], table: text.Tables, key: str, named: list[str] | None) -> Field:
    annotation, usual = model.model_fields[key].annotation, text.defaults(model, table)
    kind = "choice" if named is not None else "prose" if key in PROSE else _kind(annotation)
    value = _shown(table.get(key))
    choices = ["true", "false"] if kind == "flag" else named or _choices(annotation)
    if kind in ("words", "numbers", "json") or not (choices or named is not None):
        choices = []
    elif value and value not in choices:
        choices = [*choices, value]
    return Field(
        key,
        kind,
        value,
        _shown(text.plain(usual.get(key))),
        choices,
        key not in usual,
        HINTS.get(key, model.model_fields[key].description),
    )


def _kind(annotation: Any) -> str:
    parts = list(_parts(annotation))
    origins, numeric = [get_origin(part) for part in parts], any(type(p) is int or p in (int, float) for p in parts)
    if dict in origins:
        return "json"
    if list in origins or tuple in origins:
        return "numbers" if numeric else "words"
    if numeric or ByteSize in parts:
        return "number"
    if Literal in origins:
        return "choice"
    return "flag" if bool in parts else "path" if Path in parts else "text"


def _shown(value: Any) -> str:
    match value:
        case None | str():
            return value or ""
        case date() | time():
            return value.isoformat()
        case list():
            return ", ".join(map(_shown, value))
    return "" if value == {} else json.dumps(value, ensure_ascii=False, default=str)
