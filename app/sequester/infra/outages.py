"""Faults that are no job's doing, and pass."""

import errno

from sqlalchemy.exc import DBAPIError

from sequester.errors import Outage


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_outage(error: BaseException) -> bool:
    if isinstance(error, DBAPIError):
        postgres, sqlite = (getattr(error.orig, name, None) for name in ("sqlstate", "sqlite_errorname"))
        return error.connection_invalidated or postgres == "53100" or sqlite in ("SQLITE_FULL", "SQLITE_BUSY")
    return isinstance(error, Outage) or is_full_disk(error)
