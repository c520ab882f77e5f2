"""Computes a phase's standings when a score changes, and stores them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase, StoredPlan
from sequester.challenges.plan import Plan
from sequester.infra.blobs import store
from sequester.leaderboards.models import Board
from sequester.leaderboards.schemas import ClassValues, LeaderboardDetails, Row, RowDetails
from sequester.scoring.cells import Measured
from sequester.scoring.standings import Entry, rank
from sequester.submissions import progress
from sequester.submissions.entries import entries_of
from sequester.submissions.models import FINAL, Score, Status, Submission


@dataclass(frozen=True)
class Computed:
    boards: list[Board]
    plan_id: int
    newly_scored: list[int]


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


def rows_of(board: Board | None) -> list[Row]:
    """As they are stored, with no cache between."""
    return msgspec.json.decode(board.rows, type=list[Row]) if board else []


def _board(db: Session, phase: Phase, stored: StoredPlan, plan: Plan, counted: list[Submission]) -> Board:
    submissions = {each.id: each for each in counted if not each.built_in or each.name in plan.track.all_baselines}
    of_plan = select(Score).where(Score.submission_id.in_(submissions), Score.key == plan.score_key)
    scores = {score.submission_id: score for score in db.scalars(of_plan)}
    lines = {
        entry.key: (entry, number)
        for number, score in scores.items()
        if score.measured
        for entry in _lines(submissions[number], _measured(score.measured), plan)
    }
    rows, details = [], []
    for standing in rank([entry for entry, _ in lines.values()], plan.track):
        entry, number = lines[standing.key]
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
                external_data=submissions[number].external_data,
                submission=number,
            )
        )
        classes = [ClassValues(cell.judge, cell.collection, cell.metric, cell.per_class) for cell in entry.cells]
        details.append(RowDetails(entry.team, entry.name, scores[number].unchanged, classes))
    return Board(
        plan_id=stored.id,
        partial=plan.score_key != stored.plan.score_key,
        version=phase.version,
        pending=len(submissions) - len(scores),
        rows=msgspec.json.encode(rows),
        details=msgspec.json.encode(LeaderboardDetails(details)),
    )


@lru_cache(maxsize=3000)
def _measured(blob: str) -> list[Measured]:
    return store().load(blob, list[Measured])


def _lines(submission: Submission, cells: list[Measured], plan: Plan) -> Iterator[Entry]:
    """On a detector track a built-in baseline has a line for each judge that follows it."""
    team = submission.team.name if submission.team else None
    if not (submission.built_in and plan.track.outputs == "boxes"):
        yield Entry(str(submission.id), team, submission.name, submission.order, cells)
        return
    for judge in plan.track.baseline_judges:
        own = [cell for cell in cells if cell.judge == judge]
        yield Entry(f"{submission.id}/{judge}", None, f"{submission.name}+{judge}", submission.order, own)
