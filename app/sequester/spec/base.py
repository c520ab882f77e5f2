"""What all tables of challenge.toml share."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", text):
        raise ValueError(f"{text!r} cannot be part of a URL. Use up to 64 lower-case letters, digits, '-', '_' and '.'")
    return text


def _line(text: str) -> str:
    # Control characters would reach terminals, and the bidirectional ones turn the text around them.
    if any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(c) in TURNS for c in text):
        raise ValueError("it must be one line with no control characters")
    return unicodedata.normalize("NFC", text)


def _text(text: str) -> str:
    _line("".join(text.split()))
    return text


TURNS = ("LRO", "RLO", "LRE", "RLE", "PDF", "LRI", "RLI", "FSI", "PDI")
Slug = Annotated[str, AfterValidator(_slug)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_line)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), AfterValidator(_text)]


def suggest(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def defaults_for(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the defaults that depend on other keys of this table. The table may not be valid yet."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, table: Any) -> Any:
        return {**cls.defaults_for(table), **table} if isinstance(table, dict) else table


class SourceSpec(Spec):
    """A table that names files: a dataset or a judge. Each `Path` field is a file or folder that `apply` uploads."""

    def paths(self) -> dict[str, Path]:
        return {key: value for key, value in self if isinstance(value, Path)}

    def with_paths(self, change: Callable[[str, Path], Path]) -> Self:
        return self.model_copy(update={key: change(key, path) for key, path in self.paths().items()})
