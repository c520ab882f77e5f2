"""The database: SQLite or PostgreSQL, through one code path. Only a request or a task commits."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Engine, MetaData, TypeDecorator, create_engine, event, make_url, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from sequester.infra.settings import settings

CONNECTIONS = 20


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """SQLite forgets zones, so moments are stored in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Table(DeclarativeBase):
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


class Record(Table):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


@cache
def engine() -> Engine:
    url = make_url(settings().database_url or "sqlite://")
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, pool_size=CONNECTIONS, pool_pre_ping=True, hide_parameters=True)
    url = url.set(database=url.database or str(settings().folder() / "sequester.db"))
    made = create_engine(url, pool_size=CONNECTIONS, connect_args={"timeout": 60}, hide_parameters=True)

    @event.listens_for(made, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return made


@contextmanager
def transaction() -> Iterator[Session]:
    with Session(engine(), expire_on_commit=False) as db:
        yield db
        db.commit()


def lock(db: Session, row: Record) -> None:
    """Holds the row until the transaction ends, and reads everything afresh.

    A write that changes nothing does it on both databases: SQLite has no SELECT FOR UPDATE.
    """
    table = type(row)
    touch = update(table).where(table.id == row.id).values(created_at=table.created_at)
    db.execute(touch, execution_options={"synchronize_session": False})
    db.expire_all()


def insert_new(db: Session, table: type[Table], rows: list[dict[str, Any]]) -> None:
    """Inserts the rows that are not there yet."""
    if rows:
        insert = sqlite.insert if engine().name == "sqlite" else postgresql.insert
        db.execute(insert(table).on_conflict_do_nothing(), rows)
