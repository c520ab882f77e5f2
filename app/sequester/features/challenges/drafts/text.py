"""A challenge as the text of challenge.toml, and changes to that text that keep its comments."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ByteSize
from tomlkit.exceptions import TOMLKitError

from sequester.errors import Conflict, Refusal
from sequester.spec.base import Spec
from sequester.spec.load import parse_toml

Tables = dict[str, Any]
Edit = tuple[Sequence[str], Mapping[str, Any] | None]  # a table's place, and new values or none to remove it
UNITS = {"TiB": 1 << 40, "TB": 10**12, "GiB": 1 << 30, "GB": 10**9, "MiB": 1 << 20, "MB": 10**6}


def read(text: str) -> Tables:
    return parse_toml(text, "The text")


def defaults(model: type[Spec], table: Tables) -> Tables:
    """Return the value that each optional key has when this table leaves it out."""
    optional = {key: field for key, field in model.model_fields.items() if not field.is_required()}
    own = {key: field.get_default(call_default_factory=True) for key, field in optional.items()}
    return {**own, **model.defaults_for(table)}


def tables_of(spec: Spec) -> Tables:
    """Return the spec as a person would write it, without the values that equal their default."""
    usual = defaults(type(spec), dict(spec))
    keys = sorted(type(spec).model_fields, key=lambda key: key != "kind")
    return {key: plain(value) for key in keys if (value := getattr(spec, key)) != usual.get(key)}


def plain(value: Any) -> Any:
    match value:
        case Spec():
            return tables_of(value)
        case dict():
            return {key: plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case Path():
            return value.as_posix()
        case ByteSize():
            return next((f"{value // size}{unit}" for unit, size in UNITS.items() if value % size == 0), int(value))
        case float() if value.is_integer():
            return int(value)
    return value


def edited(text: str, *edits: Edit, new: bool = False) -> str:
    read(text)
    try:
        document = tomlkit.parse(text)
        for at, values in edits:
            _edit(document, at, values, new)
        changed = tomlkit.dumps(document)
    except (TOMLKitError, RecursionError) as error:
        raise Refusal(f"That cannot be written as TOML: {error}.") from error
    read(changed)
    return changed


def _edit(table: Any, at: Sequence[str], values: Mapping[str, Any] | None, new: bool) -> None:
    if values is None and not at:
        raise Refusal("at: name the table to remove.")
    if values is None:
        at, values = at[:-1], {at[-1]: None}
    for depth, key in enumerate(at, 1):
        if key not in table:
            table[key] = tomlkit.table(is_super_table=depth < len(at))
        elif new and depth == len(at):
            raise Conflict(f"{'.'.join(at)} is there already. Choose another name.")
        if not isinstance(table := table[key], MutableMapping):
            raise Refusal(f"{'.'.join(at[:depth])} is not a table. Fix it in the text.")
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        else:
            table[key] = _item(key, value)


def _item(key: str, value: Any) -> Any:
    if isinstance(value, str) and key in ("opens", "closes"):
        with suppress(ValueError):
            return moment if (moment := datetime.fromisoformat(value)).tzinfo else value
    return value


def differences(old: Tables, new: Tables, at: tuple[str, ...] = ()) -> Iterator[Edit]:
    for key in dict.fromkeys([*old, *new]):
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict | None) and isinstance(after, dict):
            yield from differences(before or {}, after, (*at, key))
        elif isinstance(before, dict) and after is None and not at:
            yield from differences(before, {}, (key,))
        elif before != after:
            yield at, {key: after}
