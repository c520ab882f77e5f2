from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import StreamingResponse

from sequester.challenges.api import CHALLENGE
from sequester.infra.http import Db, Id, Name
from sequester.sources import release
from sequester.sources import service as sources
from sequester.sources.schemas import NewDataset, NewJudge, SourceView
from sequester.teams.roles import Organizing, Participant

router = APIRouter(prefix=CHALLENGE, tags=["datasets and judges"])


@router.post("/sources", status_code=202)
def add_source(
    body: Annotated[NewDataset | NewJudge, Body(discriminator="kind")], viewer: Organizing, db: Db
) -> SourceView:
    return sources.view(db, sources.add(db, viewer, body))


@router.get("/sources/{source}")
def get_source(source: Id, viewer: Organizing, db: Db) -> SourceView:
    return sources.view(db, sources.get(db, viewer.challenge, source))


@router.get("/datasets/{dataset}/download", response_class=StreamingResponse)
def download_dataset(dataset: Name, viewer: Participant, db: Db) -> StreamingResponse:
    files = release.files(db, viewer, dataset)
    headers = {"Content-Disposition": f'attachment; filename="{dataset}.zip"'}
    return StreamingResponse(release.zipped(files), media_type="application/zip", headers=headers)
