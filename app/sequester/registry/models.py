from sqlalchemy import BigInteger, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Upload(Record):
    """Its bytes are in a file on the API's host, whose size is the offset."""

    __tablename__ = "uploads"

    name: Mapped[str] = mapped_column(unique=True)
    owner: Mapped[str] = mapped_column(index=True)
    length: Mapped[int] = mapped_column(BigInteger)
    resume_key: Mapped[str | None]


class Holding(Record):
    """That an owner sent a blob. To anyone else it is absent."""

    __tablename__ = "holdings"
    __table_args__ = (UniqueConstraint("owner", "blob"),)

    owner: Mapped[str]
    blob: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)


class StoredImage(Record):
    __tablename__ = "images"
    __table_args__ = (UniqueConstraint("owner", "digest"),)

    owner: Mapped[str]
    digest: Mapped[str]
    manifest: Mapped[bytes]  # a packed `Image`
