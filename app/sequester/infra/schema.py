"""Which migrations a database has had, and which this version knows."""

from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from sequester.infra.migrate import alembic_config


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def known_revisions(connection: Connection) -> list[str]:
    """Return the migrations that this version has, the newest first."""
    return [script.revision for script in ScriptDirectory.from_config(alembic_config(connection)).walk_revisions()]
