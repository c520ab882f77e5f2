"""The database: SQLite or PostgreSQL, through one code path. Only a request or a task commits."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    URL,
    Connection,
    DateTime,
    Engine,
    MetaData,
    TypeDecorator,
    create_engine,
    event,
    func,
    literal,
    make_url,
    text,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from sequester.errors import Unavailable
from sequester.infra.settings import settings

CONNECTIONS = 20
# A machine that vanishes closes no connection. By default the other end would wait, or keep its locks, for two hours.
KEEPALIVES = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}

log = logging.getLogger(__name__)
_patience = threading.Event()


def now() -> datetime:
    return datetime.now(UTC)


def clock(seconds: float = 0) -> Any:
    """Return, for a statement, the time in so many seconds on the one clock that all machines share."""
    span = timedelta(seconds=seconds)
    return now() + span if engine().name == "sqlite" else func.statement_timestamp() + literal(span)


class Moment(TypeDecorator[datetime]):
    """SQLite forgets zones, so moments are stored in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: Moment,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


@cache
def engine() -> Engine:
    url = make_url(settings().database_url or "sqlite://")
    if url.get_backend_name() != "sqlite":
        return _postgres(url.set(drivername="postgresql+psycopg"))
    url = url.set(database=url.database or str(settings().folder() / "sequester.db"))
    made = create_engine(url, pool_size=CONNECTIONS, connect_args={"timeout": 60}, hide_parameters=True)

    @event.listens_for(made, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return made


def _postgres(url: URL) -> Engine:
    options = {"connect_timeout": 10, "tcp_user_timeout": 60_000, **KEEPALIVES}
    made = create_engine(url, pool_size=CONNECTIONS, pool_pre_ping=True, hide_parameters=True, connect_args=options)

    @event.listens_for(made, "do_connect")
    def connect(dialect: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        while True:
            try:
                connection = dialect.connect(*arguments, **keywords)
            except dialect.loaded_dbapi.OperationalError as error:
                if not _patience.is_set():
                    raise
                log.warning("Waiting for the database: %s", str(error).splitlines()[0])
                time.sleep(min(2, settings().lease_seconds / 4))
            else:
                connection.execute("".join(f"SET tcp_{name} = {value};" for name, value in KEEPALIVES.items()))
                connection.commit()
                return connection

    return made


@contextmanager
def patiently() -> Iterator[None]:
    """Make each transaction that begins in the block, in any thread, wait for a database that is down."""
    _patience.set()
    try:
        yield
    finally:
        _patience.clear()


@contextmanager
def reached() -> Iterator[Connection]:
    """Connect for a command, or raise a reason that its user can read."""
    try:
        connection = engine().connect()
    except (ArgumentError, ValueError) as error:  # their text may hold the password
        raise Unavailable("SEQUESTER_DATABASE_URL: write postgresql://USER:PASSWORD@HOST/DATABASE.") from error
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise Unavailable(f"Cannot open the database: {reason}. Start it, or check SEQUESTER_DATABASE_URL.") from error
    with connection:
        yield connection


@contextmanager
def transaction() -> Iterator[Session]:
    with Session(engine(), expire_on_commit=False) as db:
        yield db
        db.commit()


@contextmanager
def snapshot() -> Iterator[Connection]:
    """Give a connection that reads all tables as they were at one moment."""
    with engine().connect() as connection:
        if engine().name == "sqlite":
            connection.execute(text("BEGIN"))  # the driver begins none for reading
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def lock(db: Session, row: Record) -> None:
    """Hold the row until the transaction ends, and read everything again.

    A write that changes nothing does it on both databases: SQLite has no SELECT FOR UPDATE.
    """
    table = type(row)
    touch = update(table).where(table.id == row.id).values(created_at=table.created_at)
    db.execute(touch, execution_options={"synchronize_session": False})
    db.expire_all()


def insert_new(db: Session, table: type[Base], rows: list[dict[str, Any]]) -> None:
    """Insert the rows that are not there yet."""
    if rows:
        insert = sqlite.insert if engine().name == "sqlite" else postgresql.insert
        db.execute(insert(table).on_conflict_do_nothing(), rows)
