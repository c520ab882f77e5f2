"""The installation's blob store."""

from functools import cache

from sequester.infra.settings import settings
from sequester.store import Store


@cache
def store() -> Store:
    return Store(settings().folder("blobs"))
