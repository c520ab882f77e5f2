"""Computes a phase's standings when a score changes, and stores them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Failure
from sequester.features.challenges.models import Phase, StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.leaderboards.earlier import with_later_baselines
from sequester.features.leaderboards.lines import Lines, lines_of, of_side, on_board, ranked
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.rows import Rows
from sequester.features.leaderboards.schemas import OutsideData
from sequester.features.submissions import progress
from sequester.features.submissions.entries import entries_of
from sequester.features.submissions.models import FINAL, Score, Status, Submission
from sequester.infra.blobs import store
from sequester.stats.cells import Measured
from sequester.stats.standings import Known

KEPT_CELLS = 100_000  # of boards other than the one being computed. A cell with its resamples takes 5 kB


@dataclass(frozen=True)
class Computed:
    boards: list[Board]
    plan_id: int
    newly_scored: list[int]


@dataclass(frozen=True)
class _Loaded:
    cells: list[Measured]
    known: Known = field(default_factory=dict)


_loaded: dict[tuple[int, str], dict[str, _Loaded]] = {}  # by phase and score key, oldest first; then by blob


def compute(db: Session, phase: Phase) -> Computed:
    """Compute the boards with no lock. If the phase changes meanwhile, `publish` asks for another round."""
    waiting = select(Submission.id).join(Score).where(Submission.phase_id == phase.id, Submission.status.not_in(FINAL))
    newly_scored = list(db.scalars(waiting.where(Score.key == phase.plan.score_key)))
    counted = entries_of(db, phase, newly_scored)
    boards = [_board(db, phase, stored, plan, counted) for stored in phase.plans for plan in stored.plan.scored_as]
    return Computed(boards, phase.current_id, newly_scored)


def publish(db: Session, phase: Phase, computed: Computed) -> None:
    """Store the boards, and mark their new submissions as scored. Call it with the phase locked."""
    whole = [_store(db, board) for board in computed.boards]
    outdated = computed.boards[0].version != phase.version
    if computed.plan_id == phase.current_id and whole[0]:
        for submission in db.scalars(select(Submission).where(Submission.id.in_(computed.newly_scored))).all():
            progress.move(db, submission, Status.SCORED)
            if phase.proposed and submission.status == Status.SCORED:
                progress.advance_under(db, submission, phase.proposed)
    if outdated:
        progress.board_changed(db, phase)


def _store(db: Session, board: Board) -> bool:
    """Store the board, unless rows that were carried over must stay until it is complete."""
    before = db.get(Board, (board.plan_id, board.partial))
    if before and before.carried and board.pending > board.failed:
        before.version, before.pending, before.failed = board.version, board.pending, board.failed
        return False
    db.merge(board)
    return True


def _board(db: Session, phase: Phase, stored: StoredPlan, plan: Plan, counted: list[Submission]) -> Board:
    submissions = on_board(counted, plan)
    of_plan = select(Score.submission_id, Score.measured, Score.failure).filter_by(key=plan.score_key)
    scores = db.execute(of_plan.where(Score.submission_id.in_(submissions))).all()
    blobs = {score.submission_id: score.measured for score in scores if score.measured}
    loaded = _load((phase.id, plan.score_key), list(blobs.values()))
    lines = [
        line
        for number, blob in blobs.items()
        for line in lines_of(submissions[number], loaded[blob].cells, loaded[blob].known, plan)
    ]
    partial = plan.score_key != stored.plan.score_key
    published = db.get(Board, (phase.current_id, partial)) if phase.revealed_at and plan.outdated else None

    def rows(own: Lines, before: bytes | None) -> bytes:
        return with_later_baselines(Rows(before), own, plan) if before else msgspec.json.encode(ranked(own, plan))

    def side(name: OutsideData, before: bytes | None) -> bytes | None:
        own = of_side(lines, name)
        return rows(own, before) if len(own) < len(lines) else None

    coming, failed = _absent_baselines(db, phase, plan, submissions.values())
    failed += sum(score.failure == Failure.PLATFORM for score in scores)
    return Board(
        plan_id=stored.id,
        partial=partial,
        version=phase.version,
        pending=len(submissions) - len(scores) + coming + failed,
        failed=failed,
        carried=False,
        rows=rows(lines, published.rows if published else None),
        rows_with=side("with", published.rows_with if published else None),
        rows_without=side("without", published.rows_without if published else None),
    )


def _absent_baselines(db: Session, phase: Phase, plan: Plan, entries: Iterable[Submission]) -> tuple[int, int]:
    """Count the baselines that must be beaten and are no entry: those on their way, and those that failed."""
    absent = set(plan.track.baselines_to_beat) - {entry.name for entry in entries if entry.built_in}
    if not absent:
        return 0, 0
    unfinished = select(Submission.name).filter_by(phase_id=phase.id, built_in=True)
    coming = absent.intersection(db.scalars(unfinished.where(Submission.status.not_in(FINAL))))
    return len(coming), len(absent - coming)


def _load(board: tuple[int, str], blobs: list[str]) -> dict[str, _Loaded]:
    """Load the entries' cells. A new score changes one entry of a board, so the others stay in memory."""
    before = _loaded.pop(board, {})
    while sum(len(each.cells) for other in _loaded.values() for each in other.values()) > KEPT_CELLS:
        del _loaded[next(iter(_loaded))]

    def read(blob: str) -> _Loaded:
        return _Loaded([replace(cell, per_class={}) for cell in store().load(blob, list[Measured])])

    _loaded[board] = {blob: before.get(blob) or read(blob) for blob in set(blobs)}
    return _loaded[board]
