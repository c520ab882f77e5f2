"""After a method has been corrected, scores each board again from stored evidence, and logs that.

A revealed board stays as it was published, until something happens that only a new ranking can show.
"""

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Refusal
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase, StoredPlan
from sequester.features.challenges.revisions import rescoring
from sequester.features.challenges.revisions import service as revisions
from sequester.features.leaderboards import earlier
from sequester.features.submissions.models import FINAL, Submission
from sequester.infra import audit
from sequester.infra.database import lock, transaction
from sequester.spec import versions

log = logging.getLogger(__name__)


def upgrade_all() -> None:
    """Upgrade each challenge in a transaction of its own. Several processes may do this at once."""
    with transaction() as db:
        numbers = db.scalars(select(Challenge.id).where(Challenge.definition.is_not(None))).all()
    for number in numbers:
        try:
            with transaction() as db:
                _upgrade_challenge(db, db.get_one(Challenge, number))
        except Refusal as refusal:  # such as an operator's metric that this host lacks
            log.error("Challenge %s cannot be upgraded here: %s", number, refusal)


def _upgrade_challenge(db: Session, challenge: Challenge) -> None:
    if not any(phase.plan.outdated and not phase.revealed_at for phase in challenges.phases(db, challenge)):
        return
    lock(db, challenge)
    for phase in challenges.phases(db, challenge):
        lock(db, phase)
        upgrade_if_due(db, phase)
    revisions.review_again(db, challenge)


def upgrade_if_due(db: Session, phase: Phase, entering: Submission | None = None) -> None:
    """Move the phase to today's methods unless its board is to stay as published. Call it with the phase locked.

    `entering` is about to be judged or scored.
    """
    outdated = phase.plan.outdated
    if not outdated:
        return
    # A baseline has no rank, so its row can be added, as long as values are still computed in the same way.
    fits = entering is None or (entering.team_id is None and set(outdated) <= set(versions.MOVE_NO_VALUE))
    if phase.revealed_at and fits and earlier.ranks_the_same_entries(db, phase, phase.current):
        return
    before = phase.current_id
    if phase.revealed_at and fits:
        phase.published_id = before
    phase.current = StoredPlan.of(phase.plan.changed(versions=versions.of_track(phase.plan.track)))
    rescoring.start(db, phase, phase.current)
    earlier.carry_over(db, phase, before)
    details = {"phase": phase.path, "methods": outdated}
    audit.record(db, "phase.rescored", actor_id=None, challenge_id=phase.challenge_id, **details)
    log.info("Scoring a board again with corrected methods", extra=details)


def restore_if_due(db: Session, phase: Phase) -> None:
    """Go back to the board that was published, once the sanction that changed it is undone. Lock the phase first."""
    published = db.get(StoredPlan, phase.published_id) if phase.published_id and phase.revealed_at else None
    if published is None or published.plan.changed(versions=phase.plan.versions) != phase.plan:
        return
    unfinished = select(Submission.id).filter_by(phase_id=phase.id).where(Submission.status.not_in(FINAL))
    if earlier.ranks_the_same_entries(db, phase, published) and not db.scalar(unfinished.limit(1)):
        phase.current, phase.published_id = published, None
        rescoring.start(db, phase, published)
        audit.record(db, "phase.restored", actor_id=None, challenge_id=phase.challenge_id, phase=phase.path)
