from pydantic import BaseModel

from sequester.infra.http import Body
from sequester.spec.base import Title


class NewTeam(Body):
    name: Title


class TeamView(BaseModel, from_attributes=True):
    id: int
    name: str


class CreatedTeam(TeamView):
    token: str
