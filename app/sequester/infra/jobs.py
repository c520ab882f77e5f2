"""The queue of record. A job is a row until it is finished or cancelled, and a worker holds it by a lease."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Index, delete, event, func, select, tuple_, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra import broker
from sequester.infra.database import Record, clock, now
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
    memory: Mapped[int] = mapped_column(BigInteger, default=0)  # what its container may use
    cpus: Mapped[float] = mapped_column(default=0)
    priority: Mapped[int]
    team_id: Mapped[int | None] = mapped_column(index=True)
    turn: Mapped[int]
    attempt: Mapped[int] = mapped_column(default=0)  # only ever grows, so that no two leases are alike
    excused: Mapped[int] = mapped_column(default=0)  # attempts that do not count against the limit
    worker: Mapped[str | None]
    free_at: Mapped[datetime] = mapped_column(default=now)  # the end of the lease, or of the pause before a retry


ORDER = (Job.priority, Job.turn, Job.id)


@dataclass(frozen=True)
class Lease:
    id: int
    attempt: int
    counted: int  # attempts so far, with this one and without the excused
    kind: str
    arguments: dict[str, Any]


class Size(NamedTuple):
    """What a container may use, or the most that a worker can give one."""

    memory: int = 0
    cpus: float = 0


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
    container: tuple[int, float] | None = None,
) -> None:
    """Add the job unless the same work is already waiting or under way. `container` is the `Size` of one."""
    key = f"{kind}:{subject}:{key}"
    if db.scalar(select(Job.id).where(Job.key == key).limit(1)):
        return
    turn = _next_turn(db, queue, priority, team_id)
    place = {"queue": queue, "priority": priority, "team_id": team_id, "turn": turn, "free_at": clock()}
    needs = {"needs_engine": container is not None, **Size(*container or ())._asdict()}
    db.add(Job(kind=kind, key=key, arguments=arguments, subject=subject, **place, **needs))
    db.info.setdefault("queues", set()).add(queue)


def _next_turn(db: Session, queue: Queue, priority: int, team_id: int | None) -> int:
    """Put a team's job in the round after its last one, so that each team is served once before any is served twice.

    It joins no round before the oldest job's, or teams that send one job at a time could keep a round open forever.
    """
    if queue == "light":
        return 0
    turns = select(Job.turn).filter_by(queue=queue, priority=priority).limit(1)
    current = db.scalar(turns.order_by(Job.id)) or 0
    own = db.scalar(turns.filter_by(team_id=team_id).order_by(Job.turn.desc()))
    return current if own is None else max(current, own + 1)


@event.listens_for(Session, "after_commit")
def _wake_workers(db: Session) -> None:
    broker.wake(db.info.pop("queues", ()))


def claim(db: Session, worker: str, queues: Sequence[str], *, offer: Size | None, take_over: bool) -> Lease | None:
    """Lease the next job of these queues.

    With no `offer`, it takes no job that runs a container. With `take_over`, it also takes one whose lease has run out.
    """
    fits = (Job.memory <= offer.memory) & (Job.cpus <= offer.cpus) if offer else ~Job.needs_engine
    best = select(Job.id).where(Job.queue.in_(queues), Job.free_at <= clock(), fits).order_by(*ORDER).limit(1)
    if not take_over:
        best = best.where(Job.worker.is_(None))
    taken = db.execute(
        update(Job)
        .where(Job.id == best.with_for_update(skip_locked=True).scalar_subquery())
        .values(worker=worker, attempt=Job.attempt + 1, free_at=clock(settings().lease_seconds))
        .returning(Job.id, Job.attempt, Job.attempt - Job.excused, Job.kind, Job.arguments),
        execution_options={"synchronize_session": False},
    ).first()
    return Lease(*taken) if taken else None


def renew(db: Session, lease: Lease) -> None:
    _while_held(db, update(Job).values(free_at=clock(settings().lease_seconds)), lease)


def finish(db: Session, lease: Lease) -> None:
    """Remove the job. Call it in the transaction that writes the result, so that exactly one attempt counts."""
    _while_held(db, delete(Job), lease)


def retry(db: Session, lease: Lease) -> None:
    pause = min(settings().lease_seconds, 4.0 ** min(lease.counted - 1, 8))
    _while_held(db, update(Job).values(worker=None, free_at=clock(pause)), lease)


def release(db: Session, worker: str, pause: float = 0) -> None:
    """Put the worker's jobs back in the queue. That attempt does not count."""
    handed_back = (
        update(Job).filter_by(worker=worker).values(worker=None, excused=Job.excused + 1, free_at=clock(pause))
    )
    db.execute(handed_back, execution_options={"synchronize_session": False})


def _while_held(db: Session, statement: Any, lease: Lease) -> None:
    held = statement.where(Job.id == lease.id, Job.attempt == lease.attempt, Job.worker.is_not(None))
    if db.scalar(held.returning(Job.id), execution_options={"synchronize_session": False}) is None:
        raise LeaseLost


def cancel(db: Session, subject: str) -> None:
    """Remove the subject's jobs. A worker that has one finds out when it next renews its lease."""
    db.execute(delete(Job).where(Job.subject == subject))


def count(db: Session, *conditions: ColumnElement[bool]) -> int:
    return db.scalar(select(func.count(Job.id)).where(*conditions)) or 0


def waiting(db: Session, subject: str) -> tuple[Job, int] | None:
    """Return the subject's job that no worker has, and its place in the queue, from 1."""
    job = db.scalar(select(Job).where(Job.subject == subject, Job.worker.is_(None)).order_by(*ORDER).limit(1))
    if job is None:
        return None
    ahead = tuple_(*ORDER) < (job.priority, job.turn, job.id)
    return job, 1 + count(db, Job.queue == job.queue, Job.worker.is_(None), ahead)


def due_queues(db: Session) -> set[str]:
    return set(db.scalars(select(Job.queue).where(Job.free_at <= clock()).distinct()))
