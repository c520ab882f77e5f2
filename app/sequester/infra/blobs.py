"""The installation's blob store."""

from functools import cache

from sequester.infra.settings import settings
from sequester.store import Store


@cache
def store() -> Store:
    if not settings().store_url:
        return Store(settings().folder("blobs"), durable=True)
    from sequester.infra.s3 import S3Store, open_bucket

    # Not in "blobs": there, the only copies from before a move to S3 would be trimmed as a cache.
    return S3Store(settings().folder("cache"), open_bucket(settings()))
