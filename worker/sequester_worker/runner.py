"""A worker process: Celery wakes it, and it then works through the jobs that it can claim."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from sqlalchemy.exc import SQLAlchemyError

from sequester.features.challenges.revisions import upgrades
from sequester.features.submissions.records import SharedCache
from sequester.infra import broker, jobs, workers
from sequester.infra.blobs import store
from sequester.infra.database import clock, patiently, transaction
from sequester.infra.outages import is_full_disk, is_outage
from sequester.infra.settings import settings
from sequester_worker import gpus
from sequester_worker.jobs import JOBS, SUBMISSION_JOBS, give_up
from sequester_worker.pipeline import WorkerContext
from sequester_worker.readiness import Readiness
from sequester_worker.sandbox.host import LowDisk
from sequester_worker.work import Work

log = logging.getLogger(__name__)


def beat_seconds() -> float:
    return min(2, settings().lease_seconds / 4)


class WatchedCache(SharedCache):
    """A cache that stops a judge whose job is lost. A judge saves its evidence every few batches."""

    def __init__(self, lost: threading.Event) -> None:
        self.lost = lost

    def put(self, judge_key: str, entries: dict[str, bytes]) -> None:
        super().put(judge_key, entries)
        if self.lost.is_set():
            raise jobs.LeaseLost


class Runner:
    def __init__(self, queues: Sequence[str], ready: Readiness) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.queues, self.ready, self.hardware = list(queues), ready, gpus.describe(ready.device)
        self.held: tuple[jobs.Lease, threading.Event] | None = None
        self.woken, self.idle = threading.Event(), threading.Event()
        self.connected_since = self.last_beat = time.monotonic()
        self.beating = threading.Lock()

    def wake(self) -> None:
        """Wake the worker, and wait until it is idle. Meanwhile, further messages go to other workers."""
        self.idle.clear()
        self.woken.set()
        self.idle.wait()

    def run(self) -> NoReturn:
        """Take jobs when woken, and also at intervals, so that the queue moves while the broker or API is down."""
        unsure = False
        while True:
            self.woken.clear()
            try:
                if unsure:  # a claim may have been written, and its answer lost
                    with transaction() as db:
                        jobs.release(db, self.name)
                unsure = False
                while self._take_one():
                    pass
            except SQLAlchemyError as error:
                log.warning("Could not use the database: %s", error)
                unsure = True
            self.idle.set()
            self.woken.wait(beat_seconds())

    def _take_one(self) -> bool:
        before = self.ready.paused
        self.ready.look()
        if self.ready.paused != before:
            self.beat()
        if self.ready.low_disk:
            return False
        with transaction() as db:
            db.connection()  # which may wait for the database, so it comes before the look at the time
            lease = jobs.claim(db, self.name, self.queues, offer=self.ready.offer, take_over=self._may_take_over())
        if lease is None:
            return False
        self.held = lease, (lost := threading.Event())
        context = WorkerContext(
            store(), WatchedCache(lost), settings().folder("models"), self.ready.device, self.ready.host
        )
        try:
            with suppress(jobs.LeaseLost):
                self._attempt(Work(lease, context, lost.is_set))
        finally:
            self.held = None
        return True

    def _may_take_over(self) -> bool:
        """Tell whether to take over expired leases. After a database outage, their holders may renew them first."""
        recent = time.monotonic() - self.last_beat < settings().lease_seconds / 2
        return recent and self.last_beat - self.connected_since > settings().lease_seconds / 2

    def _attempt(self, work: Work) -> None:
        lease, started = work.lease, time.monotonic()
        about = {"job": lease.id, "kind": lease.kind, "attempt": lease.counted, "worker": self.name}
        about |= {name: value for name, value in lease.arguments.items() if name.endswith("_id")}
        try:
            if lease.attempt > 1:
                self.ready.sweep()
            with store().in_use():
                if work.exhausted and lease.kind in SUBMISSION_JOBS:
                    log.error("Giving up a job", extra=about)
                    give_up(work)
                else:
                    JOBS[lease.kind](work, **lease.arguments)
                    log.info("Finished a job", extra=about | {"seconds": round(time.monotonic() - started, 3)})
        except jobs.LeaseLost:
            raise
        except Exception as error:
            if no_room := isinstance(error, LowDisk) or is_full_disk(error):
                self.ready.tidy(urgent=True)
            with transaction() as db:
                if no_room or is_outage(error):
                    log.warning("A job must wait: %s", error.__cause__ or error, extra=about)
                    jobs.release(db, self.name, pause=settings().lease_seconds / 2)
                else:
                    jobs.retry(db, lease)
                    log.exception("A job failed", extra=about)

    def beat(self) -> None:
        """Record that this worker is up, and renew the lease of its job."""
        with self.beating:
            held, ready = self.held, self.ready
            state = {"device": ready.device, "hardware": self.hardware, **(ready.offer or jobs.Size())._asdict()}
            state |= {"no_engine": ready.no_engine, "paused": ready.paused, "busy": held is not None}
            with transaction() as db:
                db.merge(workers.Worker(name=self.name, queues=self.queues, seen_at=clock(), **state))
                if held:
                    try:
                        jobs.renew(db, held[0])
                    except jobs.LeaseLost:
                        held[1].set()
            if time.monotonic() - self.last_beat > settings().lease_seconds / 2:
                self.connected_since = time.monotonic()
            self.last_beat = time.monotonic()

    def leave(self) -> None:
        """Give the job back, so that a restart costs no attempt and no wait."""
        with transaction() as db:
            workers.leave(db, self.name)
            jobs.release(db, self.name)


@contextmanager
def _beating(runner: Runner) -> Iterator[None]:
    stopping = threading.Event()

    def keep_beating() -> None:
        while not stopping.is_set():
            try:
                runner.beat()
            except Exception as error:
                log.warning("Could not reach the database: %s", error)
            stopping.wait(beat_seconds())

    beats = threading.Thread(target=keep_beating, daemon=True)
    try:
        with patiently():
            beats.start()
            yield
    finally:
        stopping.set()
        beats.join(5)
        with suppress(SQLAlchemyError):  # its lease then runs out
            runner.leave()


def work(queues: Sequence[str], device: str) -> NoReturn:
    """Claim and run jobs from these queues until the process is told to stop."""
    with Readiness(device, containers=set(queues) != {"light"}) as ready, _beating(runner := Runner(queues, ready)):
        upgrades.upgrade_all()
        broker.listen(queues, runner.name, runner.wake)
        log.info("Worker %s takes %s jobs on %s", runner.name, ", ".join(queues), device)
        runner.run()
