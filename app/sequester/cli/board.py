"""The leaderboard in a terminal."""

from typing import Annotated, Any

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_json, print_table, say

Cell = dict[str, Any]


def leaderboard(
    phase: PhaseName,
    gains: Annotated[bool, typer.Option("--gains", help="Show gains over the baseline, with intervals.")] = False,
    per_class: Annotated[bool, typer.Option("--per-class", help="Show each class, where that is allowed.")] = False,
    as_json: Json = False,
) -> None:
    """Show a phase's standings."""
    client = connect()
    board = client.leaderboard_details(phase) if per_class else client.leaderboard(phase)
    if as_json:
        print_json(board)
    elif per_class:
        _print_classes(board["rows"])
    else:
        print_board(board, gains=gains)


def print_board(board: dict[str, Any], *, gains: bool = False) -> None:
    """One table for each judge and collection."""
    rows = board["rows"]
    if board["sealed"]:
        say("These results are sealed. Only organizers see them before the reveal.")
    elif not rows:
        say("Nothing has been scored yet.")
    # On a detector track a baseline's judge is part of its name.
    judged = all(len({cell["judge"] for cell in row["cells"]}) == 1 for row in rows)
    places = {(None if judged else cell["judge"], cell["collection"]): 1 for row in rows for cell in row["cells"]}
    pointed = any(row["points"] is not None for row in rows)
    for judge, collection in places:
        shown = [
            [c for c in row["cells"] if c["collection"] == collection and judge in (None, c["judge"])] for row in rows
        ]
        metrics = list(dict.fromkeys(cell["metric"] for cells in shown for cell in cells))
        lines = []
        for row, cells in zip(rows, shown, strict=True):
            texts = {cell["metric"]: _gain(cell) if gains else _value(cell) for cell in cells}
            lead = [_rank(row), row["team"] or "(baseline)", row["name"], *([row["points"]] if pointed else [])]
            lines.append([*lead, *map(texts.get, metrics)])
        if len(places) > 1:
            print(f"\n{judge + ', ' if judge else ''}{collection}")
        print_table(["rank", "team", "name", *(["points"] if pointed else []), *metrics], lines)
    if any(cell["point"] for row in rows for cell in row["cells"]):
        print("* earned a point")
    if alike := [row["name"] for row in rows if row["indistinguishable"]]:
        print(f"Not distinguishable from the baseline: {', '.join(alike)}")
    if board["pending"]:
        say(f"{board['pending']} entries are being scored again, and are not shown yet.")


def _rank(row: dict[str, Any]) -> str:
    low, high = row["rank_range"] or (0, 0)
    return f"{row['rank'] or ''}" + (f" ({low}-{high})" if low != high else "")


def _value(cell: Cell) -> str:
    return "-" if cell["value"] is None else f"{cell['value']:g}{'*' * cell['point']}"


def _gain(cell: Cell) -> str:
    ends = " [{:+g}, {:+g}]".format(*cell["gain_interval"]) if cell["gain_interval"] else ""
    return _value(cell) if cell["gain"] is None else f"{cell['gain']:+g}{ends}"


def _print_classes(rows: list[dict[str, Any]]) -> None:
    classes = list(dict.fromkeys(name for row in rows for cell in row["cells"] for name in cell["per_class"]))
    lines = [
        [row["team"] or "(baseline)", row["name"], cell["judge"], cell["collection"], cell["metric"]]
        + [None if row["unchanged"] is None else f"{row['unchanged']:.0%}"]
        + [f"{cell['per_class'][name]:.4f}" if name in cell["per_class"] else None for name in classes]
        for row in rows
        for cell in row["cells"]
    ]
    print_table(["team", "name", "judge", "collection", "metric", "unchanged", *classes], lines)
