"""Every table to a file and back. The schema is read from the database, so this knows no table's columns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from alembic import command
from sqlalchemy import JSON, Connection, DateTime, MetaData, Table, event, inspect, select, text
from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session
from sqlalchemy.schema import AddConstraint, DropConstraint

from sequester.errors import Conflict, Refusal
from sequester.infra import jobs
from sequester.infra.database import Moment, engine, snapshot
from sequester.infra.migrate import alembic_config, migrate
from sequester.infra.schema import revision_of
from sequester.storage.store import file_hash

# Alembic keeps the first. The others are about processes and half-sent files, which a backup does not bring back.
LEFT_OUT = ("alembic_version", "workers", "uploads", "installation")
ROOTS = ("users", "challenges")  # all that is worth keeping belongs to one of these
ROWS_A_FRAME = 200
LENGTH = 8


@dataclass(frozen=True)
class Dump:
    """One table's file: frames of MessagePack rows, each after its length."""

    columns: list[str]
    rows: int
    hash: str
    last_id: int | None  # which may be of a deleted row, and must not be given again


def write(folder: Path) -> tuple[str, dict[str, Dump]]:
    """Write all tables as they were at one moment, and return them with the schema's revision."""
    with snapshot() as connection:
        revision = revision_of(connection) or ""
        return revision, {name: _dump(connection, table, folder / name) for name, table in _tables(connection).items()}


def require_empty(connection: Connection) -> None:
    for name in filter(inspect(connection).has_table, ROOTS):
        if connection.scalar(text(f"SELECT 1 FROM {name} LIMIT 1")):
            raise Conflict(
                f"This installation already has {name}, so nothing was restored. "
                "Restore to a new --home, or to an empty database."
            )


def read(folder: Path, revision: str, dumps: Mapping[str, Dump]) -> None:
    """Load the tables under the schema that they had, and then migrate them. If any step fails, nothing is loaded."""
    migrate()
    with _alone() as connection:
        require_empty(connection)
        if revision_of(connection) != revision:
            _reflected(connection).drop_all(connection)
            command.upgrade(alembic_config(connection), revision)
        tables = _tables(connection)
        if {name: set(t.c.keys()) for name, t in tables.items()} != {name: set(d.columns) for name, d in dumps.items()}:
            raise Refusal(f"The backup's tables are not those of schema {revision}. Use the version that made it.")
        with _references_checked_last(connection, tables):
            for name, table in tables.items():
                _load(connection, table, folder / name, dumps[name])
        command.upgrade(alembic_config(connection), "head")
        db = Session(connection)
        for worker in db.scalars(select(jobs.Job.worker).distinct()).all():
            if worker:
                jobs.release(db, worker)


def _reflected(connection: Connection) -> MetaData:
    schema = MetaData()

    @event.listens_for(schema, "column_reflect")
    def as_the_models_do(_inspector: Any, _table: Any, column: dict[str, Any]) -> None:
        if isinstance(column["type"], DateTime):
            column["type"] = Moment()
        elif isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    schema.reflect(connection)
    return schema


def _tables(connection: Connection) -> dict[str, Table]:
    return {name: table for name, table in sorted(_reflected(connection).tables.items()) if name not in LEFT_OUT}


def _dump(connection: Connection, table: Table, path: Path) -> Dump:
    count = 0
    with path.open("wb") as file:
        for rows in connection.execute(select(table).execution_options(yield_per=ROWS_A_FRAME)).partitions():
            frame = msgspec.msgpack.encode([tuple(row) for row in rows])
            file.writelines([len(frame).to_bytes(LENGTH), frame])
            count += len(rows)
    return Dump([str(column.name) for column in table.c], count, file_hash(path), _last_id(connection, table))


def _load(connection: Connection, table: Table, path: Path, dump: Dump) -> None:
    connection.execute(table.delete())
    with path.open("rb") as file:
        while length := int.from_bytes(file.read(LENGTH)):
            rows = [dict(zip(dump.columns, row, strict=True)) for row in msgspec.msgpack.decode(file.read(length))]
            try:
                connection.execute(table.insert(), rows)
            except DataError as error:
                raise Refusal(
                    f"This database cannot hold a value of the table {table.name}: {error.orig}. Nothing was restored. "
                    "Correct the row in the old database, and back it up again."
                ) from error
    _continue_ids(connection, table, dump.last_id or 0)


def _last_id(connection: Connection, table: Table) -> int | None:
    if "id" not in table.c:
        return None
    if engine().name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id')::regclass)"
    last: int | None = connection.scalar(text(query), {"name": table.name})
    return last


def _continue_ids(connection: Connection, table: Table, last: int) -> None:
    if "id" not in table.c or table.c.id.type.python_type is not int:
        return
    last = max(last, connection.scalar(select(table.c.id).order_by(table.c.id.desc()).limit(1)) or 0)
    values = {"name": table.name, "last": last}
    if engine().name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    elif last:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)


@contextmanager
def _alone() -> Iterator[Connection]:
    """Open a transaction during which nobody else writes."""
    with engine().connect() as connection:
        try:
            if engine().name == "sqlite":
                connection.execute(text("PRAGMA foreign_keys = OFF"))
                connection.execute(text("BEGIN IMMEDIATE"))
            else:
                names = map(engine().dialect.identifier_preparer.format_table, _tables(connection).values())
                connection.execute(text(f"LOCK TABLE {', '.join(names)} IN EXCLUSIVE MODE"))
            yield connection
            connection.commit()
        finally:
            connection.invalidate()


@contextmanager
def _references_checked_last(connection: Connection, tables: Mapping[str, Table]) -> Iterator[None]:
    """Check foreign keys only at the end, so that a row may come before the rows that it refers to."""
    dangling = Refusal("Some of the backup's rows refer to rows that it lacks. Restore another snapshot.")
    if engine().name == "sqlite":
        yield
        if connection.execute(text("PRAGMA foreign_key_check")).first():
            raise dangling
        return
    keys = [key for table in tables.values() for key in table.foreign_key_constraints]
    for key in keys:
        connection.execute(DropConstraint(key))
    yield
    try:
        for key in keys:
            connection.execute(AddConstraint(key))
    except IntegrityError as error:
        raise dangling from error
