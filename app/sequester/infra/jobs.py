"""The queue of record. A job is a row until it is finished or cancelled, and a worker holds it by a lease."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Index, delete, event, func, select, tuple_, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra import broker
from sequester.infra.database import Record, now
from sequester.infra.settings import settings

Queue = Literal["light", "cpu", "gpu"]


class Job(Record):
    __tablename__ = "jobs"
    # An id is never used again, or a stale lease could match a new job.
    __table_args__ = (Index(None, "queue", "priority", "turn", "id"), {"sqlite_autoincrement": True})

    kind: Mapped[str]
    key: Mapped[str] = mapped_column(index=True)  # jobs with one key would do the same work
    arguments: Mapped[dict[str, Any]]
    subject: Mapped[str] = mapped_column(index=True)  # what the work is for, such as `submission:7`
    queue: Mapped[str]
    needs_engine: Mapped[bool]
    priority: Mapped[int]
    team_id: Mapped[int | None] = mapped_column(index=True)
    turn: Mapped[int]
    attempt: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    free_at: Mapped[datetime] = mapped_column(default=now)  # the end of the lease, or of the pause before a retry


ORDER = (Job.priority, Job.turn, Job.id)


@dataclass(frozen=True)
class Lease:
    id: int
    attempt: int
    kind: str
    arguments: dict[str, Any]


class LeaseLost(Exception):
    """The job was cancelled, or another worker has it now. Nothing may be written for it."""


def add(
    db: Session,
    kind: str,
    arguments: dict[str, Any],
    *,
    subject: str,
    key: str = "",
    queue: Queue = "light",
    priority: int = 0,
    team_id: int | None = None,
    needs_engine: bool = False,
) -> None:
    """Adds the job unless the same work is already waiting or under way."""
    key = f"{kind}:{subject}:{key}"
    if db.scalar(select(Job.id).where(Job.key == key).limit(1)):
        return
    turn = _next_turn(db, queue, priority, team_id)
    place = {"queue": queue, "priority": priority, "team_id": team_id, "turn": turn, "needs_engine": needs_engine}
    db.add(Job(kind=kind, key=key, arguments=arguments, subject=subject, **place))
    db.info.setdefault("queues", set()).add(queue)


def _next_turn(db: Session, queue: Queue, priority: int, team_id: int | None) -> int:
    """A team's job joins the round after its last one, so each team is served once before any is served twice."""
    if queue == "light":
        return 0
    rounds = select(func.min(Job.turn), func.max(Job.turn).filter(Job.team_id == team_id))
    current, own = db.execute(rounds.where(Job.queue == queue, Job.priority == priority)).one()
    return int(current or 0) if own is None else int(own) + 1


@event.listens_for(Session, "after_commit")
def _wake_workers(db: Session) -> None:
    broker.wake(db.info.pop("queues", ()))


def claim(db: Session, worker: str, queues: Sequence[str], *, has_engine: bool) -> Lease | None:
    best = select(Job.id).where(Job.queue.in_(queues), Job.free_at <= now()).order_by(*ORDER).limit(1)
    if not has_engine:
        best = best.where(~Job.needs_engine)
    taken = db.execute(
        update(Job)
        .where(Job.id == best.with_for_update(skip_locked=True).scalar_subquery())
        .values(worker=worker, attempt=Job.attempt + 1, free_at=_after(settings().lease_seconds))
        .returning(Job.id, Job.attempt, Job.kind, Job.arguments),
        execution_options={"synchronize_session": False},
    ).first()
    return Lease(*taken) if taken else None


def renew(db: Session, lease: Lease) -> None:
    _while_held(db, update(Job).values(free_at=_after(settings().lease_seconds)), lease)


def finish(db: Session, lease: Lease) -> None:
    """Call it in the transaction that writes the result, so that exactly one attempt counts."""
    _while_held(db, delete(Job), lease)


def retry(db: Session, lease: Lease) -> None:
    pause = min(settings().lease_seconds, 4.0 ** min(lease.attempt - 1, 8))
    _while_held(db, update(Job).values(worker=None, free_at=_after(pause)), lease)


def release(db: Session, worker: str) -> None:
    """For a worker that was told to stop: its attempt does not count."""
    db.execute(update(Job).filter_by(worker=worker).values(worker=None, attempt=Job.attempt - 1, free_at=now()))


def _while_held(db: Session, statement: Any, lease: Lease) -> None:
    held = statement.where(Job.id == lease.id, Job.attempt == lease.attempt, Job.worker.is_not(None))
    if db.scalar(held.returning(Job.id), execution_options={"synchronize_session": False}) is None:
        raise LeaseLost


def _after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def cancel(db: Session, subject: str) -> None:
    """The worker that has one of these jobs finds out when it next renews its lease."""
    db.execute(delete(Job).where(Job.subject == subject))


def count(db: Session, *conditions: ColumnElement[bool]) -> int:
    return db.scalar(select(func.count(Job.id)).where(*conditions)) or 0


def waiting(db: Session, subject: str) -> tuple[Job, int] | None:
    """The subject's job that no worker has, and its place in the queue, from 1."""
    job = db.scalar(select(Job).where(Job.subject == subject, Job.worker.is_(None)).order_by(*ORDER).limit(1))
    if job is None:
        return None
    ahead = tuple_(*ORDER) < (job.priority, job.turn, job.id)
    return job, 1 + count(db, Job.queue == job.queue, Job.worker.is_(None), ahead)


def due_queues(db: Session) -> set[str]:
    return set(db.scalars(select(Job.queue).where(Job.free_at <= now()).distinct()))
