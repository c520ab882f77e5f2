"""Salted hashes that bind the organizers to a phase's test set, judges and rules."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.datasets.statement import differences, salted
from sequester.features.challenges.models import Commitment, Phase
from sequester.features.challenges.schemas import CommitmentView
from sequester.infra.database import now


def commit_to(db: Session, phase: Phase, statement: str) -> None:
    """Record the statement if it has changed. Call it with the phase locked.

    The first one is dated at the phase's opening, so no job is needed to publish it.
    """
    moment, opens = now(), phase.spec.opens
    own = Commitment.phase_id == phase.id
    db.execute(delete(Commitment).where(own, Commitment.published_at > moment))
    last = db.scalar(select(Commitment.statement).where(own).order_by(Commitment.id.desc()).limit(1))
    if statement != last:
        due = max(moment, opens) if opens and last is None else moment
        db.add(Commitment(phase_id=phase.id, published_at=due, statement=statement))


def published(db: Session, phase: Phase) -> list[CommitmentView]:
    """Return the published commitments, oldest first."""
    query = select(Commitment).where(Commitment.phase_id == phase.id, Commitment.published_at <= now())
    found = db.scalars(query.order_by(Commitment.id)).all()
    return [
        CommitmentView(
            published_at=each.published_at,
            sha256=salted(each.salt, each.statement),
            changed=differences(each.statement, before.statement),
            salt=each.salt if phase.revealed_at else None,
            statement=each.statement if phase.revealed_at else None,
        )
        for each, before in zip(found, [*found[:1], *found], strict=False)
    ]
