"""A phase's results as the tables of a paper."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sequester.datasets.statistics import Statistics
from sequester.features.leaderboards import tables as arranging
from sequester.features.leaderboards.tables import Column
from sequester.features.reports.parts import Number, Table, Value
from sequester.features.reports.results import Line, Results, scope_name
from sequester.plugins.metrics import metric_named
from sequester.stats.published import Cells, publish, sign
from sequester.values import ALL


def boards(results: Results) -> Iterator[Table]:
    points = results.track.rule == "points"
    keys = results.deciding if len(results.deciding) <= 3 else []
    for side, board in {"": results.board, **results.sides}.items():
        rows: list[list[Value]] = []
        ranged = any(row.rank_range for row in board.rows)
        for row in board.rows:
            ends = "–".join(map(str, dict.fromkeys(row.rank_range or ()))) or None
            values = [_number(results, Line(row, arranging.cells_of(board, row)), key) for key in keys]
            rows.append([row.rank, row.team or "Baseline", row.name, *[ends] * ranged, *[row.points] * points, *values])
        about = ["Rank", "Team", "Algorithm", *["Rank, 95% range"] * ranged, *["Points"] * points]
        name, caption = "board", "The board. A team has one rank for all its algorithms."
        if side:
            name, caption = f"board-{side}-outside-data", f"Entries {side} outside data, ranked among themselves."
        yield Table(name, caption + _point_note(rows), [*about, *arranging.ColumnGroup(keys).headings], rows)


def moves(results: Results) -> Iterator[Table]:
    rows: list[list[Value]] = [
        [move.team, move.public, move.private, None if move.gained is None else Number(move.gained, 0, signed=True)]
        for move in results.moves
    ]
    if rows:
        header = ["Team", "Public rank", "Private rank", "Places gained"]
        yield Table("moves", "How ranks moved from the public part to the private one.", header, rows)


def baselines(results: Results) -> Iterator[Table]:
    """Yield one table for each kind of judge, with a row for each judge and collection."""
    lines = [line for line in results.lines if line.row.team is None]
    for number, task in enumerate(
        dict.fromkeys(metric_named(key.metric).task for key in results.keys) if lines else (), 1
    ):
        keys = [key for key in results.keys if metric_named(key.metric).task == task]
        metrics = list(dict.fromkeys(key.metric for key in keys))
        rows: list[list[Value]] = [
            [scope_name(*scope), line.row.name, *(_number(results, line, Column(*scope, each)) for each in metrics)]
            for scope in dict.fromkeys(key[:2] for key in keys)
            for line in lines
        ]
        caption = f"Baselines.{_gain_note(results, lines)}"
        yield Table(f"baselines-{number}", caption, ["Judge, collection", "Baseline", *metrics], rows)


def scores(results: Results) -> Iterator[Table]:
    """Yield tables of the teams' entries, with the baseline that gains are over as the last row."""
    entries = [line for line in results.lines if line.row.team is not None]
    lines = [*entries, results.reference] if results.reference else entries
    for number, table in enumerate(arranging.tables_of(results.keys) if entries else [], 1):
        keys = table.columns
        best = {key: _best(lines, key) for key in keys}
        rows: list[list[Value]] = [
            [line.label, *(_number(results, line, key, strong=line.value(key) == best[key]) for key in keys)]
            for line in lines
        ]
        ranked = any(line.cells[key].ranked for line in lines for key in keys if key in line.cells)
        title = ": ".join(filter(None, ["Results" if ranked else "Results that do not rank", table.title]))
        caption = f"{title}. The best is bold.{_point_note(rows)}{_gain_note(results, lines)}"
        yield Table(f"results-{number}", caption, ["Entry", *table.headings], rows)


def _point_note(rows: list[list[Value]]) -> str:
    earned = any(isinstance(value, Number) and value.point for row in rows for value in row)
    return " A star marks a value that earned a point." if earned else ""


def _gain_note(results: Results, lines: Sequence[Line]) -> str:
    shown = results.reference if len(lines) > 1 else None
    return f" In parentheses, the gain over {shown.row.name}." if shown else ""


def _best(lines: Sequence[Line], key: Column) -> float | None:
    values = [value for line in lines if (value := line.value(key)) is not None]
    return max(values, key=lambda value: sign(key[2]) * value, default=None)


def _number(results: Results, line: Line, key: Column, strong: bool = False) -> Number | None:
    cell = line.cells.get(key)
    if cell is None or cell.value is None:
        return None
    return Number(cell.value, results.track.decimals, cell.gain, cell.interval, strong=strong, point=cell.point)


def significance(results: Results) -> Iterator[Table]:
    """Yield tables of significant wins. Every entry has the same resamples, so the differences are paired."""
    reference, decimals, keys = results.reference, results.track.decimals, results.deciding
    entries = [line for line in results.lines if line.row.rank]
    for name, title, pairs in (
        ("neighbours", "Each team's best algorithm against the next team's", list(pairwise(results.leaders))),
        ("baseline", "Each algorithm against the baseline", [(line, reference) for line in entries if reference]),
    ):
        rows: list[list[Value]] = []
        for line, other in pairs:
            own: Cells = {key: line.measured[key] for key in keys if key in line.measured}
            cells, alike = publish(own, other.measured, keys, (), decimals)
            ends = [cell.gain_interval for cell in cells if cell.gain_interval]
            ahead, behind = sum(low > 0 for low, _ in ends), sum(high < 0 for _, high in ends)
            verdict = _verdict(alike, ahead, behind) + (" (rough)" if any(cell.rough for cell in cells) else "")
            measures: list[Value] = [ahead, behind] if ends else [None, None]
            if len(keys) == 1:
                gain = cells[0].gain if cells else None
                measures = [None if gain is None else Number(gain, decimals, None, cells[0].gain_interval, signed=True)]
            rows.append([line.label, other.label, *measures, verdict])
        if len(keys) == 1:
            columns, how = [f"Gain in {keys[0][2]}"], "A gain is significant where its 95% interval leaves out 0."
        else:
            columns = ["Cells ahead", "Cells behind"]
            how = f"Of {len(keys)} cells, those whose 95% interval leaves out 0. The verdict allows for their number."
        if rows:
            yield Table(f"significance-{name}", f"{title}. {how}", ["Entry", "Against", *columns, "Verdict"], rows)


def _verdict(alike: bool | None, ahead: int, behind: int) -> str:
    if alike is None:
        return "too few groups to tell"
    if alike:
        return "not significant"
    return "mixed" if ahead and behind else "significantly better" if ahead else "significantly worse"


def per_class(results: Results) -> Iterator[Table]:
    """Yield tables by class. Few classes are columns, for all entries. Many are rows, for the drawn entries."""
    decimals = results.track.decimals
    found = [(key, _classes(results.lines, key)) for key in results.lead_keys]
    for number, (key, classes) in enumerate(((key, names) for key, names in found if len(names) > 1), 1):
        lines = results.lines if len(classes) <= 8 else results.drawn
        values = [line.measured[key].per_class if key in line.measured else {} for line in lines]
        grid = [[Number(own[name], decimals) if name in own else None for name in classes] for own in values]
        labels = [line.label for line in lines]
        caption = f"{key[2]} by class: {scope_name(key[0], key[1])}."
        if lines is results.lines:
            rows: list[list[Value]] = [[label, *row] for label, row in zip(labels, grid, strict=True)]
            yield Table(f"classes-{number}", caption, ["Entry", *classes], rows)
        else:
            rows = [[name, *(row[at] for row in grid)] for at, name in enumerate(classes)]
            yield Table(f"classes-{number}", caption, ["Class", *labels], rows)


def _classes(lines: Sequence[Line], key: Column) -> list[str]:
    return list(dict.fromkeys(name for line in lines if key in line.measured for name in line.measured[key].per_class))


def dataset(statistics: Statistics) -> Iterator[Table]:
    parts = {name: part for name, part in statistics.collections.items() if name != ALL}
    if len(statistics.collections) > 1 or not parts:
        parts["All"] = statistics
    columns = {
        "Items": [part.items for part in parts.values()],
        "Groups": [part.groups for part in parts.values()],
        "Sequences": [part.sequences for part in parts.values()],
        "Classes": [sum(map(bool, part.classes.values())) for part in parts.values()],
        "Labels": [sum(part.classes.values()) for part in parts.values()],
    }
    columns = {title: counts for title, counts in columns.items() if any(counts)}
    rows: list[list[Value]] = [[name, *(counts[at] for counts in columns.values())] for at, name in enumerate(parts)]
    yield Table("dataset", "The whole dataset. Groups are the unit of resampling.", ["Collection", *columns], rows)
    present = [name for name, count in statistics.classes.items() if count]
    if len(present) > 1:
        rows = [[name, *(part.classes[name] for part in parts.values())] for name in present]
        yield Table(
            "dataset-classes",
            "The objects of each class, or the images that show it where labels have no boxes.",
            ["Class", *parts],
            rows,
        )


def methods(results: Results) -> Iterator[Table]:
    lines = [line for line in results.lines if line.row.team is not None]
    unchanged = any(line.unchanged is not None for line in lines)
    rows: list[list[Value]] = []
    for line in lines:
        share = [None if line.unchanged is None else Number(100 * line.unchanged, 1)] * unchanged
        rows.append([line.label, line.description or None, line.row.external_data or "none", *share])
    if rows:
        header = ["Entry", "Method", "Outside data and pretrained models", *(["Images unchanged, %"] * unchanged)]
        yield Table("methods", "Methods and declarations, in the teams' own words.", header, rows)


def hashes(results: Results) -> Iterator[Table]:
    rows: list[list[Value]] = [
        [f"{each.published_at:%Y-%m-%d %H:%M}", each.sha256, ", ".join(each.changed) or None]
        for each in results.commitments
    ]
    if rows:
        caption = "Salted hashes of the test set, judges and rules, as the phase opened and after each change."
        yield Table("hashes", caption, ["Published, UTC", "SHA-256", "Changed"], rows)
