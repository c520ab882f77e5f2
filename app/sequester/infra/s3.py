"""Blobs in an S3 bucket, with a folder as their cache.

S3 has no lock, so empty objects keep the cleanup from deleting a blob that somebody has just counted on. The cleanup
writes `removing/HASH` and then looks at the blob and at `wanted/HASH`. The other side writes one of those two and then
lists `removing/`. Whatever the order, at least one sees the other.
"""

import hashlib
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from obstore import store as objects
from obstore.exceptions import BaseError

from sequester.errors import Outage, Refusal
from sequester.infra.settings import Settings
from sequester.storage.locks import is_held, locked
from sequester.storage.store import CHUNK, HASH, Blob, Store

T = TypeVar("T")
PART = 16 << 20  # S3 takes 10,000 parts
THREADS = 16
ROUND = 500  # blobs that are handed to the threads at a time
RECENT = timedelta(minutes=10)  # a request has opened the file that it asked for by then
REMOVAL = timedelta(minutes=5)  # an older `removing` mark was left by a process that died


class DamagedBlob(Exception):
    pass


def open_bucket(settings: Settings) -> objects.S3Store:
    url = urlsplit(settings.store_url or "")
    if url.scheme != "s3" or not url.netloc or "@" in url.netloc:
        raise Refusal("SEQUESTER_STORE_URL: write s3://bucket or s3://bucket/prefix.")
    config: objects.S3Config = {"region": settings.store_region}
    if settings.store_access_key and settings.store_secret_key:
        config["access_key_id"] = settings.store_access_key
        config["secret_access_key"] = settings.store_secret_key.get_secret_value()
    elif not settings.store_ambient_credentials:  # with no keys, obstore asks the instance metadata address
        raise Refusal(
            "S3 needs SEQUESTER_STORE_ACCESS_KEY and SEQUESTER_STORE_SECRET_KEY. To use the AWS_* variables or this "
            "machine's own role instead, set SEQUESTER_STORE_AMBIENT_CREDENTIALS=true."
        )
    if endpoint := settings.store_endpoint:
        if not endpoint.startswith(("http://", "https://")):
            raise Refusal("SEQUESTER_STORE_ENDPOINT: write a URL, such as https://s3.example.org.")
        config["endpoint"] = endpoint.rstrip("/")
    return objects.S3Store(
        url.netloc,
        prefix=url.path.strip("/") or None,
        config=config,
        # The default of 30 s covers a whole download, however large.
        client_options={"allow_http": (endpoint or "").startswith("http://"), "timeout": "1d", "read_timeout": "60s"},
        retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=30)},
    )


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise Outage("The blob store does not answer, or refuses this server. Try again in a moment.") from error


def _rounds(blobs: Collection[str]) -> Iterator[list[str]]:
    listed = list(blobs)
    return (listed[start : start + ROUND] for start in range(0, len(listed), ROUND))


def _at_once(request: Callable[[str], T], blobs: Collection[str]) -> dict[str, T]:
    with ThreadPoolExecutor(THREADS) as pool:
        return {blob: got for some in _rounds(blobs) for blob, got in zip(some, pool.map(request, some), strict=True)}


class S3Store(Store):
    def __init__(self, folder: Path, bucket: objects.S3Store) -> None:
        super().__init__(folder, durable=True)  # a copy torn by a power cut would be trusted
        self.bucket = bucket
        self.users = folder / "users"
        self.users.mkdir(exist_ok=True)

    def path(self, blob: str) -> Path:
        self.fetch([blob])
        return self._place(blob)

    def fetch(self, blobs: Iterable[str]) -> None:
        for some in _rounds(self._touch(blobs)):
            with tempfile.TemporaryDirectory(dir=self.incoming) as folder:
                super().adopt_all(_at_once(partial(self._download, Path(folder)), some))

    def enrol(self, installation: str) -> list[str]:
        with _reaching():
            self.bucket.put(own := f"installations/{installation}", b"")
            return [entry["path"] for entry in self.bucket.list("installations").collect() if entry["path"] != own]

    def missing(self, blobs: Collection[str]) -> set[str]:
        with _reaching():
            _at_once(lambda blob: self.bucket.put(f"wanted/{blob}", b""), blobs)
        return self._lost(blobs)

    def adopt_all(self, files: Mapping[str, Path]) -> None:
        def upload(blob: str) -> None:
            self.bucket.put(f"blobs/{blob}", files[blob], chunk_size=PART, max_concurrency=4)

        unsent = set(files)
        while unsent:
            with _reaching():
                _at_once(upload, unsent)
            unsent = self._lost(unsent)
        super().adopt_all(files)

    def blobs(self) -> Iterator[Blob]:
        with _reaching():
            for batch in self.bucket.list("blobs", chunk_size=1000):
                for entry in batch:
                    if HASH.fullmatch(name := entry["path"].removeprefix("blobs/")):
                        yield Blob(name, entry["size"], entry["last_modified"])

    def remove(self, blob: str, *, unused_since: datetime | None = None) -> bool:
        """Remove a blob as `Store.remove` does. Only one process may call this at a time."""
        with _reaching():
            self.bucket.put(f"removing/{blob}", b"")
            stored, wanted = self._modified(f"blobs/{blob}"), self._modified(f"wanted/{blob}")
            # S3 rounds times down to a second.
            used = stored and max(stored, wanted or stored) + timedelta(seconds=1)
            if unused := used is not None and (unused_since is None or used <= unused_since):
                self.bucket.delete(f"blobs/{blob}")
                self.bucket.delete(f"wanted/{blob}")
                super().remove(blob, unused_since=unused_since)
            self.bucket.delete(f"removing/{blob}")
        return unused

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with tempfile.NamedTemporaryFile(dir=self.users) as mark, locked(Path(mark.name)):
            yield

    def trim(self, budget: int) -> None:
        """Drop cached copies, the least recently used first. What is in use stays, even over the budget."""
        unused_since = min([datetime.now(UTC) - RECENT, *self._uses()])
        for blob in sorted(super().blobs(), key=lambda blob: blob.modified, reverse=True):
            if (budget := budget - blob.size) < 0 and blob.modified < unused_since:
                super().remove(blob.hash, unused_since=unused_since)

    def _uses(self) -> Iterator[datetime]:
        """Yield when each `in_use` block began, in any process."""
        for mark in self.users.iterdir():
            with suppress(FileNotFoundError):
                began = datetime.fromtimestamp(mark.stat().st_mtime, UTC)
                if began > datetime.now(UTC) - RECENT or is_held(mark):
                    yield began
                else:
                    mark.unlink()

    def _download(self, folder: Path, blob: str) -> Path:
        digest = hashlib.sha256()
        with _reaching(), (copy := folder / blob).open("wb") as file:
            for chunk in self.bucket.get(f"blobs/{blob}").stream(min_chunk_size=CHUNK):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != blob:
            raise DamagedBlob(f"The bucket's blobs/{blob} does not match its hash. Restore it from a backup.")
        return copy

    def _lost(self, blobs: Collection[str]) -> set[str]:
        """Return the blobs that are not there once any removal that has begun is over."""
        while not self._being_removed().isdisjoint(blobs):
            time.sleep(0.1)
        found = _at_once(lambda blob: self._modified(f"blobs/{blob}"), blobs)
        return {blob for blob, modified in found.items() if modified is None}

    def _being_removed(self) -> set[str]:
        with _reaching():
            marks = self.bucket.list("removing").collect()
        since = datetime.now(UTC) - REMOVAL
        return {mark["path"].removeprefix("removing/") for mark in marks if mark["last_modified"] > since}

    def _modified(self, key: str) -> datetime | None:
        with _reaching(), suppress(FileNotFoundError):
            return self.bucket.head(key)["last_modified"]
        return None
