import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, select, text
from sqlalchemy.orm import Session

from sequester.errors import Conflict
from sequester.features.accounts.models import User
from sequester.features.operations.cleanup import outputs, references
from sequester.features.operations.cleanup.models import Installation, Orphan
from sequester.features.uploads import uploads
from sequester.infra import blobs
from sequester.infra.database import engine, insert_new, now, transaction
from sequester.infra.settings import settings
from sequester.storage.locks import locked
from sequester.storage.store import Blob

log = logging.getLogger(__name__)


class Cleaned(NamedTuple):
    expired_uploads: int
    evicted_runs: int
    removed_blobs: int
    removed_bytes: int
    kept_blobs: int
    kept_bytes: int


def clean() -> Cleaned:
    """Remove the uploads, outputs and blobs that nothing needs. This is safe while the server runs."""
    with _alone():
        with transaction() as db:
            expired = uploads.expire(db)
        started = now()
        stored = {blob.hash: blob for blob in blobs.store().blobs()}
        evicted = outputs.evict(stored, settings().outputs_budget)
        removed = [stored.pop(blob) for blob in _remove_unneeded(stored, started)]
        blobs.tidy()
    sizes = [sum(blob.size for blob in some) for some in (removed, stored.values())]
    cleaned = Cleaned(expired, evicted, len(removed), sizes[0], len(stored), sizes[1])
    log.info("Cleaned up", extra=cleaned._asdict())
    return cleaned


def enrol() -> list[str]:
    """Mark the store as used by this installation, and return the marks of the others that use it."""
    with transaction() as db:
        insert_new(db, Installation, [{"id": 1, "name": secrets.token_hex(8)}])
        name = db.get_one(Installation, 1).name
    return blobs.store().enrol(name)


def _remove_unneeded(stored: Mapping[str, Blob], started: datetime) -> list[str]:
    """Remove and return the blobs that have had no reference, and have not been put, for the whole grace period.

    The first rule protects whoever has just read a blob's name, such as a backup. The second protects whoever is about
    to write that name.
    """
    if others := enrol():
        raise Conflict(
            f"No blob was removed, as another installation uses {settings().store_url} and may need it. Give each a "
            f"prefix of its own. If the other is gone, delete its mark there: {', '.join(others)}."
        )
    unneeded = stored.keys() - references.needed(stored)
    before = started - timedelta(seconds=settings().grace_seconds)
    with transaction() as db:
        # What is older than this database belongs to another, as when SEQUESTER_DATABASE_URL was left out by mistake.
        first_account = db.scalar(select(func.min(User.created_at))) or now()
        unneeded = {blob for blob in unneeded if stored[blob].modified >= first_account.replace(microsecond=0)}
        since = {orphan.blob: orphan.since for orphan in db.scalars(select(Orphan))}
        _forget(db, since.keys() - unneeded)
        insert_new(db, Orphan, [{"blob": blob, "since": started} for blob in unneeded - since.keys()])
    due = [blob for blob in unneeded if max(since.get(blob, started), stored[blob].modified) < before]
    removed = [blob for blob in due if blobs.store().remove(blob, unused_since=before)]
    with transaction() as db:
        _forget(db, set(due))
    return removed


def _forget(db: Session, gone: set[str]) -> None:
    if gone:
        db.connection().execute(
            delete(Orphan).where(Orphan.blob == bindparam("gone")), [{"gone": each} for each in gone]
        )


@contextmanager
def _alone() -> Iterator[None]:
    with locked(settings().folder() / "clean.lock"), engine().connect() as connection:
        if engine().name != "sqlite":
            connection.execute(text("SELECT pg_advisory_xact_lock(20180618)"))
        yield
