"""Tables as CSV, with a column for each number."""

from collections.abc import Callable, Iterator, Sequence

from sequester.datasets.spreadsheets import csv_bytes, csv_pieces
from sequester.features.reports.parts import Number, Table
from sequester.features.reports.results import Results

_BESIDE: dict[str, Callable[[Number], float | None]] = {
    "low": lambda number: number.interval and number.interval[0],
    "high": lambda number: number.interval and number.interval[1],
    "gain": lambda number: number.gain,
    "point": lambda number: 1 if number.point else None,
}


def table_file(table: Table) -> bytes:
    columns: list[list[object]] = []
    for at, title in enumerate(table.header):
        values = [row[at] for row in table.rows]
        columns.append([title, *(round(v.value, v.decimals) if isinstance(v, Number) else v for v in values)])
        for name, part in _BESIDE.items():
            beside = [part(value) if isinstance(value, Number) else None for value in values]
            if any(each is not None for each in beside):
                columns.append([f"{title} {name}", *beside])
    return csv_bytes(zip(*columns, strict=True))


def classes_file(results: Results) -> Iterator[bytes]:
    """Write every entry's value for every class, in every cell."""

    def rows() -> Iterator[Sequence[object]]:
        yield "team", "algorithm", "judge", "collection", "metric", "class", "value"
        for line in results.lines:
            for key, cell in line.measured.items():
                for name, value in cell.per_class.items():
                    yield line.row.team, line.row.name, *key, name, round(value, results.track.decimals)

    return csv_pieces(rows())
