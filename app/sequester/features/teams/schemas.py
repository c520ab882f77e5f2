from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from sequester.features.accounts.models import Purpose
from sequester.features.accounts.schemas import Email, LinkSecret, Password, Secret
from sequester.features.teams.models import TeamStatus
from sequester.infra.http import Body
from sequester.spec.base import Slug, Text, Title


class NewTeam(Body):
    name: Title


class Details(Body):
    affiliation: Title
    contact: Email
    tracks: Annotated[list[Slug], Field(max_length=200)] | None = None  # none for all


class Registration(Details, NewTeam):
    pass


class Rejection(Body):
    reason: Text = ""


class MemberView(BaseModel, from_attributes=True):
    id: int
    name: str
    email: str | None
    verified: bool


class TeamView(BaseModel, from_attributes=True):
    id: int
    name: str
    created_at: datetime
    status: TeamStatus
    reason: str
    affiliation: str
    contact: str
    tracks: list[str] | None
    members: list[MemberView]


class CreatedTeam(BaseModel):
    id: int
    name: str
    token: str


class Invitee(Body):
    email: Email


class LinkView(BaseModel):
    id: int
    purpose: Purpose
    email: str | None
    expires_at: datetime
    url: str | None  # if no email delivered it, for the reader to pass on


class OwnTeam(TeamView):
    invitations: list[LinkView]


class Organizers(BaseModel):
    members: list[MemberView]
    invitations: list[LinkView]


class Redemption(LinkSecret):
    password: Password
    name: Title | None = None  # for a new account
    email: Email | None = None  # for the server's first account


class Joined(BaseModel):
    challenge: str
    team: str | None  # none for an organizer


class TermsView(BaseModel):
    text: str
    version: str
    accepted: bool


class Agreement(Body):
    version: Secret
