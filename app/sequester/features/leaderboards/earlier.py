"""Rows that were computed under an earlier plan or by earlier methods, and are still shown."""

from dataclasses import replace

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase, StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.leaderboards.lines import Lines, ranked
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.rows import Rows, rows_of
from sequester.features.submissions.entries import entries_of, unscored
from sequester.features.submissions.models import Score
from sequester.stats.standings import Entry


def carry_over(db: Session, phase: Phase, plan_id: int) -> None:
    """Keep showing the boards of the phase's last plan until those of its new plan are complete."""
    pending = len(unscored(db, entries_of(db, phase), phase.plan))
    for old in db.scalars(select(Board).filter_by(plan_id=plan_id)).all():
        kept = {key: getattr(old, key) for key in ("partial", "version", "rows", "rows_with", "rows_without")}
        db.add(Board(plan_id=phase.current_id, pending=pending, carried=True, **kept))


def ranks_the_same_entries(db: Session, phase: Phase, stored: StoredPlan) -> bool:
    """Tell whether that plan's board still has the right teams' entries, and the baseline that gains are over."""
    shown = rows_of(db.get(Board, (stored.id, False))).headings
    entries = entries_of(db, phase)
    on_board = {heading.submission for heading in shown}
    lacking = {entry.id for entry in entries if entry.team_id} - on_board
    failed = select(Score.submission_id).filter_by(key=stored.plan.score_key).where(Score.failure.is_not(None))
    needed = {heading.submission for heading in shown if heading.team or heading.reference}
    return needed <= {entry.id for entry in entries} and lacking <= set(db.scalars(failed))


def with_later_baselines(published: Rows, lines: Lines, plan: Plan) -> bytes:
    """Keep the rows that were published under earlier methods, and add the baselines that were scored since.

    The resamples of the two are not paired, so those gains have no interval.
    """
    before = {heading.submission for heading in published.headings}

    def unpaired(entry: Entry) -> Entry:
        return replace(entry, cells=[replace(cell, resamples=None) for cell in entry.cells], known={})

    baselines = [(unpaired(entry) if each.id in before else entry, each) for entry, each in lines if not entry.team]
    later = [replace(row, reference=False) for row in ranked(baselines, plan) if row.submission not in before]
    counted = {submission.id for _, submission in lines}
    return msgspec.json.encode([*(row for row in published if row.submission in counted), *later])
