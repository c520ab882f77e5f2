"""The regions of calibration charts: one table of `image x1 y1 x2 y2 shows`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.names import ImageNames
from sequester.datasets.reading import Reading
from sequester.errors import Refusal
from sequester.values import ChartRegions, Item, Truth

COLUMNS = ("image", "x1", "y1", "x2", "y2", "shows")
FINEST_PERIOD = 2.5  # nearer to two pixels, a grating cannot be told from its alias
FEWEST_PERIODS = 3
Row = tuple[int, tuple[float, ...], float, tuple[int, ...]]  # item, corners, period, colour


def read_dataset(reading: Reading) -> Truth:
    """Read a dataset that has no labels. Some of its images may be charts."""
    items, file = reading.items(set(reading.names)), reading.spec.charts
    return Truth(items, charts=read(file, items, reading.findings) if file else None)


def read(file: Path, items: Sequence[Item], findings: Findings) -> ChartRegions | None:
    finder = ImageNames([item.name for item in items])
    found: dict[Row, None] = {}
    with findings.at(file.name):
        rows = text.table(file)
        header = next((words for _, cells in rows if set(COLUMNS) <= set(words := [*map(_heading, cells)])), None)
        if header is None:
            raise Refusal(f"It needs a header with the columns {', '.join(COLUMNS)}.")
        if repeated := [column for column in COLUMNS if header.count(column) > 1]:
            raise Refusal(f"More than one column could give {repeated[0]}. Keep one.")
        if not (body := list(rows)):
            raise Refusal("It has no row under the header. Give each grating and each patch one.")
        # An image that cannot be read has a problem of its own, and no size.
        for line, cells in body if items and all(item.width for item in items) else ():
            with findings.at(f"{file.name}, line {line}"):
                if len(cells) > len(header):
                    raise Refusal(f"It has {len(cells)} cells, and the header {len(header)}.")
                row = dict(zip(header, cells, strict=False))
                if empty := [column for column in COLUMNS if not row.get(column)]:
                    raise Refusal(f"It has no {empty[0]}.")
                found[_region(row, place := finder.find(row["image"]), items[place])] = None
    return ChartRegions(*map(np.array, zip(*sorted(found), strict=True))) if found else None


def _heading(cell: str) -> str:
    return "image" if (word := text.heading(cell)) == "name" else word


def _region(row: dict[str, str], place: int, item: Item) -> Row:
    x1, y1, x2, y2 = corners = tuple(_number(row[column], f"a number for {column}") for column in COLUMNS[1:5])
    if not (0 <= x1 <= x2 - 2 <= item.width - 2 and 0 <= y1 <= y2 - 2 <= item.height - 2):
        raise Refusal(f"The region must be x1 y1 x2 y2, at least 2 pixels a side, inside {item.width}x{item.height}.")
    if re.fullmatch(r"#[0-9a-fA-F]{6}", row["shows"]):
        return place, corners, 0.0, tuple(bytes.fromhex(row["shows"][1:]))
    period = _number(row["shows"], "a grating's period in pixels, or a patch's colour such as #b5443a")
    if not FINEST_PERIOD <= period <= (x2 - x1) / FEWEST_PERIODS:
        raise Refusal(
            f"A grating's period is at least {FINEST_PERIOD} pixels and fits {FEWEST_PERIODS} times into its region. "
            f"This one is {period:g}, in {x2 - x1:g}. A colour starts with #."
        )
    return place, corners, period, (0, 0, 0)


def _number(cell: str, meant: str) -> float:
    if text.THOUSANDS.fullmatch(cell):
        raise Refusal(f"{cell} could be {cell.replace(',', '')} or {cell.replace(',', '.')}. Write one.")
    if not text.NUMBER.fullmatch(cell):
        raise Refusal(f"{quoted(cell)} is not {meant}.")
    return float(cell.replace(",", "."))
