"""A folder of files, each named by the SHA-256 of its content."""

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from sequester.locks import locked, opened
from sequester.packing import pack, unpack

T = TypeVar("T")
CHUNK = 1 << 20
HASH = re.compile("[0-9a-f]{64}")


class Blob(NamedTuple):
    hash: str
    size: int
    modified: datetime


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Store:
    def __init__(self, folder: Path, *, durable: bool = False) -> None:
        """In a `durable` store, a blob that has been put survives a power cut."""
        self.folder, self.durable = folder, durable
        self.incoming = folder / "incoming"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.incoming.mkdir(exist_ok=True)

    def path(self, blob: str) -> Path:
        """A local file with the blob's content, for reading only."""
        return self._place(blob)

    def beginning(self, blob: str, size: int) -> bytes:
        """Of a blob that has at least `size` bytes."""
        with self._place(blob).open("rb") as file:
            return file.read(size)

    def fetch(self, blobs: Iterable[str]) -> None:
        """Makes `path` quick for all of these."""

    def in_use(self) -> AbstractContextManager[None]:
        """The files that `path` gives during the block stay until it ends."""
        return nullcontext()

    def trim(self, budget: int) -> None:
        """Drops local copies that can be fetched again, down to `budget` bytes. A plain folder has none."""

    def enrol(self, installation: str) -> list[str]:
        """Notes that an installation uses this store, and lists the others that have. A home has only one."""
        return []

    def has(self, blob: str) -> bool:
        """The caller may be about to name the blob in a row, so to the clean-up it counts as just put."""
        return self._touch(blob) if self.durable else self._place(blob).exists()

    def put(self, content: bytes | IO[bytes]) -> str:
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = hashlib.sha256()
        descriptor, name = tempfile.mkstemp(dir=self.incoming)
        try:
            with os.fdopen(descriptor, "wb") as file:
                while chunk := source.read(CHUNK):
                    digest.update(chunk)
                    file.write(chunk)
            self.adopt(Path(name), digest.hexdigest())
        finally:
            Path(name).unlink(missing_ok=True)
        return digest.hexdigest()

    def adopt(self, file: Path, blob: str) -> None:
        """Moves in a file of the same filesystem whose hash the caller has checked."""
        place = self._place(blob)
        changed = [place.parent] if place.parent.exists() else [place.parent, self.folder]
        place.parent.mkdir(exist_ok=True)
        os.utime(file)
        self._flush(file)
        with locked(self.folder, shared=True):
            file.replace(place)
        self._flush(*changed)

    def blobs(self) -> Iterator[Blob]:
        for file in self.folder.glob("??/*"):
            if HASH.fullmatch(file.name):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    yield Blob(file.name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def remove(self, blob: str, *, unused_since: datetime | None = None) -> bool:
        """False where it was not there, or where `put` or `has` met it after `unused_since`, even during this call."""
        place = self._place(blob)
        with locked(self.folder), suppress(FileNotFoundError):
            if unused_since is None or place.stat().st_mtime < unused_since.timestamp():
                place.unlink()
                return True
        return False

    def drop_drafts(self, before: datetime) -> None:
        """The temporary files and folders that killed processes left."""
        for draft in self.incoming.glob(f"{tempfile.gettempprefix()}*"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < before.timestamp():
                    (shutil.rmtree if draft.is_dir() else os.unlink)(draft)

    def save(self, value: object) -> str:
        return self.put(pack(value))

    def load(self, blob: str, kind: type[T]) -> T:
        return unpack(self.path(blob).read_bytes(), kind)

    def _place(self, blob: str) -> Path:
        return self.folder / blob[:2] / blob

    def _touch(self, blob: str) -> bool:
        with locked(self.folder, shared=True), suppress(FileNotFoundError):
            os.utime(self._place(blob))
            return True
        return False

    def _flush(self, *paths: Path) -> None:
        for path in paths if self.durable else ():
            with opened(path) as descriptor:
                os.fsync(descriptor)
