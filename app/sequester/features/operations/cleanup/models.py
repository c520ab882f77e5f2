from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Base


class Orphan(Base):
    """A blob that no cleanup has found a reference to for some time."""

    __tablename__ = "orphans"

    blob: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime]


class Installation(Base):
    """One row, which names this database to the blob store. A restored copy gets a new name."""

    __tablename__ = "installation"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
