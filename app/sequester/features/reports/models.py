from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.background import BackgroundRequest


class Report(BackgroundRequest):
    __tablename__ = "reports"

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"), index=True)
    confidential: Mapped[bool]
    images: Mapped[list[Any]]  # TRACK/PHASE, or TRACK/PHASE/ITEM
    blob: Mapped[str | None]  # the zip
    left_out: Mapped[list[Any]] = mapped_column(default=list)
