"""What commands print. Results go to stdout and all else to stderr. Users' text is never read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def inert(text: str) -> str:
    """Replace control characters, with which a log could send commands to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def say(message: str) -> None:
    print(inert(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def tell(answer: object, message: str, as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        say(message)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(inert(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if value is None else inert(str(value))) for value in row))
    stream = sys.stderr if stderr else sys.stdout
    Console(file=stream, width=None if stream.isatty() else 240).print(table)


def print_answer(answer: object, header: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    """Print the answer as JSON, or else its rows as a table."""
    if as_json:
        print_json(answer)
    else:
        print_table(header, rows)


def print_cells(cells: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    header = [*["part"] * any("part" in cell for cell in cells), "judge", "collection", "metric", "value"]
    print_answer({"cells": cells}, header, ([cell[key] for key in header] for cell in cells), as_json)
