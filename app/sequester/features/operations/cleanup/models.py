from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Base


class Orphan(Base):
    """A blob that no clean-up has found a reference to for some time."""

    __tablename__ = "orphans"

    blob: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime]


class Contents(Base):
    """The hashes that a blob holds. A blob never changes, so it is read once."""

    __tablename__ = "blob_contents"

    blob: Mapped[str] = mapped_column(primary_key=True)
    hashes: Mapped[bytes]  # 32 bytes each


class Installation(Base):
    """One row, which names this database to the blob store. A restored copy draws a name of its own."""

    __tablename__ = "installation"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
