"""A board's rows, decoded as they are read. As objects, their cells take far more memory than as bytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.schemas import Row

T = TypeVar("T")
_row = msgspec.json.Decoder(Row)


@dataclass(frozen=True, slots=True)
class Heading:
    """A row without its cells."""

    rank: int | None
    team: str | None
    name: str
    reference: bool
    external_data: str | None
    submission: int

    def matches(self, sought: str) -> bool:
        return sought.strip().casefold() in f"{self.team}\n{self.name}".casefold()


class Rows(Sequence[Row]):
    def __init__(self, encoded: bytes | memoryview) -> None:
        self._encoded = encoded

    @cached_property
    def headings(self) -> list[Heading]:
        return msgspec.json.decode(self._encoded, type=list[Heading])

    @cached_property
    def _parts(self) -> list[msgspec.Raw]:
        return msgspec.json.decode(self._encoded, type=list[msgspec.Raw])

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, at: Any) -> Any:
        found = self._parts[at]
        return [_row.decode(part) for part in found] if isinstance(at, slice) else _row.decode(found)

    def ranks(self) -> dict[str, int | None]:
        """Return each team's rank."""
        return {heading.team: heading.rank for heading in self.headings if heading.team}


def rows_of(board: Board | None) -> Rows:
    """Return the board's stored rows, with no cache."""
    return Rows(board.rows if board else b"[]")


def paged(values: list[T], page: int, size: int) -> tuple[list[T], int, int]:
    """Return a page's values, its number, and the number of pages. A number past the end gives the last page."""
    pages = max(math.ceil(len(values) / size), 1)
    page = min(page, pages)
    return values[(page - 1) * size : page * size], page, pages
