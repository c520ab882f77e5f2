from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Event(Record):
    __tablename__ = "events"

    challenge_id: Mapped[int | None] = mapped_column(ForeignKey("challenges.id"), index=True)
    actor_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none for the host and its workers
    action: Mapped[str]
    details: Mapped[dict[str, Any]]
