"""Brings the database's schema up to date."""

import fcntl

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, text

from sequester.infra.database import engine, reached
from sequester.infra.settings import settings


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sequester_migrations:.")
    return config


def migrate() -> None:
    """Apply the missing migrations, each whole or not at all. Several processes may call this at once."""
    with (settings().folder() / "migrate.lock").open("w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        with reached() as connection:
            if engine().name == "sqlite":
                # SQLite alters a table by copying it, and dropping the old one must not cascade.
                connection.execute(text("PRAGMA foreign_keys = OFF"))
                connection.execute(text("BEGIN IMMEDIATE"))
            else:
                connection.execute(text("SELECT pg_advisory_xact_lock(20190616)"))
            command.upgrade(alembic_config(connection), "head")
            connection.commit()
            connection.invalidate()
