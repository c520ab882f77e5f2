"""Which submissions stand on a board."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.submissions.models import Status, Submission


def entries_of(db: Session, phase: Phase, newly_scored: Sequence[int] = ()) -> list[Submission]:
    """Each algorithm's latest scored submission. Nothing is ever picked by its score."""
    latest = (
        select(func.max(Submission.id))
        .filter_by(phase_id=phase.id, retired=False, sample_only=False)
        .where((Submission.status == Status.SCORED) | Submission.id.in_(newly_scored))
        .group_by(Submission.team_id, Submission.name)
    )
    return list(db.scalars(select(Submission).where(Submission.id.in_(latest)).order_by(Submission.id)))
