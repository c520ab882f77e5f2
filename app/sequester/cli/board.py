"""The leaderboard in a terminal."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, inert, print_json, print_table, say
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.features.leaderboards.schemas import Row
    from sequester.stats.published import Published

TOP = 500


def leaderboard(
    phase: PhaseName,
    gains: Annotated[bool, typer.Option("--gains", help="Show gains over the baseline, with intervals.")] = False,
    per_class: Annotated[bool, typer.Option("--per-class", help="Show each class, where that is allowed.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Show the board as it is before the reveal.")] = False,
    moves: Annotated[bool, typer.Option("--moves", help="Show how ranks moved from public to private.")] = False,
    outside_data: Annotated[
        Literal["with", "without"] | None, typer.Option(help="Rank only the entries with, or without, outside data.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Show this many entries at most. --json has all.")] = TOP,
    as_json: Json = False,
) -> None:
    """Show a phase's standings."""
    from sequester.client import Place

    if outside_data and (per_class or moves):
        raise Refusal("--outside-data splits the standings, so leave out --per-class and --moves.")
    if per_class + public + moves > 1:
        raise Refusal("Give only one of --per-class, --public and --moves.")
    client, path = connect(), f"{Place.of(phase).path}/leaderboard"
    side = {"outside_data": outside_data} if outside_data else {}
    board: Any
    if moves:
        board = client.moves(phase)
    else:
        board = client.leaderboard_details(phase) if per_class else client.get(path, public=public, **side)
    if as_json:
        print_json(board)
    elif moves:
        lines = [[m["team"], m["public"], m["private"], f"{m['gained']:+}" if m["gained"] else None] for m in board]
        print_table(["team", "public rank", "private rank", "move"], lines)
    elif per_class:
        _print_classes(_top(board["rows"], top))
    else:
        print_board(board | {"rows": _top(board["rows"], top)}, gains=gains)
        if not public:
            _print_winners(client.get(f"{path}/winners", **side))


def _print_winners(winners: dict[str, str | None]) -> None:
    for title, team in ("Winner", winners["winner"]), ("Runner-up", winners["runner_up"]):
        if team:
            print(inert(f"{title}: {team}"))


def _top(rows: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Return the first `count` entries of teams, and all baselines."""
    left_out = set([at for at, row in enumerate(rows) if row["team"]][count:])
    if left_out:
        say(f"Showing the first {count:,} of {count + len(left_out):,} entries. --top sets how many.")
    return [row for at, row in enumerate(rows) if at not in left_out]


def print_board(answer: dict[str, Any], *, gains: bool = False) -> None:
    import msgspec

    from sequester.features.leaderboards import tables
    from sequester.features.leaderboards.columns import summaries
    from sequester.features.leaderboards.schemas import Leaderboard

    board = msgspec.convert(answer, Leaderboard)
    if board.sealed:
        say("These results are sealed. Only organizers see them before the reveal.")
    elif not board.rows:
        say("Nothing has been scored yet.")
    if board.part and board.rows:
        say(f"These scores are of the {board.part} part of the test set.")

    def text(cell: "Published | None") -> str:
        if not (gains and cell and cell.gain is not None):
            shown = tables.fixed(cell.value if cell else None, board.decimals)
        else:
            gain, *ends = (
                tables.fixed(n, board.decimals, signed=True) for n in (cell.gain, *(cell.gain_interval or ()))
            )
            shown = f"{gain} [{', '.join(ends)}]" if ends else gain
        return shown + ("*" if cell and cell.point else "")

    pointed = any(row.points is not None for row in board.rows)
    for table in tables.tables_of(list(summaries(board))):
        lines = []
        for row in board.rows:
            cells = tables.cells_of(board, row)
            lead = [_rank(row), row.team or "(baseline)", row.name, *[row.points] * pointed]
            lines.append([*lead, *(text(cells.get(column)) for column in table.columns)])
        if table.title:
            print(inert(table.title))
        print_table(["rank", "team", "name", *["points"] * pointed, *table.headings], lines)
        print()
    if any(cell.point for row in board.rows for cell in row.cells):
        print("* earned a point")
    if declared := [f"{row.team}: {row.name}" for row in board.rows if row.team and row.external_data]:
        print(inert(f"With outside data: {'; '.join(declared)}"))
    if alike := [f"{row.team or '(baseline)'}: {row.name}" for row in board.rows if row.indistinguishable]:
        print(inert(f"Not distinguishable from {tables.doing_nothing(board)}: {'; '.join(alike)}"))
    if unfinished := tables.why_unfinished(board):
        say(unfinished)


def _rank(row: "Row") -> str:
    low, high = row.rank_range or (0, 0)
    return f"{row.rank or ''}" + (f" ({low}-{high})" if low != high else "")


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
