"""Work that someone asks for and then waits on, such as a report. It ends with a result or with a reason."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra import jobs, workers
from sequester.infra.database import Record

Status = Literal["waiting", "ready", "failed"]


class BackgroundRequest(Record):
    __abstract__ = True

    status: Mapped[str] = mapped_column(default="waiting")
    problem: Mapped[str | None]

    @property
    def subject(self) -> str:
        return f"{self.__tablename__}:{self.id}"


class RequestView(BaseModel):
    id: int
    created_at: datetime
    status: Status
    problem: str | None  # why it failed
    stuck: str | None  # why no worker takes it


def place(db: Session, kind: str, request: BackgroundRequest, **options: Any) -> None:
    """Store the request and add its job. The options are those of `jobs.add`."""
    db.add(request)
    db.flush()
    jobs.add(db, kind, {"order_id": request.id}, subject=request.subject, **options)


def state(db: Session, request: BackgroundRequest) -> dict[str, Any]:
    """Return the fields of a `RequestView`."""
    waiting = jobs.waiting(db, request.subject) if request.status == "waiting" else None
    stuck = waiting and workers.why_stuck(db, waiting[0])
    return {name: getattr(request, name) for name in ("id", "created_at", "status", "problem")} | {"stuck": stuck}
