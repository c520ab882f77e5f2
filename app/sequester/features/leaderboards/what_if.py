"""How the ranks would change if one entry had other values."""

from collections.abc import Iterator, Mapping
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.challenges.plan import Plan
from sequester.features.leaderboards.lines import lines_of, of_side, on_board, ranked
from sequester.features.leaderboards.schemas import OutsideData
from sequester.features.submissions.entries import entries_of
from sequester.features.submissions.models import Score, Submission
from sequester.stats.cells import Measured
from sequester.stats.published import Key
from sequester.stats.standings import Entry


def rank_changes(
    db: Session, phase: Phase, plan: Plan, submission_id: int, values: Mapping[Key, float | None]
) -> Iterator[tuple[OutsideData | None, str, int | None, int | None]]:
    """Find each team whose rank would change if this entry had these values, with the side and both ranks."""
    submissions = on_board(entries_of(db, phase), plan)
    stored = select(Score.submission_id, Score.cells).filter_by(key=plan.score_key, failure=None)
    cells = dict(db.execute(stored.where(Score.submission_id.in_(submissions))).tuples().all())

    def ranks(side: OutsideData | None, changed: Mapping[Key, float | None]) -> dict[str, int | None]:
        lines: list[tuple[Entry, Submission]] = []
        for number, own in cells.items():
            known = {(cell["judge"], cell["collection"], cell["metric"]): cell["value"] for cell in own}
            known |= changed if number == submission_id else {}
            measured = [Measured(*key, value, groups=0) for key, value in known.items()]
            lines += lines_of(submissions[number], measured, {}, plan)
        return {row.team: row.rank for row in ranked(of_side(lines, side), plan) if row.team}

    seen = set()
    for side in (None, *get_args(OutsideData)):
        before, after = ranks(side, {}), ranks(side, values)
        for team in before:
            if (move := (team, before[team], after[team])) not in seen and before[team] != after[team]:
                seen.add(move)
                yield side, *move
