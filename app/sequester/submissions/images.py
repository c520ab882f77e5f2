"""Deleting an image, which only those submissions prevent that may still have to run."""

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.api import CHALLENGE
from sequester.errors import Conflict
from sequester.infra.http import Db
from sequester.registry import service as registry
from sequester.registry import storage
from sequester.registry.api import Reference
from sequester.registry.models import StoredImage
from sequester.submissions.entries import entries_of
from sequester.submissions.models import FINAL, Submission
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
    for phase in {each.phase for each in users}:
        if entry := next((each for each in entries_of(db, phase) if each.image_id == stored.id), None):
            raise Conflict(
                f"This image is the entry of {entry.name!r} in {phase.path}, and may have to run again. "
                "Submit a newer one under that name, or retire the algorithm."
            )
