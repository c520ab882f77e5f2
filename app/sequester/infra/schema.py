"""Which migrations a database has had, and which this version knows."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import ArgumentError, DBAPIError

from sequester.errors import Unavailable
from sequester.infra.database import engine
from sequester.infra.migrate import alembic_config


@contextmanager
def reached() -> Iterator[Connection]:
    """A connection for a command, whose user should read why there is none."""
    try:
        connection = engine().connect()
    except (ArgumentError, ValueError) as error:  # their text may hold the password
        raise Unavailable("SEQUESTER_DATABASE_URL: write postgresql://USER:PASSWORD@HOST/DATABASE.") from error
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise Unavailable(f"Cannot open the database: {reason}. Start it, or check SEQUESTER_DATABASE_URL.") from error
    with connection:
        yield connection


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def known_revisions(connection: Connection) -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory.from_config(alembic_config(connection)).walk_revisions()]
