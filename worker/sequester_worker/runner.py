"""A worker process: Celery wakes it, and it then works through the jobs that it can claim."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sequester.errors import Unavailable
from sequester.infra import broker, jobs, workers
from sequester.infra.blobs import store
from sequester.infra.database import now, transaction
from sequester.infra.settings import settings
from sequester.submissions.records import SharedCache
from sequester_worker import tasks
from sequester_worker.pipeline import Bench
from sequester_worker.sandbox.engine import find_engine
from sequester_worker.sandbox.run import Host, sweep

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, queues: Sequence[str], bench: Bench, no_engine: str | None) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.queues, self.bench, self.no_engine = list(queues), bench, no_engine
        self.held: tuple[jobs.Lease, threading.Event] | None = None

    def drain(self) -> None:
        while True:
            with transaction() as db:
                lease = jobs.claim(db, self.name, self.queues, has_engine=self.bench.host is not None)
            if lease is None:
                return
            self.held = lease, (lost := threading.Event())
            try:
                with suppress(jobs.LeaseLost):
                    self._attempt(tasks.Work(lease, self.bench, lost.is_set))
            finally:
                self.held = None

    def _attempt(self, work: tasks.Work) -> None:
        lease = work.lease
        try:
            if lease.attempt > 1 and self.bench.host:
                sweep(self.bench.host)
            if lease.attempt > settings().max_attempts and lease.kind not in tasks.NEVER_GIVEN_UP:
                tasks.give_up(work)
            else:
                tasks.TASKS[lease.kind](work, **lease.arguments)
        except jobs.LeaseLost:
            raise
        except Exception:
            if not work.lost():
                log.exception("Attempt %s at %s %s failed", lease.attempt, lease.kind, lease.arguments)
            with transaction() as db:
                jobs.retry(db, lease)

    def beat(self) -> None:
        """Shows that this worker is up, and keeps its job."""
        held = self.held
        state = {"queues": self.queues, "device": self.bench.device, "no_engine": self.no_engine}
        with transaction() as db:
            db.merge(workers.Worker(name=self.name, busy=held is not None, seen_at=now(), **state))
            if held:
                try:
                    jobs.renew(db, held[0])
                except jobs.LeaseLost:
                    held[1].set()

    def leave(self) -> None:
        """Hands its job back, so that a restart costs no attempt and no wait."""
        with transaction() as db:
            workers.leave(db, self.name)
            jobs.release(db, self.name)


@contextmanager
def _beating(runner: Runner) -> Iterator[None]:
    stopping = threading.Event()

    def keep_beating() -> None:
        while not stopping.wait(min(2, settings().lease_seconds / 4)):
            try:
                runner.beat()
            except Exception as error:
                log.warning("Could not reach the database: %s", error)

    runner.beat()
    beats = threading.Thread(target=keep_beating, daemon=True)
    beats.start()
    try:
        yield
    finally:
        stopping.set()
        beats.join(5)
        runner.leave()


def work(queues: Sequence[str], device: str) -> None:
    """Until SIGINT or SIGTERM."""
    with ExitStack() as stack:
        host = no_engine = None
        if set(queues) != {"light"}:
            try:
                engine = stack.enter_context(find_engine(settings().folder("engine")))
            except Unavailable as error:
                no_engine = str(error)
                log.warning("%s Prediction files and built-in baselines still work.", error)
            else:
                host = Host(engine, settings().folder("work"), device, settings().runtime)
                sweep(host)
        runner = Runner(queues, Bench(store(), SharedCache(), settings().folder("models"), device, host), no_engine)
        stack.enter_context(_beating(runner))
        log.info("Worker %s takes %s jobs on %s", runner.name, ", ".join(queues), device)
        broker.consume(queues, runner.name, runner.drain)
