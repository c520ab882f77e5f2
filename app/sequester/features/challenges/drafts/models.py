from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Draft(Record):
    __tablename__ = "drafts"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id"), {"sqlite_autoincrement": True})

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    base_id: Mapped[int | None] = mapped_column(ForeignKey("revisions.id"))  # in effect when it was begun
    text: Mapped[str]
    uploaded: Mapped[str | None]  # the blob of a JSON object: path -> blob

    task: Mapped[str | None]  # "unpacking" or "checking", while a job has it
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str | None]  # what that job found
    checked: Mapped[dict[str, Any] | None]  # the `NewRevision` that it comes to
    revision_id: Mapped[int | None] = mapped_column(ForeignKey("revisions.id"))  # as which it was proposed

    @property
    def subject(self) -> str:
        return f"draft:{self.id}"
