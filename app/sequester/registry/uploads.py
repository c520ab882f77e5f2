"""Files on their way in. Each becomes blobs, an image or predictions once it is whole."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound, Refusal, TooLarge
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.settings import settings
from sequester.registry.models import Upload


class Busy(Refusal):
    status = 423


def file_of(upload: Upload) -> Path:
    return store().incoming / f"upload-{upload.name}"


def start(db: Session, owner: str, length: int, resume_key: str | None = None) -> Upload:
    """Where the owner has an unfinished upload with the same key and length, that one."""
    if length > (limit := settings().max_upload):
        raise TooLarge(f"The upload has {length:,} bytes, and the limit is {limit.human_readable()}.")
    if resume_key:
        earlier = db.scalars(select(Upload).filter_by(owner=owner, length=length, resume_key=resume_key))
        if found := next((upload for upload in earlier if file_of(upload).exists()), None):
            return found
    upload = Upload(name=secrets.token_hex(16), owner=owner, length=length, resume_key=resume_key)
    db.add(upload)
    file_of(upload).touch(mode=0o600)
    return upload


def get(db: Session, owner: str, name: str) -> Upload:
    upload = db.scalar(select(Upload).filter_by(owner=owner, name=name))
    if upload is None or not file_of(upload).exists():
        raise NotFound("There is no such upload. It may have been used or have expired: upload the file again.")
    return upload


def offset(upload: Upload) -> int:
    return file_of(upload).stat().st_size


@contextmanager
def appending(upload: Upload, at: int) -> Iterator[BinaryIO]:
    with file_of(upload).open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy("Another request is writing to this upload. Try again in a moment.") from None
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


@contextmanager
def consumed(owner: str, name: str) -> Iterator[Path]:
    """The whole file, which is discarded once it has been used or refused. After a fault of ours it stays."""
    with transaction() as db:
        upload = get(db, owner, name)
    file = whole(upload)
    refusal = None
    with appending(upload, upload.length):
        try:
            yield file
        except Refusal as error:
            refusal = error
        with transaction() as db:
            discard(db, upload)
    if refusal:
        raise refusal
