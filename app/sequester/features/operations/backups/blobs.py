"""Copies blobs between stores, checking each against its hash."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from sequester.infra.s3 import DamagedBlob
from sequester.infra.settings import settings
from sequester.storage.store import Batch, Store, file_hash

THREADS = 8
ROUND = 256
TRIM_SECONDS = 60


@dataclass
class Copied:
    new: int = 0
    missing: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)


def sizes(store: Store) -> dict[str, int]:
    return {blob.hash: blob.size for blob in store.blobs()}


def copy(wanted: Mapping[str, int], source: Store, target: Store) -> Copied:
    """Copy the `wanted` blobs, which come with their sizes. One that the target has at that size is not read."""

    def send(blob: str) -> None:
        try:
            with source.path(blob).open("rb") as file:
                if batch.put(file) != blob:
                    copied.damaged.append(blob)
        except DamagedBlob:
            copied.damaged.append(blob)
        except FileNotFoundError:
            if source.has(blob):
                raise
            copied.missing.append(blob)

    held, copied, trimmed = sizes(target), Copied(), time.monotonic()
    lacking = [blob for blob, size in wanted.items() if held.get(blob) != size]
    with Batch(target) as batch, ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(lacking), ROUND):
            with suppress(DamagedBlob, FileNotFoundError):  # `send` finds out which
                source.fetch(lacking[start : start + ROUND])
            list(pool.map(send, lacking[start : start + ROUND]))
            # All that goes to or from S3 passes through its cache.
            if time.monotonic() - trimmed > TRIM_SECONDS:
                for store in (source, target):
                    store.trim(settings().cache_budget)
                trimmed = time.monotonic()
    copied.new = len(lacking) - len(copied.missing) - len(copied.damaged)
    return copied


def set_aside_damaged(store: Store) -> list[str]:
    """Read every blob, and rename the damaged ones so that the next copy replaces them."""
    damaged = [blob for blob in sizes(store) if file_hash(store.path(blob)) != blob]
    for blob in damaged:
        store.path(blob).replace(store.path(blob).with_suffix(".damaged"))
    return damaged
