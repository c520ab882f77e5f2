"""A board as CSV, with a line for each entry."""

from collections.abc import Iterator, Sequence

from sequester.datasets.spreadsheets import csv_bytes
from sequester.features.leaderboards.schemas import Leaderboard
from sequester.features.leaderboards.tables import Column, cells_of
from sequester.stats.published import Published

ABOUT = ["rank", "best rank", "worst rank", "team", "name", "points", "outside data", "indistinguishable"]
NUMBERS = ("", "low", "high", "gain", "gain low", "gain high")


def as_csv(board: Leaderboard, columns: Sequence[Column]) -> bytes:
    def lines() -> Iterator[Sequence[object]]:
        yield ABOUT + [" ".join(filter(None, [*column, number])) for column in columns for number in NUMBERS]
        for row in board.rows:
            cells = cells_of(board, row)
            about = [row.team, row.name, row.points, row.external_data, row.indistinguishable]
            numbers = [number for column in columns for number in _numbers(cells.get(column))]
            yield [row.rank, *(row.rank_range or (None, None)), *about, *numbers]

    return csv_bytes(lines())


def _numbers(cell: Published | None) -> list[float | None]:
    if cell is None:
        return [None] * len(NUMBERS)
    return [cell.value, *(cell.interval or (None, None)), cell.gain, *(cell.gain_interval or (None, None))]
