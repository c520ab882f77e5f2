"""What all tables of challenge.toml share."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", text):
        raise ValueError(f"{text!r} cannot be part of a URL. Use up to 64 lower-case letters, digits, '-', '_' and '.'")
    return text


def _line(text: str) -> str:
    # Control characters would reach terminals, and the bidirectional ones reverse the text around them.
    if any(
        unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(c) in BIDI_CONTROLS
        for c in text
    ):
        raise ValueError("it must be one line with no control characters")
    return unicodedata.normalize("NFC", text)


def _text(text: str) -> str:
    _line("".join(text.split()))
    return text


BIDI_CONTROLS = ("LRO", "RLO", "LRE", "RLE", "PDF", "LRI", "RLI", "FSI", "PDI")
Slug = Annotated[str, AfterValidator(_slug)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_line)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), AfterValidator(_text)]


def suggest(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."


def one_of(known: Callable[[], Collection[str]]) -> AfterValidator:
    """Allow only names that are in a registry. It is asked late, as the tasks that fill it import these tables."""

    def check(name: str) -> str:
        if name not in known():
            raise ValueError(f"{name!r} is unknown. {suggest(name, known())}")
        return name

    return AfterValidator(check)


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


class HashedSpec(Spec):
    """A table that goes into stored keys and published commitments, so a released list of its fields never changes."""

    hashed: ClassVar[str] = ""  # the fields of its first release
    hashed_later: ClassVar[dict[str, Any]] = {}  # each with the value that it had before, at which it is left out
    not_hashed: ClassVar[str] = ""  # these change no score and no rule

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if unlisted := cls.model_fields.keys() - {*cls.hashed.split(), *cls.hashed_later, *cls.not_hashed.split()}:
            raise TypeError(f"{cls.__name__} must say whether these are hashed: {', '.join(sorted(unlisted))}")

    def hashed_fields(self, *, without: Collection[str] = (), nulls: bool = True) -> dict[str, Any]:
        """Return the fields to hash, as JSON values. With no `nulls`, first fields that are not set are left out."""
        first = self.model_dump(mode="json", include=set(self.hashed.split()) - {*without}, exclude_none=not nulls)
        later = self.model_dump(mode="json", include=set(self.hashed_later))
        return first | {key: value for key, value in later.items() if value != self.hashed_later[key]}


class SourceSpec(HashedSpec):
    """A table that names files: a dataset or a judge. Each `Path` field is a file or folder that `apply` uploads."""

    def paths(self) -> dict[str, Path]:
        return {key: value for key, value in self if isinstance(value, Path)}

    def with_paths(self, change: Callable[[str, Path], Path]) -> Self:
        return self.model_copy(update={key: change(key, path) for key, path in self.paths().items()})
