from typing import Annotated

from fastapi import APIRouter, Depends, Header
from sqlalchemy import select

from sequester.accounts import service as accounts
from sequester.accounts.api import Credential, SignedIn
from sequester.challenges import service as challenges
from sequester.challenges.api import CHALLENGE, PHASE
from sequester.challenges.models import Phase
from sequester.errors import Refusal
from sequester.infra.http import Db, Id, Name, Page, Paged, Wait, in_transaction, until
from sequester.submissions import moderation, quotas, visibility
from sequester.submissions import service as submissions
from sequester.submissions.models import FINAL, Submission
from sequester.submissions.schemas import (
    Algorithm,
    Cancellation,
    Details,
    NewGrant,
    NewSanction,
    NewSubmission,
    Quota,
    SanctionView,
    SubmissionSummary,
    SubmissionView,
)
from sequester.teams.roles import Anyone, Organizing, Participant

router = APIRouter(tags=["submissions"])


def _phase(track: Name, phase: Name, viewer: Anyone, db: Db) -> Phase:
    return challenges.phase(db, viewer.challenge, track, phase)


ThePhase = Annotated[Phase, Depends(_phase)]


@router.post(PHASE + "/submissions", status_code=201)
def submit(
    body: NewSubmission,
    viewer: Participant,
    phase: ThePhase,
    db: Db,
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> SubmissionView:
    return visibility.view(db, viewer, submissions.submit(db, viewer, phase, body, idempotency_key))


@router.get(PHASE + "/submissions")
def list_submissions(
    viewer: Participant, phase: ThePhase, db: Db, paging: Paged, baselines: bool = False
) -> Page[SubmissionSummary]:
    return visibility.page(db, viewer, phase, paging, baselines=baselines)


@router.get("/submissions/{submission}")
async def get_submission(submission: Id, token: Credential, wait: Wait = 0) -> SubmissionView:
    viewer, _ = await in_transaction(lambda db: visibility.find(db, accounts.authenticate(db, token), submission))
    status = select(Submission.status).filter_by(id=submission)
    await until(lambda db: db.scalar(status) in FINAL, wait)
    return await in_transaction(lambda db: visibility.view(db, viewer, db.get_one(Submission, submission)))


@router.get("/submissions/{submission}/details")
def submission_details(submission: Id, user: SignedIn, db: Db) -> Details:
    return visibility.details(db, *visibility.find(db, user, submission))


@router.post("/submissions/{submission}/cancel")
def cancel(submission: Id, user: SignedIn, db: Db, body: Cancellation | None = None) -> SubmissionView:
    viewer, found = visibility.find(db, user, submission)
    submissions.cancel(db, viewer, found, body.reason if body else None)
    return visibility.view(db, viewer, found)


@router.post("/submissions/{submission}/retry", status_code=201)
def retry(submission: Id, user: SignedIn, db: Db) -> SubmissionView:
    viewer, found = visibility.find(db, user, submission)
    return visibility.view(db, viewer, moderation.retry(db, viewer.as_organizer(), found))


@router.post(CHALLENGE + "/sanctions", status_code=201)
def impose_sanction(body: NewSanction, viewer: Organizing, db: Db) -> SanctionView:
    return SanctionView.of(moderation.impose(db, viewer, body))


@router.get(CHALLENGE + "/sanctions")
def list_sanctions(viewer: Organizing, db: Db, paging: Paged) -> Page[SanctionView]:
    return moderation.page(db, viewer.challenge, paging)


@router.delete(CHALLENGE + "/sanctions/{sanction}", status_code=204)
def lift_sanction(sanction: Id, viewer: Organizing, db: Db) -> None:
    moderation.lift(db, viewer, sanction)


@router.post(PHASE + "/retire", status_code=204)
def retire(body: Algorithm, viewer: Participant, phase: ThePhase, db: Db) -> None:
    submissions.retire(db, viewer, phase, body.name)


@router.get(PHASE + "/quota")
def get_quota(viewer: Participant, phase: ThePhase, db: Db) -> Quota:
    if viewer.team_id is None:
        raise Refusal("Organizers have no quota. Ask with a team's token.")
    return quotas.left(db, phase, viewer.team_id)


@router.post(PHASE + "/grants", status_code=201)
def grant_quota(body: NewGrant, viewer: Organizing, phase: ThePhase, db: Db) -> Quota:
    return quotas.grant(db, phase, body, by=viewer.user)
