"""Which rows and columns of a board one page shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

import msgspec
from pydantic import BaseModel, Field

from sequester.leaderboards.schemas import ClassValues, Row
from sequester.leaderboards.tables import Column, Table, cells_of, columns_of, tables_of
from sequester.leaderboards.views import BoardView, OutsideData
from sequester.scoring.published import Published, sign

T = TypeVar("T")
ROWS = 50
GRID_ROWS = 20  # each has a line for every judge and a column for every class
Word = Annotated[str, Field(max_length=300)]


class Choice(BaseModel):
    """What the reader chose, as the address holds it. A name that the board lacks gives the default."""

    view: Literal["standings", "judges", "classes", "history", "moves"] = "standings"
    outside_data: OutsideData | None = None
    table: Word = ""
    collection: Word = ""
    sort: Word = ""  # "team", or a column's label
    reverse: bool = False
    find: Word = ""
    page: Annotated[int, Field(ge=1)] = 1


@dataclass(frozen=True)
class Line:
    row: Row
    cells: dict[Column, Published]


@dataclass(frozen=True)
class Sheet:
    titles: list[str]  # of the tables to choose from
    title: str
    collections: list[str]  # of the chosen table
    table: Table
    teams: list[Line]
    baselines: list[Line]  # on every page
    ranking: set[Column]
    valued: bool  # whether any cell of the table has a value
    intervals: bool  # whether any cell has one
    scales: dict[Column, tuple[float, float]]  # the ends of each column's plots, the same on every page
    page: int
    pages: int


def sheet(board: BoardView, choice: Choice) -> Sheet | None:
    tables = tables_of(
        columns_of(board), ("metric", "collection") if choice.view == "judges" else ("judge", "collection")
    )
    if not tables:
        return None
    chosen = next((table for table in tables if table.title == choice.table), tables[0])
    columns = [column for column in chosen.columns if column.collection == choice.collection] or chosen.columns
    lines = [Line(row, cells_of(board, row)) for row in board.rows]
    scales = {column: _scale(lines, column) for column in columns}
    lines = _sorted(lines, columns, choice)
    teams, page, pages = _paged(
        [line for line in lines if _is_sought(line.row.team, line.row.name, choice)], choice, ROWS
    )
    return Sheet(
        titles=[table.title for table in tables],
        title=chosen.title,
        collections=list(dict.fromkeys(column.collection for column in chosen.columns)),
        table=Table(columns),
        teams=teams,
        baselines=[line for line in lines if line.row.team is None],
        ranking={column for line in lines for column, cell in line.cells.items() if cell.ranked},
        valued=any(cell.value is not None for line in lines for at, cell in line.cells.items() if at in columns),
        intervals=any(cell.interval for line in lines for cell in line.cells.values()),
        scales=scales,
        page=page,
        pages=pages,
    )


def _is_sought(team: str | None, name: str, choice: Choice) -> bool:
    return team is not None and choice.find.strip().casefold() in f"{team}\n{name}".casefold()


def _sorted(lines: list[Line], columns: list[Column], choice: Choice) -> list[Line]:
    """Best first unless reversed. Lines with no value stay last."""
    column = next((column for column in columns if column.label() == choice.sort), None)
    if column is None:
        by_name = choice.sort == "team"
        lines = sorted(lines, key=lambda line: (line.row.team or line.row.name).casefold()) if by_name else lines
        return lines[::-1] if choice.reverse else lines
    direction = sign(column.metric) * (1 if choice.reverse else -1)

    def key(line: Line) -> float:
        cell = line.cells.get(column)
        return math.inf if cell is None or cell.value is None else direction * cell.value

    return sorted(lines, key=key)


def _scale(lines: Sequence[Line], column: Column) -> tuple[float, float]:
    cells = [cell for line in lines if (cell := line.cells.get(column))]
    ends = [0.0, *(end for cell in cells for end in cell.gain_interval or (cell.gain or 0.0,))]
    return min(ends), max(ends)


def _paged(rows: list[T], choice: Choice, size: int) -> tuple[list[T], int, int]:
    pages = max(math.ceil(len(rows) / size), 1)
    page = min(choice.page, pages)
    return rows[(page - 1) * size : page * size], page, pages


class _Entry(msgspec.Struct):
    """A `RowDetails` whose cells are parsed only if it is on the page."""

    team: str | None
    name: str
    unchanged: float | None
    cells: msgspec.Raw


class _Details(msgspec.Struct):
    rows: list[_Entry]


@dataclass(frozen=True)
class Grid:
    titles: list[str]
    title: str
    classes: list[str]
    entries: list[tuple[_Entry, list[ClassValues]]]  # each with a line for every judge
    page: int
    pages: int


def grid(details: bytes, choice: Choice) -> Grid:
    """Baselines come first, then teams in the order of the board."""
    rows = msgspec.json.decode(details, type=_Details).rows
    sought = [row for row in rows if row.team is None] + [row for row in rows if _is_sought(row.team, row.name, choice)]
    shown, page, pages = _paged(sought, choice, GRID_ROWS)
    parsed = [[c for c in msgspec.json.decode(row.cells, type=list[ClassValues]) if c.per_class] for row in shown]
    titles = list(dict.fromkeys(_title(cell) for cells in parsed for cell in cells))
    title = choice.table if choice.table in titles else next(iter(titles), "")
    lines = [[cell for cell in cells if _title(cell) == title] for cells in parsed]
    classes = list(dict.fromkeys(name for cells in lines for cell in cells for name in cell.per_class))
    return Grid(titles, title, classes, list(zip(shown, lines, strict=True)), page, pages)


def _title(cell: ClassValues) -> str:
    return Column(None, cell.collection, cell.metric).label()
