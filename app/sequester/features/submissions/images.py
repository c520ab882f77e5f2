"""Deletes a container image, unless a submission may still have to run it."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict
from sequester.features.submissions.models import FINAL, Sanction, Status, Submission
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.features.uploads import storage
from sequester.features.uploads.models import ContainerImage


def delete(db: Session, caller: Caller, reference: str) -> None:
    storage.lock_owner(db, caller)
    if stored := registry.find_image(db, caller.owner, reference):
        _check_unneeded(db, stored)
        registry.delete_image(db, caller, stored)


def _check_unneeded(db: Session, stored: ContainerImage) -> None:
    users = db.scalars(select(Submission).filter_by(image_id=stored.id)).all()
    if unfinished := next((each for each in users if each.status not in FINAL), None):
        raise Conflict(f"Submission {unfinished.id} still needs this image. Wait for it, or cancel it.")
    if entry := next((each for each in users if _is_or_may_be_entry(db, each)), None):
        raise Conflict(
            f"This image is the entry of {entry.name!r} in {entry.phase.path}, and may have to run again. "
            "Submit a newer one under that name, or retire the algorithm."
        )


def _is_or_may_be_entry(db: Session, submission: Submission) -> bool:
    """Tell whether it is an entry, or would be one again if its sanction were undone."""
    if submission.status != Status.SCORED or submission.sample_only or submission.retired:
        return False
    algorithm = {"phase_id": submission.phase_id, "team_id": submission.team_id, "name": submission.name}
    scored = select(Submission).filter_by(**algorithm, status=Status.SCORED, sample_only=False, retired=False)
    unsanctioned = db.scalars(scored.where(~exists().where(Sanction.submission_id == Submission.id)))
    return not any(other.order > submission.order for other in unsanctioned)
