"""Deleting an image, which only those submissions prevent that may still have to run."""

from fastapi import APIRouter
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from sequester.challenges.api import CHALLENGE
from sequester.errors import Conflict
from sequester.infra.http import Db
from sequester.registry import service as registry
from sequester.registry import storage
from sequester.registry.api import Reference
from sequester.registry.models import StoredImage
from sequester.submissions.models import FINAL, Sanction, Status, Submission
from sequester.teams.roles import Participant

router = APIRouter(prefix=CHALLENGE, tags=["uploads"])


@router.delete("/images/{reference:path}", status_code=204)
def delete_image(reference: Reference, viewer: Participant, db: Db) -> None:
    """Deleting what is not there succeeds, so the request can be repeated."""
    storage.take_turn(db, viewer)
    if stored := registry.find_image(db, viewer.owner, reference):
        _check_unneeded(db, stored)
        registry.delete_image(db, viewer, stored)


def _check_unneeded(db: Session, stored: StoredImage) -> None:
    users = db.scalars(select(Submission).filter_by(image_id=stored.id)).all()
    if unfinished := next((each for each in users if each.status not in FINAL), None):
        raise Conflict(f"Submission {unfinished.id} still needs this image. Wait for it, or cancel it.")
    if entry := next((each for each in users if _is_or_may_be_entry(db, each)), None):
        raise Conflict(
            f"This image is the entry of {entry.name!r} in {entry.phase.path}, and may have to run again. "
            "Submit a newer one under that name, or retire the algorithm."
        )


def _is_or_may_be_entry(db: Session, submission: Submission) -> bool:
    """One that is hidden or disqualified comes back when that is undone, unless a later one has taken its place."""
    if submission.status != Status.SCORED or submission.sample_only or submission.retired:
        return False
    algorithm = {"phase_id": submission.phase_id, "team_id": submission.team_id, "name": submission.name}
    scored = select(Submission).filter_by(**algorithm, status=Status.SCORED, sample_only=False, retired=False)
    unsanctioned = db.scalars(scored.where(~exists().where(Sanction.submission_id == Submission.id)))
    return not any(other.order > submission.order for other in unsanctioned)
