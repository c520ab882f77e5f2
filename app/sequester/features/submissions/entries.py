"""Which submissions are on a board."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.challenges.plan import Plan
from sequester.features.submissions.models import Sanction, Score, Status, Submission


def free_of(*kinds: str) -> ColumnElement[bool]:
    """Return the condition that neither the submission nor its team has a sanction of these kinds."""
    such = exists().where(Sanction.kind.in_(kinds)).correlate_except(Sanction)
    return ~such.where(Sanction.submission_id == Submission.id) & ~such.where(Sanction.team_id == Submission.team_id)


# Whatever shows or ranks submissions in public selects them by this.
counts = ~Submission.retired & free_of("hidden", "disqualified")


def entries_of(db: Session, phase: Phase, newly_scored: Sequence[int] = ()) -> list[Submission]:
    """Return each algorithm's latest scored submission that counts. None is ever picked by its score."""
    sent = func.coalesce(Submission.original_id, Submission.id)
    age = func.row_number().over(partition_by=(Submission.team_id, Submission.name), order_by=sent.desc())
    scored = (
        select(Submission.id, age.label("age"))
        .where(Submission.phase_id == phase.id, ~Submission.sample_only, counts)
        .where((Submission.status == Status.SCORED) | Submission.id.in_(newly_scored))
        .subquery()
    )
    latest = select(scored.c.id).where(scored.c.age == 1)
    return list(db.scalars(select(Submission).where(Submission.id.in_(latest)).order_by(sent)))


def unscored(db: Session, submissions: Sequence[Submission], plan: Plan) -> list[Submission]:
    among = Score.submission_id.in_([each.id for each in submissions])
    scored = set(db.scalars(select(Score.submission_id).where(among, Score.key == plan.score_key)))
    return [each for each in submissions if each.id not in scored]
