"""Which workers are up, and what they can do."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra import broker, jobs
from sequester.infra.database import Table, now
from sequester.infra.settings import settings


class Worker(Table):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queues: Mapped[list[Any]]
    device: Mapped[str]
    hardware: Mapped[str | None]  # its GPU and CUDA version, for teams to build against
    no_engine: Mapped[str | None]  # why it cannot run containers
    busy: Mapped[bool]
    seen_at: Mapped[datetime]


def leave(db: Session, name: str) -> None:
    db.execute(delete(Worker).where((Worker.name == name) | (Worker.seen_at < now() - timedelta(days=1))))


def alive(db: Session) -> list[Worker]:
    recently = now() - timedelta(seconds=settings().lease_seconds)
    return list(db.scalars(select(Worker).where(Worker.seen_at > recently).order_by(Worker.name)))


def why_no_engine(db: Session, queue: str) -> str | None:
    """The reason, where workers serve the queue but none of them can run a container."""
    reasons = [worker.no_engine for worker in alive(db) if queue in worker.queues]
    return reasons[0] if reasons and all(reasons) else None


def why_stuck(db: Session, job: jobs.Job) -> str | None:
    if not any(job.queue in worker.queues for worker in alive(db)):
        return "No worker with a GPU is up." if job.queue == "gpu" else "No worker is up."
    return "No worker can run containers." if job.needs_engine and why_no_engine(db, job.queue) else None


def wake_idle(db: Session) -> None:
    """Makes up for lost messages and dead workers. A busy worker looks for its next job by itself."""
    broker.wake(jobs.due_queues(db) & {queue for worker in alive(db) if not worker.busy for queue in worker.queues})
