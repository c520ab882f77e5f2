from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Source(Record):
    """A dataset or a judge. It never changes: other files or settings make another source."""

    __tablename__ = "sources"
    __table_args__ = (UniqueConstraint("challenge_id", "key"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    kind: Mapped[str]  # "datasets" or "judges"
    key: Mapped[str]
    definition: Mapped[dict[str, Any]]
    files: Mapped[str]  # the blob of a JSON object: portable path -> blob
    format_version: Mapped[int] = mapped_column(default=2)  # whose defaults filled in its definition
    status: Mapped[str] = mapped_column(default="preparing")  # then "ready" or "failed"
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str | None]
    facts: Mapped[dict[str, Any]] = mapped_column(default=dict)  # what preparing it found out
