import secrets
from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Commitment(Record):
    """Never changed or removed once it is published."""

    __tablename__ = "commitments"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"), index=True)
    published_at: Mapped[datetime]  # still to come while the phase waits to open
    salt: Mapped[str] = mapped_column(default=secrets.token_hex)
    statement: Mapped[str]
