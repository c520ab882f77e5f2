"""Which rows and columns of a board one page shows."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from sequester.features.leaderboards.rows import paged
from sequester.features.leaderboards.schemas import ClassValues, LeaderboardDetails, OutsideData, Row, RowDetails
from sequester.features.leaderboards.service import Ready
from sequester.features.leaderboards.tables import Column, ColumnGroup, cells_of, tables_of
from sequester.stats.published import Published, sign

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
    table: ColumnGroup
    teams: list[Line]
    baselines: list[Line]  # on every page
    ranking: set[Column]
    valued: bool  # whether any cell of the table has a value
    intervals: bool  # whether any cell has one
    scales: dict[Column, tuple[float, float]]  # the ends of each column's plots, the same on every page
    page: int
    pages: int


def sheet(ready: Ready, choice: Choice) -> Sheet | None:
    summaries, headings = ready.columns, ready.rows.headings
    tables = tables_of(
        list(summaries), ("metric", "collection") if choice.view == "judges" else ("judge", "collection")
    )
    if not tables:
        return None
    chosen = next((table for table in tables if table.title == choice.table), tables[0])
    columns = [column for column in chosen.columns if column.collection == choice.collection] or chosen.columns

    def lines(places: list[int]) -> list[Line]:
        return [Line(row := ready.rows[at], cells_of(ready.board, row)) for at in places]

    order = _order(ready, columns, choice)
    found = [at for at in order if headings[at].team is not None and headings[at].matches(choice.find)]
    teams, page, pages = paged(found, choice.page, ROWS)
    return Sheet(
        titles=[table.title for table in tables],
        title=chosen.title,
        collections=list(dict.fromkeys(column.collection for column in chosen.columns)),
        table=replace(chosen, columns=columns),
        teams=lines(teams),
        baselines=lines([at for at in order if headings[at].team is None]),
        ranking={column for column, summary in summaries.items() if summary.ranks},
        valued=not all(np.isnan(summaries[column].values).all() for column in columns),
        intervals=any(summary.has_intervals for summary in summaries.values()),
        scales={column: (summaries[column].lowest_gain, summaries[column].highest_gain) for column in columns},
        page=page,
        pages=pages,
    )


def _order(ready: Ready, columns: list[Column], choice: Choice) -> list[int]:
    """Return the rows' places, best first unless reversed. Rows with no value stay last."""
    if column := next((column for column in columns if column.label() == choice.sort), None):
        direction = sign(column.metric) * (1 if choice.reverse else -1)
        return list(np.argsort(direction * ready.columns[column].values, kind="stable").tolist())
    headings = ready.rows.headings
    order = list(range(len(headings)))
    if choice.sort == "team":
        order.sort(key=lambda at: (headings[at].team or headings[at].name).casefold())
    return order[::-1] if choice.reverse else order


@dataclass(frozen=True)
class Grid:
    titles: list[str]
    title: str
    classes: list[str]
    entries: list[tuple[RowDetails, list[ClassValues]]]  # each with a line for every judge
    page: int
    pages: int


def grid(details: LeaderboardDetails, choice: Choice) -> Grid:
    by_class = [[cell for cell in row.cells if cell.per_class] for row in details.rows]
    titles = list(dict.fromkeys(_title(cell) for cells in by_class for cell in cells))
    title = choice.table if choice.table in titles else next(iter(titles), "")
    lines = [[cell for cell in cells if _title(cell) == title] for cells in by_class]
    classes = list(dict.fromkeys(name for cells in lines for cell in cells for name in cell.per_class))
    return Grid(titles, title, classes, list(zip(details.rows, lines, strict=True)), details.page, details.pages)


def _title(cell: ClassValues) -> str:
    return Column(None, cell.collection, cell.metric).label()
