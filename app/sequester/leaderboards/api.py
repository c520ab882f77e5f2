from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from sequester.accounts.api import Credential
from sequester.challenges import service as challenges
from sequester.challenges.api import PHASE
from sequester.challenges.schemas import PhaseView
from sequester.infra.http import Db, Name, in_transaction
from sequester.leaderboards import service as leaderboards
from sequester.leaderboards.schemas import Leaderboard, LeaderboardDetails
from sequester.submissions.api import ThePhase
from sequester.teams.roles import Anyone, Organizing, identify

router = APIRouter(prefix=PHASE, tags=["leaderboards"])


@router.get("/leaderboard", response_model=Leaderboard)
async def get_leaderboard(challenge: Name, track: Name, phase: Name, token: Credential) -> Response:
    def read(db: Session) -> bytes:
        viewer = identify(db, challenge, token)
        return leaderboards.board_json(db, viewer, challenges.phase(db, viewer.challenge, track, phase))

    return Response(await in_transaction(read), media_type="application/json")


@router.get("/leaderboard/details", response_model=LeaderboardDetails)
def get_leaderboard_details(viewer: Anyone, phase: ThePhase, db: Db) -> Response:
    return Response(leaderboards.details_json(db, viewer, phase), media_type="application/json")


@router.post("/reveal")
def reveal(viewer: Organizing, phase: ThePhase, db: Db) -> PhaseView:
    challenges.reveal(db, phase, by=viewer.user)
    return challenges.phase_view(phase)
