from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.background import BackgroundRequest


class Verification(BackgroundRequest):
    __tablename__ = "verifications"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    rerun: Mapped[bool]
    findings: Mapped[dict[str, Any] | None]
