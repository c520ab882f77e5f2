"""Computes a phase's standings when a score changes, and stores them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase, StoredPlan
from sequester.challenges.plan import Plan
from sequester.infra.blobs import store
from sequester.leaderboards.models import Board
from sequester.leaderboards.rows import Rows
from sequester.leaderboards.schemas import Row
from sequester.scoring.cells import Measured
from sequester.scoring.standings import Entry, Known, rank
from sequester.submissions import progress
from sequester.submissions.entries import entries_of
from sequester.submissions.models import FINAL, Score, Status, Submission

KEPT_CELLS = 100_000  # of boards other than the one in hand. A cell with its resamples takes 5 kB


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
    """Needs no lock: a change made meanwhile raises the phase's version, and `publish` then asks for another round."""
    waiting = select(Submission.id).join(Score).where(Submission.phase_id == phase.id, Submission.status.not_in(FINAL))
    newly_scored = list(db.scalars(waiting.where(Score.key == phase.plan.score_key)))
    counted = entries_of(db, phase, newly_scored)
    boards = [_board(db, phase, stored, plan, counted) for stored in phase.plans for plan in stored.plan.scored_as]
    return Computed(boards, phase.current_id, newly_scored)


def publish(db: Session, phase: Phase, computed: Computed) -> None:
    """Call it with the phase locked. A submission turns `scored` just as it appears on the board."""
    for board in computed.boards:
        db.merge(board)
    outdated = computed.boards[0].version != phase.version
    if computed.plan_id == phase.current_id:
        for submission in db.scalars(select(Submission).where(Submission.id.in_(computed.newly_scored))).all():
            progress.move(db, submission, Status.SCORED)
            if phase.proposed and submission.status == Status.SCORED:
                progress.advance_under(db, submission, phase.proposed)
    if outdated:
        progress.board_changed(db, phase)


def rows_of(board: Board | None) -> Rows:
    """As they are stored, with no cache between."""
    return Rows(board.rows if board else b"[]")


def _board(db: Session, phase: Phase, stored: StoredPlan, plan: Plan, counted: list[Submission]) -> Board:
    submissions = {each.id: each for each in counted if not each.built_in or each.name in plan.track.all_baselines}
    of_plan = select(Score.submission_id, Score.measured).filter_by(key=plan.score_key)
    blobs = dict(db.execute(of_plan.where(Score.submission_id.in_(submissions))).tuples().all())
    loaded = _load((phase.id, plan.score_key), [blob for blob in blobs.values() if blob])
    lines = [
        (entry, submissions[number])
        for number, blob in blobs.items()
        if blob
        for entry in _entries(submissions[number], loaded[blob], plan)
    ]

    def side(declared: bool) -> bytes | None:
        own = [(entry, each) for entry, each in lines if not entry.team or bool(each.external_data) == declared]
        return _ranked(own, plan) if len(own) < len(lines) else None

    return Board(
        plan_id=stored.id,
        partial=plan.score_key != stored.plan.score_key,
        version=phase.version,
        pending=len(submissions) - len(blobs),
        rows=_ranked(lines, plan),
        rows_with=side(True),
        rows_without=side(False),
    )


def _ranked(lines: Sequence[tuple[Entry, Submission]], plan: Plan) -> bytes:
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
    return msgspec.json.encode(rows)


def _load(board: tuple[int, str], blobs: list[str]) -> dict[str, _Loaded]:
    """A new score changes one entry of a board, so the others stay in memory."""
    before = _loaded.pop(board, {})
    while sum(len(each.cells) for other in _loaded.values() for each in other.values()) > KEPT_CELLS:
        del _loaded[next(iter(_loaded))]

    def read(blob: str) -> _Loaded:
        return _Loaded([replace(cell, per_class={}) for cell in store().load(blob, list[Measured])])

    _loaded[board] = {blob: before.get(blob) or read(blob) for blob in set(blobs)}
    return _loaded[board]


def _entries(submission: Submission, loaded: _Loaded, plan: Plan) -> Iterator[Entry]:
    """On a detector track a built-in baseline has a line for each judge that follows it."""
    team = submission.team.name if submission.team else None
    if not (submission.built_in and plan.track.outputs == "boxes"):
        yield Entry(str(submission.id), team, submission.name, submission.order, loaded.cells, loaded.known)
        return
    for judge in plan.track.baseline_judges:
        own = [cell for cell in loaded.cells if cell.judge == judge]
        yield Entry(f"{submission.id}/{judge}", None, f"{submission.name}+{judge}", submission.order, own)
