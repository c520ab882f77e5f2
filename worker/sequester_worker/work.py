"""What a job is given: its lease, and the worker's context."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import update

from sequester.errors import Refusal
from sequester.infra import jobs
from sequester.infra.database import Record, transaction
from sequester.infra.settings import settings
from sequester_worker.pipeline import WorkerContext

REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class Work:
    lease: jobs.Lease
    context: WorkerContext
    lost: Callable[[], bool]  # whether the job was cancelled or taken over

    @property
    def exhausted(self) -> bool:
        """Tell whether all attempts are used. One more then records why, even if the work kills its worker."""
        return self.lease.counted > settings().max_attempts

    def check_attempts(self) -> None:
        if self.exhausted:
            raise Refusal("The server failed. Its operator will find the cause in the worker's log.")

    def finish(self, row: Record, **values: object) -> None:
        """End the job, and write these values to its row in the same transaction."""
        with transaction() as db:
            jobs.finish(db, self.lease)
            db.execute(update(type(row)).filter_by(id=row.id).values(**values))

    def reporter(self, row: Record) -> Callable[[int, int], None]:
        """Return a function that keeps the row's `done` and `total` up to date."""
        last = 0.0

        def report(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > REPORT_SECONDS:
                last = time.monotonic()
                with transaction() as db:
                    jobs.renew(db, self.lease)
                    db.execute(update(type(row)).filter_by(id=row.id).values(done=done, total=total))

        return report
