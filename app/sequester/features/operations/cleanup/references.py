"""Which blobs are needed.

Whatever looks like a hash counts as a reference: in any column of any table, and in the packed values and the JSON that
those lead to. So a new table or field is safe without a word here, and a mistake keeps too much.
"""

import mmap
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, inspect, literal_column, select, table, text

from sequester.features.operations.cleanup.models import Contents, Orphan
from sequester.features.submissions.models import CachedEvidence
from sequester.infra.blobs import store
from sequester.infra.database import engine, insert_new, transaction
from sequester.storage.store import Blob

NAMING_NOTHING = {Orphan.__tablename__, Contents.__tablename__, CachedEvidence.__tablename__}
# These name each blob that they need, and what users sent is not opened for them. A deleted image keeps its config,
# which names its layers.
NAMING_ALL = {"holdings", "uploads", "images", "manifests", "tags", "events"}
HASHES = re.compile(rb"[0-9a-f]{64,}")
# A MessagePack map or array that is not a PNG, or a JSON one.
STRUCTURED = re.compile(rb"(?!\x89PNG\r\n)[\x80-\x9f\xdc-\xdf]|[\s{\[]")
BATCH = 500


def needed(stored: Mapping[str, Blob]) -> set[str]:
    """Raises if anything cannot be read."""
    kept: set[str] = set()
    unread: set[str] = set()
    with _snapshot() as connection:
        for name in set(inspect(connection).get_table_names()) - NAMING_NOTHING:
            found = (each for each in _named_in(connection, name) if each in stored)
            (kept if name in NAMING_ALL else unread).update(found)
    read: set[str] = set()
    while unread:
        read |= unread
        unread = {each for _, inside in contents(unread, stored) for each in inside} - read
    return kept | read


def contents(blobs: Iterable[str], stored: Mapping[str, Blob]) -> Iterator[tuple[str, list[str]]]:
    """Each blob, in order, with the stored blobs that it names."""
    wanted = list(blobs)
    with ThreadPoolExecutor(8) as pool:
        for start in range(0, len(wanted), BATCH):
            batch = wanted[start : start + BATCH]
            with transaction() as db:
                known = {row.blob: row.hashes for row in db.scalars(select(Contents).where(Contents.blob.in_(batch)))}
            new = sorted(set(batch) - known.keys())
            known.update(zip(new, pool.map(_read, map(stored.__getitem__, new)), strict=True))
            with transaction() as db:
                insert_new(db, Contents, [{"blob": blob, "hashes": known[blob]} for blob in new])
            for blob in batch:
                yield blob, [each for each in known[blob].hex(" ", 32).split() if each in stored]


def _read(blob: Blob) -> bytes:
    if blob.size < 64 or not STRUCTURED.match(store().beginning(blob.hash, 8)):
        return b""
    with store().path(blob.hash).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bytes.fromhex("".join(set(_hashes(content))))


@contextmanager
def _snapshot() -> Iterator[Connection]:
    """Or a reference that moves from one table to another could be missed in both."""
    with engine().connect() as connection:
        sqlite = engine().name == "sqlite"
        connection.execute(text("BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        yield connection


def _named_in(connection: Connection, name: str) -> Iterator[str]:
    everything: Any = select(literal_column("*")).select_from(table(name))
    for row in connection.execute(everything, execution_options={"yield_per": 200}):
        for value in row:
            yield from _hashes(value if isinstance(value, bytes) else str(value).encode(errors="replace"))


def _hashes(content: bytes | mmap.mmap) -> Iterator[str]:
    """What stands beside a hash may look like hex digits too."""
    for run in HASHES.findall(content):
        yield from {run[:64].decode(), run[-64:].decode()}
