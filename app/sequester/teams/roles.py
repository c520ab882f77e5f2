"""Who is asking, and what they are in one challenge. A role in one challenge gives nothing in another."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from sequester.accounts import rates
from sequester.accounts import service as accounts
from sequester.accounts.api import Credential
from sequester.accounts.models import User
from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge
from sequester.errors import Forbidden
from sequester.infra.http import Db, Name, in_transaction
from sequester.teams import service as teams
from sequester.teams.models import Team, TeamStatus


@dataclass(frozen=True)
class Viewer:
    challenge: Challenge
    account: User | None = None
    organizes: bool = False
    team: Team | None = None  # only once it is approved
    unapproved: Team | None = None

    @property
    def user(self) -> User:
        return accounts.require(self.account)

    @property
    def team_id(self) -> int | None:
        return self.team.id if self.team else None

    @property
    def owner(self) -> str:
        """Whose uploads and blobs these are: the team's, or the organizers' together."""
        return f"team:{self.team.id}" if self.team else f"challenge:{self.challenge.id}"

    @property
    def own_team(self) -> Team:
        """Approved or not."""
        if team := self.team or self.unapproved:
            return team
        slug = self.challenge.slug
        raise Forbidden(f"{self.user.name} is in no team of {slug}. Register one, or ask to be invited.")

    def as_participant(self) -> "Viewer":
        if not (self.organizes or self.team):
            team = self.own_team
            state = "is waiting for approval by" if team.status == TeamStatus.PENDING else "was rejected by"
            raise Forbidden(f"The team {team.name!r} {state} the organizers of {self.challenge.slug}.")
        return self

    def as_organizer(self) -> "Viewer":
        if not self.organizes:
            raise Forbidden(
                f"Only the organizers of {self.challenge.slug} may do that, and {self.user.name} is not one."
            )
        return self


def viewer_of(db: Session, challenge: Challenge, user: User | None) -> Viewer:
    if user is None:
        return Viewer(challenge)
    team = teams.team_of(db, challenge, user)
    if team and team.status != TeamStatus.APPROVED:
        return Viewer(challenge, user, unapproved=team)
    return Viewer(challenge, user, team is None and challenges.is_organizer(db, challenge, user), team)


def identify(db: Session, challenge: str, token: str | None) -> Viewer:
    user = accounts.authenticate(db, token)
    return viewer_of(db, challenges.get(db, challenge, even_empty=True), user)


def _anyone(challenge: Name, token: Credential, db: Db) -> Viewer:
    return identify(db, challenge, token)


Anyone = Annotated[Viewer, Depends(_anyone)]


async def _participant(viewer: Anyone) -> Viewer:
    return viewer.as_participant()


async def _organizer(viewer: Anyone) -> Viewer:
    return viewer.as_organizer()


async def _sender(challenge: Name, token: Credential, request: Request) -> Viewer:
    viewer = await in_transaction(lambda db: identify(db, challenge, token).as_participant())
    if request.method == "POST" and request.scope["path"].endswith("/uploads"):
        rates.spend("upload", viewer.owner)
    return viewer


Participant = Annotated[Viewer, Depends(_participant)]
Organizing = Annotated[Viewer, Depends(_organizer)]
Sender = Annotated[Viewer, Depends(_sender)]  # a participant, on a route that is too slow to hold a transaction
