"""A rater's routes. They use no account and no cookie: a link begins a sitting, whose token is sent in a header."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Response

from sequester.features.studies import images, sittings
from sequester.features.studies.models import Sitting
from sequester.features.studies.schemas import Answer, Arrival, SittingView
from sequester.infra.database import transaction
from sequester.infra.http import Db, Id


def _never_stored(response: Response) -> None:
    response.headers.update(NO_STORE)


NO_STORE = {"Cache-Control": "no-store"}  # every sitting has the same URLs
Token = Annotated[str, Header(alias="X-Sitting", pattern=r"^[\w-]{1,100}$")]
router = APIRouter(prefix="/rating", tags=["rating"], dependencies=[Depends(_never_stored)])


def _sitting(token: Token, db: Db) -> Sitting:
    return sittings.find(db, token)


TheSitting = Annotated[Sitting, Depends(_sitting)]


@router.get("/practice/{number}", response_class=Response)
def get_practice_pair(number: Annotated[int, Path(ge=0, lt=len(images.PRACTICE))]) -> Response:
    return Response(images.of_practice(number), media_type="image/png")


@router.post("/sitting")
def arrive(body: Arrival, db: Db) -> SittingView:
    return sittings.view(db, sittings.arrive(db, body))


@router.get("/sitting")
def get_sitting(sitting: TheSitting, db: Db) -> SittingView:
    return sittings.view(db, sitting)


@router.get("/sitting/pairs/{number}", response_class=Response)
def get_pair(number: Id, token: Token) -> Response:
    with transaction() as db:  # ends before the slow part
        question = sittings.unanswered(db, sittings.find(db, token), number)
        pair = question.pair
    return Response(images.of_pair(pair, question.output_left), media_type="image/png", headers=NO_STORE)


@router.post("/sitting/pairs/{number}/answer")
def answer_pair(number: Id, body: Answer, sitting: TheSitting, db: Db) -> SittingView:
    sittings.answer(db, sitting, number, body)
    return sittings.view(db, sitting)


@router.post("/sitting/pairs/{number}/defer")
def defer_pair(number: Id, sitting: TheSitting, db: Db) -> SittingView:
    sittings.defer(db, sitting, number)
    return sittings.view(db, sitting)
