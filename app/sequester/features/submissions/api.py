from typing import Annotated

from fastapi import APIRouter, Depends, Header
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import Credential, SignedIn
from sequester.features.challenges import service as challenges
from sequester.features.challenges.api import CHALLENGE, PHASE
from sequester.features.challenges.models import Phase
from sequester.features.challenges.sources import release
from sequester.features.submissions import images, moderation, quotas, samples, visibility
from sequester.features.submissions import service as submissions
from sequester.features.submissions.models import FINAL, Submission
from sequester.features.submissions.schemas import (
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
    TeamQuota,
)
from sequester.features.teams.roles import Anyone, Organizing, Participant
from sequester.features.uploads.api import Reference
from sequester.features.uploads.transfer import in_thread
from sequester.infra.http import Db, Id, Name, Page, Paged, Wait, in_transaction, until

router = APIRouter(tags=["submissions"])


def _phase(track: Name, phase: Name, caller: Anyone, db: Db) -> Phase:
    return challenges.phase(db, caller.challenge, track, phase)


ThePhase = Annotated[Phase, Depends(_phase)]


@router.post(PHASE + "/submissions", status_code=201)
def submit(
    body: NewSubmission,
    caller: Participant,
    phase: ThePhase,
    db: Db,
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> SubmissionView:
    return visibility.view(db, caller, submissions.submit(db, caller, phase, body, idempotency_key))


@router.get(PHASE + "/submissions")
def list_submissions(
    caller: Participant, phase: ThePhase, db: Db, paging: Paged, baselines: bool = False
) -> Page[SubmissionSummary]:
    return visibility.page(db, caller, phase, paging, baselines=baselines)


@router.get("/submissions/{submission}")
async def get_submission(submission: Id, token: Credential, wait: Wait = 0) -> SubmissionView:
    caller, _ = await in_transaction(lambda db: visibility.find(db, accounts.authenticate(db, token), submission))
    status = select(Submission.status).filter_by(id=submission)
    await until(lambda db: db.scalar(status) in FINAL, wait)
    return await in_transaction(lambda db: visibility.view(db, caller, db.get_one(Submission, submission)))


@router.get("/submissions/{submission}/details")
def submission_details(submission: Id, user: SignedIn, db: Db) -> Details:
    return visibility.details(db, *visibility.find(db, user, submission))


@router.post("/submissions/{submission}/cancel")
def cancel(submission: Id, user: SignedIn, db: Db, body: Cancellation | None = None) -> SubmissionView:
    caller, found = visibility.find(db, user, submission)
    submissions.cancel(db, caller, found, body.reason if body else None)
    return visibility.view(db, caller, found)


@router.post("/submissions/{submission}/retry", status_code=201)
def retry(submission: Id, user: SignedIn, db: Db) -> SubmissionView:
    caller, found = visibility.find(db, user, submission)
    return visibility.view(db, caller, moderation.retry(db, caller.as_organizer(), found))


@router.post(CHALLENGE + "/sanctions", status_code=201)
def impose_sanction(body: NewSanction, caller: Organizing, db: Db) -> SanctionView:
    return SanctionView.of(moderation.impose(db, caller, body))


@router.get(CHALLENGE + "/sanctions")
def list_sanctions(caller: Organizing, db: Db, paging: Paged) -> Page[SanctionView]:
    return moderation.page(db, caller.challenge, paging)


@router.delete(CHALLENGE + "/sanctions/{sanction}", status_code=204)
def lift_sanction(sanction: Id, caller: Organizing, db: Db) -> None:
    moderation.lift(db, caller, sanction)


@router.post(PHASE + "/retire", status_code=204)
def retire(body: Algorithm, caller: Participant, phase: ThePhase, db: Db) -> None:
    submissions.retire(db, caller, phase, body.name)


@router.get(PHASE + "/quota")
def get_quota(caller: Participant, phase: ThePhase, db: Db) -> TeamQuota:
    return submissions.quota(db, caller, phase)


@router.post(PHASE + "/grants", status_code=201)
def grant_quota(body: NewGrant, caller: Organizing, phase: ThePhase, db: Db) -> Quota:
    return quotas.grant(db, caller, phase, body)


@router.delete(CHALLENGE + "/images/{reference:path}", status_code=204, tags=["uploads"])
def delete_image(reference: Reference, caller: Participant, db: Db) -> None:
    """Delete a container image. This also succeeds if it is not there, so the request can be repeated."""
    images.delete(db, caller, reference)


@router.get(PHASE + "/sample", response_class=StreamingResponse)
def download_sample(caller: Participant, phase: ThePhase, db: Db) -> StreamingResponse:
    """Download a zip of `N.png`, numbered from 0. The frames of a sequence share a folder."""
    return _zip("sample", samples.inputs(db, caller, phase))


@router.get("/submissions/{submission}/sample-outputs", response_class=StreamingResponse)
async def download_sample_outputs(submission: Id, token: Credential) -> StreamingResponse:
    """Download a zip with a file for each item, numbered as in the sample."""
    caller, found = await in_transaction(lambda db: visibility.find(db, accounts.authenticate(db, token), submission))
    write = await in_transaction(lambda db: samples.outputs(db, caller, db.get_one(Submission, found.id)))
    return _zip(f"outputs-{submission}", await in_thread(caller.owner, write))


def _zip(name: str, blobs: dict[str, str]) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingResponse(release.zipped(blobs), media_type="application/zip", headers=headers)
