import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy.orm import Session

from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import Credential, SignedIn
from sequester.features.submissions.viewer import access, images
from sequester.features.submissions.viewer import service as viewer
from sequester.features.submissions.viewer.schemas import Frame, Frames, Kind, Order
from sequester.infra.http import Db, Id, in_transaction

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
    def find(db: Session) -> tuple[str, Callable[[], bytes]]:
        return images.find(access.shown(db, accounts.authenticate(db, token), submission), frame, kind)

    digest, encode = await in_transaction(find)
    headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
    if digest in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    png = await asyncio.wrap_future(images.ENCODER.submit(encode))
    return Response(png, headers=headers, media_type="image/png")
