"""From submissions and their cells to ranked rows. A line is an entry with the submission that it came from."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sequester.features.challenges.plan import Plan
from sequester.features.leaderboards.schemas import OutsideData, Row
from sequester.features.submissions.models import Submission
from sequester.stats.cells import Measured
from sequester.stats.standings import Entry, Known, rank

Lines: TypeAlias = Sequence[tuple[Entry, Submission]]


def on_board(entries: Iterable[Submission], plan: Plan) -> dict[int, Submission]:
    return {each.id: each for each in entries if not each.built_in or each.name in plan.track.all_baselines}


def lines_of(submission: Submission, cells: list[Measured], known: Known, plan: Plan) -> Lines:
    """Return the submission's line. Where entries write their own results, a baseline has one for each judge."""
    team = submission.team.name if submission.team else None
    if plan.track.judged or not submission.built_in:
        return [(Entry(str(submission.id), team, submission.name, submission.order, cells, known), submission)]
    lines = []
    for judge in plan.track.baseline_judges:
        key, own = f"{submission.id}/{judge}", [cell for cell in cells if cell.judge == judge]
        lines.append((Entry(key, None, f"{submission.name}+{judge}", submission.order, own), submission))
    return lines


def of_side(lines: Lines, side: OutsideData | None) -> Lines:
    """Keep the baselines, and the teams' entries with or without outside data."""
    return [
        (entry, each)
        for entry, each in lines
        if not (side and entry.team) or bool(each.external_data) == (side == "with")
    ]


def ranked(lines: Lines, plan: Plan) -> list[Row]:
    by_key = {entry.key: (entry, submission) for entry, submission in lines}
    rows = []
    for standing in rank([entry for entry, _ in lines], plan.track):
        entry, submission = by_key[standing.key]
        rows.append(
            Row(
                rank=standing.rank,
                team=entry.team,
                name=entry.name,
                cells=standing.cells,
                rank_range=standing.rank_range,
                points=standing.points,
                reference=standing.reference,
                indistinguishable=standing.indistinguishable,
                external_data=submission.external_data,
                submission=submission.id,
            )
        )
    return rows
