"""What all tables of challenge.toml share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", text):
        raise ValueError(f"{text!r} cannot be part of a URL. Use up to 64 lower-case letters, digits, '-', '_' and '.'")
    return text


Slug = Annotated[str, AfterValidator(_slug)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SourceSpec(Spec):
    """A table that names files: a dataset or a judge. Each `Path` field is a file or folder that `apply` uploads."""

    def paths(self) -> dict[str, Path]:
        return {key: value for key, value in self if isinstance(value, Path)}

    def with_paths(self, change: Callable[[str, Path], Path]) -> Self:
        return self.model_copy(update={key: change(key, path) for key, path in self.paths().items()})
