from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import StreamingResponse

from sequester.features.challenges.api import CHALLENGE
from sequester.features.challenges.sources import release
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.schemas import NewDataset, NewJudge, SourceView
from sequester.features.teams.roles import Organizing, Participant
from sequester.infra.http import Db, Id, Name

router = APIRouter(prefix=CHALLENGE, tags=["datasets and judges"])


@router.post("/sources", status_code=202)
def add_source(
    body: Annotated[NewDataset | NewJudge, Body(discriminator="kind")], caller: Organizing, db: Db
) -> SourceView:
    return sources.view(db, sources.add(db, caller, body))


@router.get("/sources/{source}")
def get_source(source: Id, caller: Organizing, db: Db) -> SourceView:
    return sources.view(db, sources.get(db, caller.challenge, source))


@router.get("/datasets/{dataset}/download", response_class=StreamingResponse)
def download_dataset(dataset: Name, caller: Participant, db: Db) -> StreamingResponse:
    files = release.files(db, caller, dataset)
    headers = {"Content-Disposition": f'attachment; filename="{dataset}.zip"'}
    return StreamingResponse(release.zipped(files), media_type="application/zip", headers=headers)
