"""The jobs that an organizer asks for and waits on. Each imports its libraries only when it runs."""

import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import update

from sequester.errors import Refusal, Unavailable
from sequester.features.challenges.models import Challenge
from sequester.features.reports.models import Report
from sequester.features.submissions.verification.models import Verification
from sequester.infra import jobs
from sequester.infra.background import BackgroundRequest
from sequester.infra.database import transaction
from sequester_worker.work import Work

AnOrder = TypeVar("AnOrder", bound=BackgroundRequest)
GIVEN_UP = "The server failed at it. Its operator will find the cause in the worker's log."


def report(work: Work, order_id: int) -> None:
    def zipped(ordered: Report) -> dict[str, Any]:
        from sequester.features.reports.building import build
        from sequester.features.reports.gathering import gather

        with transaction() as db:
            challenge = db.get_one(Challenge, ordered.challenge_id)
            phases = gather(db, challenge, confidential=ordered.confidential, images=ordered.images)
        with tempfile.TemporaryFile(dir=work.context.store.incoming) as file:
            build(challenge.spec, phases, file, work.context.store, ordered.confidential)
            file.seek(0)
            blob = work.context.store.put(file)
        left_out = [f"{each.phase.short_path}: {note}" for each in phases for note in each.notes]
        return {"blob": blob, "left_out": left_out}

    _fulfil(work, Report, order_id, zipped)


def verify(work: Work, order_id: int) -> None:
    def findings(verification: Verification) -> dict[str, Any]:
        from sequester.features.submissions.verification import checking

        return {"findings": checking.verify(verification, work.context, work.lost).model_dump(mode="json")}

    _fulfil(work, Verification, order_id, findings)


def _fulfil(work: Work, table: type[AnOrder], order_id: int, make: Callable[[AnOrder], dict[str, Any]]) -> None:
    with transaction() as db:
        order = db.get_one(table, order_id)
    try:
        if work.exhausted:
            raise Refusal(GIVEN_UP)
        values = make(order) | {"status": "ready"}
    except Unavailable:
        raise
    except Refusal as refusal:
        values = {"status": "failed", "problem": str(refusal)}
    with transaction() as db:
        jobs.finish(db, work.lease)
        db.execute(update(table).filter_by(id=order_id).values(**values))
