"""Arranges a board's cells in tables, for the page, the terminal and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sequester.features.leaderboards.schemas import Leaderboard, Row
from sequester.plugins.tasks import task_of_outputs
from sequester.stats.published import Published
from sequester.values import ALL

WIDEST = 5  # columns of values in one table


class Column(NamedTuple):
    judge: str | None
    collection: str
    metric: str

    def label(self, parts: Sequence[str] = ("judge", "collection", "metric")) -> str:
        return " · ".join(name for part in parts if (name := getattr(self, part)))


@dataclass(frozen=True)
class ColumnGroup:
    """What its columns have in common is its title, and the rest of each is its heading."""

    columns: list[Column]
    among_collections: bool = False  # whether its board has others, so that even `all` needs naming

    @property
    def title(self) -> str:
        first = self.columns[0]
        shared = [part for part in Column._fields if part not in self._varying]
        needless = first.collection == ALL and not self.among_collections
        return first.label([part for part in shared if not (part == "collection" and needless)])

    @property
    def headings(self) -> list[str]:
        return [column.label(self._varying) for column in self.columns]

    @property
    def _varying(self) -> list[str]:
        return [part for part in Column._fields if len({getattr(c, part) for c in self.columns}) > 1] or ["metric"]


def cells_of(board: Leaderboard, row: Row) -> dict[Column, Published]:
    """Return the row's cells by column. Where entries write their own results, a baseline's judge is in its name."""
    judged = not task_of_outputs(board.outputs)
    return {Column(c.judge if judged else None, c.collection, c.metric): c for c in row.cells}


def tables_of(columns: list[Column], split_by: Sequence[str] = ("judge", "collection")) -> list[ColumnGroup]:
    """Return one table if the columns fit. Otherwise split them by each of those parts in turn, until they do."""
    several = len({column.collection for column in columns}) > 1
    return [ColumnGroup(part, several) for part in _split(columns, split_by)]


def _split(columns: list[Column], split_by: Sequence[str]) -> list[list[Column]]:
    if len(columns) <= WIDEST or not split_by:
        return [columns] if columns else []
    groups: dict[str | None, list[Column]] = {}
    for column in columns:
        groups.setdefault(getattr(column, split_by[0]), []).append(column)
    return [part for group in groups.values() for part in _split(group, split_by[1:])]


def fixed(value: float | None, decimals: int, *, signed: bool = False) -> str:
    return "–" if value is None else f"{value:{'+' if signed and value else ''}.{decimals}f}"


def doing_nothing(board: Leaderboard) -> str:
    """Name what an `indistinguishable` entry is compared with."""
    return "the baseline" if task_of_outputs(board.outputs) else "doing nothing"


def why_unfinished(board: Leaderboard) -> str | None:
    """Say why the board is not final, if it is not."""
    if board.failed:
        return f"This board is not final. Entries or baselines that the organizers must try again: {board.failed}."
    if board.pending:
        return f"This board is not final. Entries or baselines still to be scored: {board.pending}."
    return None
