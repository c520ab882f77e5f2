"""The installation's blob store."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import cache

from sequester.infra.settings import settings
from sequester.storage.store import Store


@cache
def store() -> Store:
    if not settings().store_url:
        return Store(settings().folder("blobs"), durable=True)
    from sequester.infra.s3 import S3Store, open_bucket

    # Not in "blobs": there, the only copies from before a move to S3 would be trimmed as a cache.
    return S3Store(settings().folder("cache"), open_bucket(settings()))


def free_disk() -> int:
    """Return the free bytes of the home's disk or of the store's, whichever has fewer."""
    return min(shutil.disk_usage(folder).free for folder in (settings().folder(), store().folder))


def disk_is_low() -> bool:
    return free_disk() < settings().disk_reserve


def tidy(*, urgent: bool = False) -> None:
    """Remove temporary files and cached copies from this machine's disk."""
    store().drop_leftovers(datetime.now(UTC) - timedelta(seconds=settings().grace_seconds))
    store().trim(0 if urgent else settings().cache_budget)
