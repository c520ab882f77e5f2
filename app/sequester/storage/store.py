"""A folder of files, each named by the SHA-256 of its content."""

import ctypes
import hashlib
import io
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeVar

from sequester.storage.locks import locked, opened
from sequester.storage.packing import pack, unpack

T = TypeVar("T")
CHUNK = 1 << 20
HASH = re.compile("[0-9a-f]{64}")
BATCH_FILES, BATCH_BYTES = 2000, 256 << 20
FEW = 64  # files that are flushed one by one


class Blob(NamedTuple):
    hash: str
    size: int
    modified: datetime


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(paths: Collection[Path]) -> None:
    """Flush files and folders of one filesystem.

    For many, it flushes the whole filesystem, and so waits for others' writes too.
    """
    if len(paths) <= FEW:
        for path in paths:
            with opened(path) as descriptor:
                os.fsync(descriptor)
        return
    with opened(path := next(iter(paths))) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))


class Store:
    def __init__(self, folder: Path, *, durable: bool = False) -> None:
        """Open a store. In a `durable` one, a blob that has been put survives a power cut."""
        self.folder, self.durable = folder.absolute(), durable
        self.incoming = self.folder / "incoming"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.incoming.mkdir(exist_ok=True)

    def path(self, blob: str) -> Path:
        """Return a local file with the blob's content, for reading only."""
        return self._place(blob)

    def fetch(self, blobs: Iterable[str]) -> None:
        """Make `path` quick for all of these."""

    def in_use(self) -> AbstractContextManager[None]:
        """Keep the files that `path` gives during the block until it ends."""
        return nullcontext()

    def trim(self, budget: int) -> None:
        """Drop local copies that can be fetched again, down to `budget` bytes. A plain folder has none."""

    def enrol(self, installation: str) -> list[str]:
        """Note that an installation uses this store, and list the others that have. A home has only one."""
        return []

    def hash_of(self, file: Path) -> str:
        """Return a file's hash. A link to one of the store's blobs is not read."""
        with suppress(OSError):
            if (target := file.readlink()) == self._place(target.name):
                return target.name
        return file_hash(file)

    def has(self, blob: str) -> bool:
        return not self.missing([blob])

    def missing(self, blobs: Collection[str]) -> set[str]:
        """Return the blobs that are absent.

        A row may soon name the others, so to the cleanup they count as just put.
        """
        return self._touch(blobs) if self.durable else {blob for blob in blobs if not self._place(blob).exists()}

    def put(self, content: bytes | IO[bytes]) -> str:
        with Batch(self) as batch:
            return batch.put(content)

    def adopt(self, file: Path, blob: str) -> None:
        self.adopt_all({blob: file})

    def adopt_all(self, files: Mapping[str, Path]) -> None:
        """Move in files of the same filesystem, by hashes that the caller has checked."""
        folders = [self.folder / start for start in {blob[:2] for blob in files}]
        new = [folder for folder in folders if not folder.exists()]
        for folder in new:
            folder.mkdir(exist_ok=True)
        for file in files.values():
            os.utime(file)
        if self.durable:
            flush(files.values())
        with locked(self.folder, shared=True):
            for blob, file in files.items():
                file.replace(self._place(blob))
        if self.durable:
            flush([*folders, self.folder] if new else folders)

    def blobs(self) -> Iterator[Blob]:
        for file in self.folder.glob("??/*"):
            if HASH.fullmatch(file.name):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    yield Blob(file.name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def remove(self, blob: str, *, unused_since: datetime | None = None) -> bool:
        """Remove a blob, and return whether it was removed.

        It stays if `put` or `has` used it after `unused_since`, even during this call.
        """
        place = self._place(blob)
        with locked(self.folder), suppress(FileNotFoundError):
            if unused_since is None or place.stat().st_mtime < unused_since.timestamp():
                place.unlink()
                return True
        return False

    def drop_leftovers(self, before: datetime) -> None:
        """Remove the temporary files and folders that killed processes left."""
        for file in self.incoming.glob(f"{tempfile.gettempprefix()}*"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < before.timestamp():
                    (shutil.rmtree if file.is_dir() else os.unlink)(file)

    def save(self, value: object) -> str:
        return self.put(pack(value))

    def load(self, blob: str, kind: type[T]) -> T:
        return unpack(self.path(blob).read_bytes(), kind)

    def _place(self, blob: str) -> Path:
        return self.folder.joinpath(blob[:2], blob)

    def _touch(self, blobs: Iterable[str]) -> set[str]:
        """Mark the blobs as just used, and return those that the folder lacks."""
        lacking = set()
        with locked(self.folder, shared=True):
            for blob in blobs:
                try:
                    os.utime(self._place(blob))
                except FileNotFoundError:
                    lacking.add(blob)
        return lacking


class Batch:
    """Many puts, from any threads, for the price of a few. Its blobs are sure to be stored only once its block ends."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.waiting: dict[str, Path] = {}
        self.size = 0
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self._hand_over()
        finally:
            for file in self.waiting.values():
                file.unlink(missing_ok=True)

    def put(self, content: bytes | IO[bytes]) -> str:
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        digest, size = hashlib.sha256(), 0
        descriptor, name = tempfile.mkstemp(dir=self.store.incoming)
        try:
            with os.fdopen(descriptor, "wb") as file:
                while chunk := source.read(CHUNK):
                    digest.update(chunk)
                    size += file.write(chunk)
        except BaseException:
            Path(name).unlink()
            raise
        with self.lock:
            if same := self.waiting.get(blob := digest.hexdigest()):
                same.unlink(missing_ok=True)
            self.waiting[blob], self.size = Path(name), self.size + size
            if len(self.waiting) >= BATCH_FILES or self.size >= BATCH_BYTES:
                self._hand_over()
        return blob

    def _hand_over(self) -> None:
        if self.waiting:
            self.store.adopt_all(self.waiting)
        self.waiting, self.size = {}, 0
