"""A track's public sample, and what a submission made of it."""

from functools import partial

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.accounts import service as accounts
from sequester.accounts.api import Credential
from sequester.challenges.api import PHASE
from sequester.errors import NotFound
from sequester.formats.outputs import output_files
from sequester.infra.blobs import store
from sequester.infra.http import Db, Id, in_transaction
from sequester.registry.transfer import aside
from sequester.sources import release
from sequester.sources.samples import sample_of
from sequester.submissions import visibility
from sequester.submissions.api import ThePhase
from sequester.submissions.models import Run
from sequester.teams.roles import Participant
from sequester.values import Detections, Outputs, Picture

router = APIRouter(tags=["submissions"])


@router.get(PHASE + "/sample", response_class=StreamingResponse)
def download_sample(viewer: Participant, phase: ThePhase, db: Db) -> StreamingResponse:
    """A zip of `N.png`, numbered from 0. The frames of a sequence share a folder."""
    if name := phase.plan.track.sample:
        release.require(db, viewer, name)
    sample = sample_of(phase.plan)
    items = sample.truth.items
    sequences = [item.sequence for item in items]
    files = {}
    for at, (item, picture) in enumerate(zip(items, sample.pictures, strict=True)):
        in_sequence = phase.plan.track.sequences and item.sequence is not None
        files[f"sequence{sequences.index(item.sequence)}/" * in_sequence + f"{at}.png"] = picture.blob
    return _zip("sample", files)


@router.get("/submissions/{submission}/sample-outputs", response_class=StreamingResponse)
async def download_sample_outputs(submission: Id, token: Credential) -> StreamingResponse:
    """A zip of `N.png` or `N.txt`, numbered as in the sample."""
    owner, outputs, items = await in_transaction(lambda db: _sample_outputs(db, token, submission))
    return _zip(f"outputs-{submission}", await aside(owner, partial(_stored, outputs, items)))


def _sample_outputs(db: Session, token: str | None, number: int) -> tuple[str, Outputs, int]:
    viewer, submission = visibility.find(db, accounts.authenticate(db, token), number)
    run = db.scalar(select(Run).filter_by(submission_id=number, sample=True).order_by(Run.id.desc()).limit(1))
    if run is None or run.outputs is None:
        raise NotFound(f"Submission {number} has no outputs on the sample. Submit the image with --sample-only.")
    visibility.require_release(db, viewer, submission, run)
    if submission.phase.plan.track.outputs == "boxes":
        return viewer.owner, store().load(run.outputs, Detections), run.items
    return viewer.owner, store().load(run.outputs, list[Picture]), run.items


def _stored(outputs: Outputs, items: int) -> dict[str, str]:
    return {name: store().put(content) for name, content in output_files(outputs, items, store())}


def _zip(name: str, blobs: dict[str, str]) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingResponse(release.zipped(blobs), media_type="application/zip", headers=headers)
