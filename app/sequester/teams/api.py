from fastapi import APIRouter

from sequester.challenges.api import CHALLENGE
from sequester.infra.http import Db, Page, Paged
from sequester.teams import service as teams
from sequester.teams.roles import Organizing
from sequester.teams.schemas import CreatedTeam, NewTeam, TeamView

router = APIRouter(tags=["teams"])


@router.post(CHALLENGE + "/teams", status_code=201)
def create_team(body: NewTeam, viewer: Organizing, db: Db) -> CreatedTeam:
    return teams.create_with_token(db, viewer.challenge, body.name, by=viewer.user)


@router.get(CHALLENGE + "/teams")
def list_teams(viewer: Organizing, db: Db, paging: Paged) -> Page[TeamView]:
    return teams.page(db, viewer.challenge, paging)
