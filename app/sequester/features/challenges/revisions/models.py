from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Revision(Record):
    __tablename__ = "revisions"

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    base_id: Mapped[int | None]  # what its author saw: 0 for an empty challenge, and none for a file's revision
    outline: Mapped[dict[str, Any]]
    definition: Mapped[dict[str, Any]]
    sources: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="proposed")  # then "applied" or "dropped"
    changes: Mapped[list[Any]]
    consequences: Mapped[list[Any]]  # of applying it
    warnings: Mapped[list[Any]]  # that hold for as long as it is in effect
    undoes: Mapped[list[Any]]
