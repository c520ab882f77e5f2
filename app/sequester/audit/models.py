from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Event(Record):
    __tablename__ = "events"
    __table_args__ = (Index(None, "challenge_id", "id"),)

    challenge_id: Mapped[int | None] = mapped_column(ForeignKey("challenges.id"))
    actor_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none for the host and its workers
    action: Mapped[str]
    details: Mapped[dict[str, Any]]
