"""The jobs that score nothing: reports, verifications, drafts and email. Large libraries load only when needed."""

import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import delete

from sequester.errors import Refusal, Unavailable
from sequester.features.challenges.drafts import preparing
from sequester.features.challenges.drafts.models import Draft
from sequester.features.challenges.models import Challenge
from sequester.features.reports.models import Report
from sequester.features.submissions.verification.models import Verification
from sequester.infra import jobs, mail
from sequester.infra.background import BackgroundRequest
from sequester.infra.database import lock, transaction
from sequester_worker.work import Work

R = TypeVar("R", bound=BackgroundRequest)


def report(work: Work, order_id: int) -> None:
    def zipped(request: Report) -> dict[str, Any]:
        from sequester.features.reports.building import build
        from sequester.features.reports.gathering import gather

        with transaction() as db:
            challenge = db.get_one(Challenge, request.challenge_id)
            phases = gather(db, challenge, confidential=request.confidential, images=request.images)
        with tempfile.TemporaryFile(dir=work.context.store.incoming) as file:
            build(challenge.spec, phases, file, work.context.store, request.confidential)
            file.seek(0)
            blob = work.context.store.put(file)
        left_out = [f"{each.phase.short_path}: {note}" for each in phases for note in each.notes]
        return {"blob": blob, "left_out": left_out}

    _answer(work, Report, order_id, zipped)


def verify(work: Work, order_id: int) -> None:
    def findings(verification: Verification) -> dict[str, Any]:
        from sequester.features.submissions.verification import checking

        return {"findings": checking.verify(verification, work.context, work.lost).model_dump(mode="json")}

    _answer(work, Verification, order_id, findings)


def _answer(work: Work, table: type[R], order_id: int, make: Callable[[R], dict[str, Any]]) -> None:
    with transaction() as db:
        request = db.get_one(table, order_id)
    try:
        work.check_attempts()
        values = make(request) | {"status": "ready"}
    except Unavailable:
        raise
    except Refusal as refusal:
        values = {"status": "failed", "problem": str(refusal)}
    work.finish(request, **values)


def unpack_draft(work: Work, draft_id: int, archive: str, into: str | None) -> None:
    _work_on_draft(work, draft_id, lambda draft: preparing.unpack(draft, archive, into, work.reporter(draft)))


def check_draft(work: Work, draft_id: int) -> None:
    _work_on_draft(work, draft_id, preparing.check)


def _work_on_draft(work: Work, draft_id: int, prepare: Callable[[Draft], preparing.Save]) -> None:
    def finish(save: preparing.Save) -> None:
        with transaction() as db:
            lock(db, db.get_one(Challenge, draft.challenge_id))
            jobs.finish(db, work.lease)
            preparing.finish(db, draft_id, work.lease.arguments.get("archive"), save)

    with transaction() as db:
        jobs.renew(db, work.lease)
        draft = db.get_one(Draft, draft_id)
    try:
        work.check_attempts()
        finish(prepare(draft))
    except Refusal as refusal:
        finish(preparing.refused(refusal))


def send_email(work: Work, letter_id: int) -> None:
    """Send one email. After the last attempt, it is left for a person to pass on."""
    with transaction() as db:
        email = db.get(mail.Email, letter_id)  # none if its link was withdrawn meanwhile
    if email and not work.exhausted:
        mail.send(email)
    with transaction() as db:
        jobs.finish(db, work.lease)
        if not work.exhausted:
            db.execute(delete(mail.Email).filter_by(id=letter_id))
        elif email := db.get(mail.Email, letter_id):
            mail.give_up(db, email)
