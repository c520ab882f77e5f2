"""The budget for output images that no board needs. A judge that wants them later has the container run again."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.operations.cleanup import references
from sequester.features.submissions.entries import entries_of
from sequester.features.submissions.models import FINAL, Run, Submission
from sequester.infra.database import lock, transaction
from sequester.infra.jobs import Job
from sequester.storage.store import Blob


def evict(stored: Mapping[str, Blob], budget: int) -> int:
    """Drop the oldest outputs that are over the budget, and return how many runs lost theirs."""
    with transaction() as db:
        spare = {run: phase.id for phase in db.scalars(select(Phase)).all() for run in _spare(db, phase)}
        kinds = references.kinds_of_outputs(db)
    counted: set[str] = set()
    over = defaultdict(set)
    for run in sorted((run for run, (blob, _) in kinds.items() if run in spare and blob in stored), reverse=True):
        images = {blob for blob in references.in_outputs(*kinds[run]) if blob in stored}
        budget -= sum(stored[blob].size for blob in images - counted)
        counted |= images
        if budget < 0:
            over[spare[run]].add(run)
    return sum(_evict(phase_id, runs) for phase_id, runs in over.items())


def _evict(phase_id: int, runs: set[int]) -> int:
    with transaction() as db:
        lock(db, phase := db.get_one(Phase, phase_id))
        still_spare = [{"id": run, "outputs": None} for run in _spare(db, phase) if run in runs]
        if still_spare:
            db.execute(update(Run), still_spare)
    return len(still_spare)


def _spare(db: Session, phase: Phase) -> list[int]:
    entries = {entry.id for entry in entries_of(db, phase)}
    working = set(db.scalars(select(Job.subject)))
    finished = (
        select(Submission, Run.id, Run.outputs)
        .join(Run, Run.submission_id == Submission.id)
        .where(Submission.phase_id == phase.id, Submission.status.in_(FINAL))
        .where(Submission.team_id.is_not(None) | Submission.sample_only)
        .where(Run.unchanged.is_not(None))  # only outputs that judges look at; the others are evidence
    )
    return [
        run
        for submission, run, blob in db.execute(finished)
        if blob and submission.id not in entries and submission.subject not in working
    ]
