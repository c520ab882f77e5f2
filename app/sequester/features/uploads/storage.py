"""What an owner keeps on the server, against the team's limit and the disk."""

import shutil
from collections.abc import Iterable

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from sequester.errors import TooLarge, Unavailable
from sequester.features.teams.roles import Caller
from sequester.features.uploads.limits import limits
from sequester.features.uploads.models import ContainerImage, Holding, PushedManifest, Upload
from sequester.features.uploads.schemas import Storage
from sequester.infra.blobs import store
from sequester.infra.database import lock
from sequester.infra.settings import settings

LEAST = 4096  # what a file counts at the least, so that their number is bounded too


def lock_owner(db: Session, caller: Caller) -> None:
    """Lock the owner, so that changes to its storage happen one at a time."""
    lock(db, caller.team or caller.challenge)


def used(db: Session, owner: str) -> int:
    held = select(func.sum(Holding.size + LEAST)).filter_by(owner=owner)
    coming = select(func.sum(Upload.length + LEAST)).where(Upload.owner == owner, Upload.became.is_(None))
    return int(db.scalar(held) or 0) + int(db.scalar(coming) or 0)


def view(db: Session, caller: Caller) -> Storage:
    total = limits().team_storage if caller.team else None
    return Storage(used=used(db, caller.owner), limit=total, **limits().model_dump())


def require_room(db: Session, caller: Caller, more: int = 0) -> int:
    """Return the bytes that would be left after `more`, or refuse if that does not fit."""
    limit = limits().team_storage
    left = limit - used(db, caller.owner) - more if caller.team else limit
    if left < 0:
        slug = caller.challenge.slug
        raise TooLarge(
            f"Your team may keep {limit.human_readable(separator=' ')} here, and this does not fit. Free some with "
            f"`sequester images delete {slug} IMAGE`, or drop unfinished uploads with `sequester images prune {slug}`."
        )
    return left


def require_disk(size: int) -> None:
    if shutil.disk_usage(store().incoming).free < settings().disk_reserve + size:
        raise Unavailable("The server's disk is too full for this upload. Tell the organizers, and try again later.")


def release(db: Session, owner: str, blobs: Iterable[str]) -> None:
    """Drop the owner's hold on those of the blobs that none of its images needs."""
    unneeded = set(blobs)
    for stored in db.scalars(select(ContainerImage).filter_by(owner=owner, deleted=False)):
        unneeded.difference_update(stored.image.blobs)
    manifests = db.scalars(select(PushedManifest).filter_by(owner=owner)).all()
    unneeded.difference_update(*(manifest.blobs for manifest in manifests if manifest.image_id))
    for manifest in manifests:
        if unneeded.intersection(manifest.blobs):
            db.delete(manifest)
    if unneeded:
        gone = delete(Holding).where(Holding.owner == owner, Holding.blob == bindparam("gone"))
        db.connection().execute(gone, [{"gone": blob} for blob in sorted(unneeded)])
