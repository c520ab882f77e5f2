"""Scores a phase's submissions under another plan, at no cost in quota, and tells how the ranks would move."""

from collections.abc import Iterator

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase, StoredPlan
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.revisions.schemas import Move, Removed, RevisionView
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.rows import Rows, rows_of
from sequester.features.submissions import progress
from sequester.features.submissions.entries import entries_of
from sequester.features.submissions.models import Score, Status, Submission
from sequester.infra import jobs

BATCH = 200


def start(db: Session, phase: Phase, stored: StoredPlan) -> None:
    db.flush()
    _add_job(db, phase, stored, after=0)
    progress.board_changed(db, phase)


def _add_job(db: Session, phase: Phase, stored: StoredPlan, *, after: int) -> None:
    arguments = {"phase_id": phase.id, "plan_id": stored.id, "after": after}
    jobs.add(db, "rescore", arguments, subject=f"phase:{phase.id}", key=f"{stored.id}:{after}", priority=1)


def next_batch(db: Session, phase: Phase, stored: StoredPlan, after: int) -> None:
    """Score the next submissions under this plan.

    A preview needs only the entries. Older submissions follow once it is applied, but are not run again.
    """
    if stored not in phase.plans:
        return
    entries = {entry.id for entry in entries_of(db, phase)}
    query = select(Submission).filter_by(phase_id=phase.id, sample_only=False, retired=False)
    query = query.where(Submission.status != Status.FAILED, Submission.id > after)
    if stored is not phase.current:
        query = query.where(Submission.id.in_(entries))
    batch = db.scalars(query.order_by(Submission.id).limit(BATCH)).all()
    for submission in batch:
        if submission.status != Status.SCORED:
            progress.advance(db, submission)
        elif submission.id in entries or not progress.needs_a_run(db, submission, stored.plan):
            progress.advance_under(db, submission, stored)
    if len(batch) == BATCH:
        _add_job(db, phase, stored, after=batch[-1].id)


def stop(db: Session, phase: Phase) -> None:
    """End the preview, and take its waiting jobs off the queue. Call it with the phase locked."""
    if phase.proposed_id is None:
        return
    its_own = jobs.Job.arguments["plan_id"].as_integer() == phase.proposed_id
    removed = db.scalars(delete(jobs.Job).where(its_own, jobs.Job.worker.is_(None)).returning(jobs.Job.id)).all()
    phase.proposed = None
    if removed:
        start(db, phase, phase.current)  # it may have counted on one of those jobs


def view(db: Session, challenge: Challenge, revision: Revision) -> RevisionView:
    proposing = [p for p in challenges.phases(db, challenge) if p.proposed and revision.status == "proposed"]
    pending, moves, removed = 0, [], list[Removed]()
    for phase in proposing:
        now, then = db.get(Board, (phase.current_id, False)), db.get(Board, (phase.proposed_id, False))
        # Both come from one round, but the present one may still lack entries after an earlier revision.
        if lacking := max(now.pending - now.failed, then.pending - then.failed) if now and then else 1:
            pending += lacking
            continue
        shown, coming = rows_of(now), rows_of(then)
        removed += _removed(db, phase, shown, coming)
        before, after = shown.ranks(), coming.ranks()
        moved = [team for team in after | before if before.get(team) != after.get(team)]
        moves += [Move(phase=phase.path, team=team, before=before.get(team), after=after.get(team)) for team in moved]
    return RevisionView(
        id=revision.id,
        status=revision.status,
        changes=revision.changes,
        warnings=revision.consequences + revision.warnings,
        undoes=revision.undoes,
        rescored=[p.path for p in proposing if p.proposed and p.proposed.plan.score_key != p.plan.score_key],
        pending=pending,
        moves=moves,
        removed=removed,
    )


def _removed(db: Session, phase: Phase, now: Rows, then: Rows) -> Iterator[Removed]:
    """Name the entries that the proposed plan takes off the board, each with the reason."""
    plan, staying = phase.plans[-1].plan, {heading.submission for heading in then.headings}
    leaving = Submission.id.in_({heading.submission for heading in now.headings} - staying)
    failed = select(Submission, Score.failure).join(Score).where(leaving, Score.key == plan.score_key)
    for entry, failure in db.execute(failed.order_by(Submission.id)):
        run = progress.run_of(db, entry, plan.run_key)
        broken = progress.broken_limit(entry, run, plan.track) if run else None
        reason = broken.detail if broken else f"It cannot be scored again ({failure})."
        team = entry.team and entry.team.name
        yield Removed(phase=phase.path, team=team, name=entry.name, submission=entry.id, reason=reason)
