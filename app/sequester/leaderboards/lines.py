"""From submissions and their cells to ranked rows. A line is an entry with the submission that it came from."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sequester.challenges.plan import Plan
from sequester.leaderboards.schemas import OutsideData, Row
from sequester.scoring.cells import Measured
from sequester.scoring.standings import Entry, Known, rank
from sequester.submissions.models import Submission

Lines: TypeAlias = Sequence[tuple[Entry, Submission]]


def on_board(entries: Iterable[Submission], plan: Plan) -> dict[int, Submission]:
    return {each.id: each for each in entries if not each.built_in or each.name in plan.track.all_baselines}


def lines_of(submission: Submission, cells: list[Measured], known: Known, plan: Plan) -> Lines:
    """Return the submission's line. On a detector track a built-in baseline has one for each judge that follows it."""
    team = submission.team.name if submission.team else None
    if not (submission.built_in and plan.track.outputs == "boxes"):
        return [(Entry(str(submission.id), team, submission.name, submission.order, cells, known), submission)]
    lines = []
    for judge in plan.track.baseline_judges:
        key, name, own = (
            f"{submission.id}/{judge}",
            f"{submission.name}+{judge}",
            [c for c in cells if c.judge == judge],
        )
        lines.append((Entry(key, None, name, submission.order, own), submission))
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
