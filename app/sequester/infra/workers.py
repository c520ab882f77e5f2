"""Which workers are up, and what they can do."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra import broker, jobs
from sequester.infra.database import Base, clock
from sequester.infra.settings import settings


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queues: Mapped[list[Any]]
    device: Mapped[str]
    hardware: Mapped[str | None]  # its GPU and CUDA version, for teams to build against
    no_engine: Mapped[str | None]  # why it cannot run containers
    paused: Mapped[str | None]  # why it takes no containers, or no jobs at all, for now. Teams read it
    memory: Mapped[int] = mapped_column(BigInteger, default=0)  # the most that it gives a container
    cpus: Mapped[float] = mapped_column(default=0)
    busy: Mapped[bool]
    seen_at: Mapped[datetime]


def leave(db: Session, name: str) -> None:
    gone = delete(Worker).where((Worker.name == name) | (Worker.seen_at < clock(-86_400)))
    db.execute(gone, execution_options={"synchronize_session": False})


def alive(db: Session) -> list[Worker]:
    recently = clock(-settings().lease_seconds)
    return list(db.scalars(select(Worker).where(Worker.seen_at > recently).order_by(Worker.name)))


def why_no_engine(db: Session, queue: str) -> str | None:
    """Return the reason if workers serve the queue but none of them can run a container."""
    reasons = [worker.no_engine for worker in alive(db) if queue in worker.queues]
    return reasons[0] if reasons and all(reasons) else None


def why_stuck(db: Session, job: jobs.Job) -> str | None:
    able = [worker for worker in alive(db) if job.queue in worker.queues]
    if not able:
        return "No worker with a GPU is up." if job.queue == "gpu" else "No worker is up."
    if job.needs_engine and not (able := [worker for worker in able if not worker.no_engine]):
        return "No worker can run containers."
    if all(worker.paused for worker in able):
        return able[0].paused
    if not any(worker.paused or (worker.memory >= job.memory and worker.cpus >= job.cpus) for worker in able):
        return f"No worker has the {job.memory / 2**30:.3g} GiB of memory and {job.cpus:g} CPUs that this track gives."
    return None


def wake_idle(db: Session) -> None:
    """Wake idle workers, in case a message was lost or a worker died. A busy one looks for its next job by itself."""
    broker.wake(jobs.due_queues(db) & {queue for worker in alive(db) if not worker.busy for queue in worker.queues})
