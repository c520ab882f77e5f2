"""Files on their way in. Each becomes blobs, an image or predictions once it is whole."""

import fcntl
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound, Refusal, TooLarge, Unavailable
from sequester.features.teams.models import Team
from sequester.features.teams.roles import Caller
from sequester.features.uploads import storage
from sequester.features.uploads.limits import limits
from sequester.features.uploads.models import Holding, Upload
from sequester.infra.blobs import store
from sequester.infra.database import lock, now, transaction
from sequester.infra.settings import settings

T = TypeVar("T")
STEP = 64 << 20
GONE = "There is no such upload. It may have been used or have expired: upload the file again."


class Busy(Refusal):
    status = 423


def file_of(upload: Upload) -> Path:
    return store().incoming / f"upload-{upload.name}"


def start(db: Session, caller: Caller, length: int, resume_key: str | None = None) -> Upload:
    """Start an upload, or return the owner's unfinished one with the same key and length."""
    _check_length(length, settings().max_upload)
    storage.lock_owner(db, caller)
    if resume_key:
        earlier = db.scalars(select(Upload).filter_by(owner=caller.owner, length=length, resume_key=resume_key))
        if found := next((upload for upload in earlier if file_of(upload).exists()), None):
            return found
    storage.require_room(db, caller, length + storage.LEAST)
    storage.require_disk(length)
    upload = Upload(name=secrets.token_hex(16), owner=caller.owner, length=length, resume_key=resume_key)
    db.add(upload)
    file_of(upload).touch(mode=0o600)
    return upload


def lengthen(db: Session, caller: Caller, name: str, needed: int) -> int:
    """Reserve room for a layer of unknown length, and a little more. Return the new length."""
    _check_length(needed, limit := min(settings().max_upload, limits().max_image_size))
    storage.lock_owner(db, caller)
    upload = get(db, caller.owner, name)
    left = storage.require_room(db, caller, needed - upload.length)
    upload.length = min(needed + min(STEP, left // 16), limit)
    storage.require_disk(upload.length - needed)
    return upload.length


def end_here(db: Session, upload: Upload) -> None:
    """Give back what `lengthen` reserved and the bytes did not take."""
    db.execute(update(Upload).filter_by(id=upload.id).values(length=offset(upload)))


def _check_length(length: int, limit: int) -> None:
    if length > limit:
        raise TooLarge(f"One upload or layer may have {limit:,} bytes, and this has more.")


def get(db: Session, owner: str, name: str) -> Upload:
    upload = db.scalar(select(Upload).filter_by(owner=owner, name=name))
    if upload is None or not file_of(upload).exists():
        raise NotFound(GONE)
    return upload


def offset(upload: Upload) -> int:
    try:
        return file_of(upload).stat().st_size
    except FileNotFoundError:
        raise NotFound(GONE) from None


@contextmanager
def _locked(upload: Upload) -> Iterator[BinaryIO]:
    try:
        file = file_of(upload).open("r+b")
    except FileNotFoundError:
        raise NotFound(GONE) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy("Another request is using this upload. Try again in a moment.") from None
        offset(upload)  # whoever held the lock may have used the file up
        yield file


@contextmanager
def appending(upload: Upload, at: int) -> Iterator[BinaryIO]:
    with _locked(upload) as file:
        if file_of(upload).stat().st_nlink > 1:  # the store has the same file as a blob, which must never change
            raise Conflict("This upload is complete.")
        if at != (end := file.seek(0, 2)):
            raise Conflict(f"The upload is at byte {end}, not {at}.")
        yield file


def whole(upload: Upload) -> Path:
    if (received := offset(upload)) != upload.length:
        raise Conflict(f"Only {received:,} of {upload.length:,} bytes have arrived. Resume the upload first.")
    return file_of(upload)


def discard(db: Session, upload: Upload) -> None:
    db.execute(delete(Upload).where(Upload.id == upload.id))
    file_of(upload).unlink(missing_ok=True)


def consume(
    caller: Caller, name: str, read: Callable[[Path], T], record: Callable[[Session, T], list[str]]
) -> list[str]:
    """Read the whole file with no transaction open, and return the digests that `record` gives, also if asked again.

    The file is removed once it has been used or refused. After a fault of ours, such as an `Outage`, it stays.
    """
    with transaction() as db:
        if became := db.scalar(select(Upload.became).filter_by(owner=caller.owner, name=name)):
            return list(became)
        upload = get(db, caller.owner, name)
    with _locked(upload):
        file = whole(upload)
        try:
            found = read(file)
            with transaction() as db:
                storage.lock_owner(db, caller)
                became = record(db, found)
                db.execute(update(Upload).filter_by(id=upload.id).values(became=became))
                storage.require_room(db, caller)
        except Refusal as refusal:
            if not isinstance(refusal, Unavailable):
                with transaction() as db:
                    discard(db, upload)
            raise
        file.unlink()
    return became


def expire(db: Session) -> int:
    """Drop abandoned uploads, and the layers that teams sent and made no image of. Return how many uploads went."""
    before = now() - limits().upload_life
    old = select(Holding.owner).where(Holding.created_at < before, Holding.owner.startswith("team:"))
    for owner in sorted(db.scalars(old.distinct())):
        if team := db.get(Team, int(owner.removeprefix("team:"))):
            lock(db, team)
        _release_loose(db, owner, before)
    return sum(_drop(db, each, before) for each in db.scalars(select(Upload).where(Upload.created_at < before)).all())


def prune(db: Session, caller: Caller) -> None:
    """Do at once, for one owner, what `expire` does. Organizers' blobs stay, as they are also datasets and judges."""
    storage.lock_owner(db, caller)
    if caller.team:
        _release_loose(db, caller.owner, now())
    for upload in db.scalars(select(Upload).filter_by(owner=caller.owner)).all():
        _drop(db, upload, now())


def _release_loose(db: Session, owner: str, before: datetime) -> None:
    old = select(Holding.blob).where(Holding.owner == owner, Holding.created_at < before)
    storage.release(db, owner, db.scalars(old))


def _drop(db: Session, upload: Upload, idle_since: datetime) -> bool:
    with suppress(Busy):
        with suppress(NotFound), _locked(upload):
            if file_of(upload).stat().st_mtime > idle_since.timestamp():
                return False
        discard(db, upload)
        return True
    return False
