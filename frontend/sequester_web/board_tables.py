"""A board's cells arranged as tables: one for each judge and collection."""

from dataclasses import dataclass

from sequester.leaderboards.schemas import Row
from sequester.scoring.standings import Published
from sequester.spec.tracks import TrackSpec


@dataclass(frozen=True)
class BoardTable:
    judge: str | None
    collection: str
    ranked: bool
    metrics: list[str]
    lines: list[tuple[Row, dict[str, Published]]]


def board_tables(rows: list[Row], track: TrackSpec) -> list[BoardTable]:
    grouped: dict[tuple[str | None, str], dict[int, dict[str, Published]]] = {}
    for at, row in enumerate(rows):
        for cell in row.cells:
            judge = cell.judge if track.outputs == "images" else None  # there it is part of a baseline's name
            grouped.setdefault((judge, cell.collection), {}).setdefault(at, {})[cell.metric] = cell
    return [
        BoardTable(
            judge,
            collection,
            ranked=any(cell.ranked for cells in lines.values() for cell in cells.values()),
            metrics=list(dict.fromkeys(metric for cells in lines.values() for metric in cells)),
            lines=[(rows[at], cells) for at, cells in lines.items()],
        )
        for (judge, collection), lines in grouped.items()
    ]
