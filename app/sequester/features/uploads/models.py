from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.containers.image import Image
from sequester.infra.database import Record
from sequester.storage.packing import unpack


class Upload(Record):
    """Its bytes are in a file on the API's host, whose size is the offset."""

    __tablename__ = "uploads"

    name: Mapped[str] = mapped_column(unique=True)
    owner: Mapped[str] = mapped_column(index=True)
    length: Mapped[int] = mapped_column(BigInteger)  # a push states none, so there it grows ahead of the bytes
    resume_key: Mapped[str | None]
    became: Mapped[list[Any] | None]  # the digests that it gave, kept for a request that is repeated


class Holding(Record):
    """That an owner sent a blob. To anyone else it is absent."""

    __tablename__ = "holdings"
    __table_args__ = (UniqueConstraint("owner", "blob"),)

    owner: Mapped[str]
    blob: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)


class ContainerImage(Record):
    """A deleted one keeps its row, which submissions point to, and loses its layers."""

    __tablename__ = "images"
    __table_args__ = (UniqueConstraint("owner", "digest"),)

    owner: Mapped[str]
    digest: Mapped[str]
    manifest: Mapped[bytes]  # a packed `Image`
    deleted: Mapped[bool] = mapped_column(default=False)

    tags: Mapped[list["Tag"]] = relationship(order_by="Tag.name", viewonly=True)

    @property
    def image(self) -> Image:
        return unpack(self.manifest, Image)


class PushedManifest(Record):
    """An OCI manifest or index. Its bytes are the blob `digest`."""

    __tablename__ = "manifests"
    __table_args__ = (UniqueConstraint("owner", "digest"),)

    owner: Mapped[str]
    digest: Mapped[str]
    media_type: Mapped[str]
    blobs: Mapped[list[Any]]  # itself, and all that it leads to
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))  # none for attestations and other platforms


class Tag(Record):
    __tablename__ = "tags"
    __table_args__ = (UniqueConstraint("owner", "name"),)

    owner: Mapped[str]
    name: Mapped[str]  # NAME:TAG
    manifest: Mapped[str]
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)


class BaseImage(Record):
    """An image that the organizers offer to build on. Every team of the challenge may use its layers."""

    __tablename__ = "bases"
    __table_args__ = (UniqueConstraint("challenge_id", "name"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    name: Mapped[str]
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))

    stored: Mapped[ContainerImage] = relationship(lazy="joined")
