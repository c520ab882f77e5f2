from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session
from starlette.datastructures import Headers

from sequester.errors import NotFound
from sequester.features.accounts.api import Credential
from sequester.features.challenges import commitments
from sequester.features.challenges import service as challenges
from sequester.features.challenges.api import PHASE
from sequester.features.challenges.plan import Split
from sequester.features.challenges.schemas import CommitmentView, PhaseView, Reveal
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.details import details
from sequester.features.leaderboards.history import history
from sequester.features.leaderboards.moves import moves
from sequester.features.leaderboards.schemas import (
    History,
    Leaderboard,
    LeaderboardDetails,
    OutsideData,
    RankMove,
    Winners,
)
from sequester.features.leaderboards.spreadsheet import as_csv
from sequester.features.submissions.api import ThePhase
from sequester.features.teams.roles import Anyone, Organizing, identify
from sequester.infra.http import Db, Name, csv_download, in_transaction

router = APIRouter(prefix=PHASE, tags=["leaderboards"])
Side = Annotated[OutsideData | None, Query(description="Ranks only the entries with, or without, outside data")]
Public = Annotated[bool, Query(description="The board as teams have it before the reveal")]


def respond(ready: leaderboards.Ready, asked: Headers) -> Response:
    headers = {"ETag": ready.etag, "Cache-Control": "private, no-cache"}
    if ready.etag in asked.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(ready.body, headers=headers, media_type="application/json")


@router.get("/leaderboard", response_model=Leaderboard)
async def get_leaderboard(
    challenge: Name,
    track: Name,
    phase: Name,
    request: Request,
    token: Credential,
    outside_data: Side = None,
    public: Public = False,
) -> Response:
    """Return the board. Send its ETag back as If-None-Match, and the answer is 304 until the board changes."""

    def read(db: Session) -> leaderboards.Ready:
        caller = identify(db, challenge, token)
        found = challenges.phase(db, caller.challenge, track, phase)
        return leaderboards.ready(db, caller, found, outside_data, public=public)

    return respond(await in_transaction(read), request.headers)


@router.get("/leaderboard.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_leaderboard_as_csv(
    caller: Anyone, phase: ThePhase, db: Db, outside_data: Side = None, public: Public = False
) -> Response:
    ready = leaderboards.ready(db, caller, phase, outside_data, public=public)
    return csv_download(as_csv(ready.board, list(ready.columns)), f"{phase.path.replace('/', '-')}.csv")


@router.get("/leaderboard/winners")
def get_winners(caller: Anyone, phase: ThePhase, db: Db, outside_data: Side = None) -> Winners:
    return leaderboards.winners(db, caller, phase, outside_data)


@router.get("/leaderboard/history")
def get_best_scores_over_time(caller: Anyone, phase: ThePhase, db: Db) -> list[History]:
    return history(db, caller, phase)


@router.get("/leaderboard/moves")
def get_moves_from_public_to_private(caller: Anyone, phase: ThePhase, db: Db) -> list[RankMove]:
    return moves(db, caller, phase)


@router.get("/leaderboard/details")
def get_leaderboard_details(
    caller: Anyone,
    phase: ThePhase,
    db: Db,
    find: Annotated[str, Query(max_length=300, description="Part of a team's or an algorithm's name")] = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> LeaderboardDetails:
    """Return per-class values and the unchanged share. They wait for the reveal unless the truth is released."""
    return details(db, caller, phase, find=find, page=page, size=100)


@router.get("/split")
def get_split(_: Organizing, phase: ThePhase) -> Split:
    """Return the private share and its seed, so that `sequester try` can split alike. Keep the seed secret."""
    if phase.plan.split is None:
        raise NotFound(f"{phase.path} has no private part.")
    return phase.plan.split


@router.post("/reveal")
def reveal(caller: Organizing, phase: ThePhase, db: Db, body: Reveal | None = None) -> PhaseView:
    """Reveal the phase. If that would hint at the sealed results of a phase with the same images, send `anyway`."""
    challenges.reveal(db, caller, phase, anyway=bool(body and body.anyway))
    return challenges.phase_view(phase)


@router.get("/commitments")
def list_commitments(phase: ThePhase, db: Db) -> list[CommitmentView]:
    """List the salted hashes of the test set, judges and rules, from the opening and from each later change."""
    return commitments.published(db, phase)
