import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy.orm import Session

from sequester.accounts import service as accounts
from sequester.accounts.api import Credential, SignedIn
from sequester.infra.http import Db, Id, in_transaction
from sequester.values import Picture
from sequester.viewer import access, pictures
from sequester.viewer import service as viewer
from sequester.viewer.schemas import Frame, Frames, Kind, Order

router = APIRouter(prefix="/submissions/{submission}/frames", tags=["viewer"])
PageNumber = Annotated[int, Query(ge=1, lt=2**31)]
Judge = Annotated[str | None, Query(max_length=200, description="By default the track's first")]


def _shown(submission: Id, user: SignedIn, db: Db) -> access.Shown:
    return access.shown(db, user, submission)


TheRun = Annotated[access.Shown, Depends(_shown)]


@router.get("")
def list_frames(shown: TheRun, db: Db, judge: Judge = None, order: Order = "name", page: PageNumber = 1) -> Frames:
    """Where the truth is not released, frames have no values and stay in the order of their names."""
    return viewer.frames(db, shown, judge, order, page)


@router.get("/{frame}")
def get_frame(frame: Id, shown: TheRun, db: Db, judge: Judge = None) -> Frame:
    return viewer.frame(db, shown, judge, frame)


@router.get("/{frame}/{kind}", response_class=Response, responses={200: {"content": {"image/png": {}}}})
async def get_picture(submission: Id, frame: Id, kind: Kind, request: Request, token: Credential) -> Response:
    def find(db: Session) -> Picture:
        return pictures.find(access.shown(db, accounts.authenticate(db, token), submission), frame, kind)

    picture = await in_transaction(find)
    headers = {"ETag": f'"{picture.pixels}"', "Cache-Control": "private, no-cache"}
    if picture.pixels in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    png = await asyncio.wrap_future(pictures.ENCODER.submit(pictures.as_png, picture, kind))
    return Response(png, headers=headers, media_type="image/png")
